//! Takes its worst path: a panic hook.
use std::hint::black_box;

use painted::{below, measure};

fn main() {
    std::panic::set_hook(Box::new(|info| below::<150_000, _>(|| eprintln!("{info}"))));
    measure(|| below::<100_000, _>(|| _ = black_box([1, 2][black_box(5)])));
}
