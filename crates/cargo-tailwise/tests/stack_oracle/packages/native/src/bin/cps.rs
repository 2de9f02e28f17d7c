//! Takes its worst path: the levels of `#[cps]`, above a buffer.
use std::hint::black_box;

use painted::{below, measure};

#[tailwise::cps]
fn descend(levels: u32) -> u32 {
    if levels == 0 { below::<200_000, _>(|| 0) } else { black_box(descend(levels - 1)) + 1 }
}

fn main() {
    measure(|| _ = descend(black_box(5_000)));
}
