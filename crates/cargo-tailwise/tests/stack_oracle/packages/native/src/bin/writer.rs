//! Takes its worst path: a writer below an argument.
use std::fmt::Write;
use std::hint::black_box;

use painted::{below, measure};

struct Port;

impl Write for Port {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        below::<120_000, _>(|| black_box(text).is_empty());
        Ok(())
    }
}

struct Table;

impl std::fmt::Display for Table {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        below::<130_000, _>(|| write!(to, "{:>8}", black_box(3)))
    }
}

fn main() {
    measure(|| _ = write!(Port, "{}", Table));
}
