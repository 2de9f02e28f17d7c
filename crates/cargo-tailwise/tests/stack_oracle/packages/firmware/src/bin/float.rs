//! The exact digits of a float. The bound also has a failed bounds check at the deepest point.
#![no_std]
#![no_main]

use core::fmt::Write;

board::program!(_ = write!(board::Port, "{:.30}", core::hint::black_box(1e300f64)));
