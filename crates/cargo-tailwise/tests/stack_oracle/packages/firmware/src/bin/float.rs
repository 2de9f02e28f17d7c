//! Takes its worst path: the exact digits of a float.
#![no_std]
#![no_main]

use core::fmt::Write;

board::program!(_ = write!(board::Port, "{:.30}", core::hint::black_box(1e300f64)));
