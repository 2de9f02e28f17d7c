//! Takes its worst path: a function that is inlined in a debug build too.
use std::hint::black_box;

use painted::{below, measure};

mod buffers {
    #[inline(always)]
    pub fn touch() {
        std::hint::black_box(&mut [std::hint::black_box(1u8); 150_000]);
    }
}

fn main() {
    measure(|| {
        buffers::touch();
        below::<100_000, _>(|| black_box(()));
    });
}
