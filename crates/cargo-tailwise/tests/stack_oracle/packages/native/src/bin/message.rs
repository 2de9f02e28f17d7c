//! Takes its worst path: the argument of a panic.
use std::hint::black_box;

use painted::{below, measure};

struct Report;

impl std::fmt::Display for Report {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        below::<120_000, _>(|| write!(to, "{:.20}", black_box(0.1f64)))
    }
}

fn main() {
    measure(|| below::<100_000, _>(|| assert!(black_box(false), "{}", Report)));
}
