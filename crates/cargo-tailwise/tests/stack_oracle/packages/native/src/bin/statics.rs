//! Takes its worst path: a thread-local, and a lazy static.
use std::hint::black_box;

use painted::{below, measure};

thread_local!(static SCRATCH: std::cell::RefCell<[u8; 300_000]> = const { std::cell::RefCell::new([0; 300_000]) });
static TABLE: std::sync::LazyLock<u8> = std::sync::LazyLock::new(|| below::<80_000, _>(|| 1));

fn main() {
    measure(|| below::<50_000, _>(|| SCRATCH.with_borrow_mut(|it| black_box(it)[0] = *TABLE)));
}
