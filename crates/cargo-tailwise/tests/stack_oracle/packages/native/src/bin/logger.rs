//! Takes its worst path: an argument that is formatted below a logger.
use std::hint::black_box;

use painted::{below, measure};

struct Record<'a>(&'static str, std::fmt::Arguments<'a>);

trait Log {
    fn log(&self, record: &Record);
}

impl Log for std::io::Stdout {
    fn log(&self, record: &Record) {
        below::<110_000, _>(|| println!("{}: {}", record.0, record.1))
    }
}

struct Table;

impl std::fmt::Display for Table {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        below::<130_000, _>(|| to.write_str("table"))
    }
}

fn main() {
    measure(|| black_box(&std::io::stdout() as &dyn Log).log(&Record("info", format_args!("{}", Table))));
}
