//! Takes its worst path: a trait object and a function pointer.
use std::hint::black_box;

use painted::{below, measure};

trait Stage {
    fn run(&self, next: fn());
}

struct Buffered<const N: usize>;

impl<const N: usize> Stage for Buffered<N> {
    fn run(&self, next: fn()) {
        below::<N, _>(next)
    }
}

fn main() {
    measure(|| {
        let stages: Vec<Box<dyn Stage>> = vec![Box::new(Buffered::<10_000>), Box::new(Buffered::<140_000>)];
        let ends: [fn(); 2] = [|| (), || below::<90_000, _>(|| ())];
        black_box(stages).iter().for_each(|it| it.run(black_box(ends)[1]));
    });
}
