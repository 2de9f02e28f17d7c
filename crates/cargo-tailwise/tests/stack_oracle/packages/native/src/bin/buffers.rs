//! Takes its worst path: the heavier of two branches.
use std::hint::black_box;

use painted::{below, measure};

fn main() {
    measure(|| match black_box(true) {
        true => below::<100_000, _>(|| below::<200_000, _>(|| ())),
        false => below::<250_000, _>(|| ()),
    });
}
