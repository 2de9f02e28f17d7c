//! Ends in the routines of compiler_builtins.
#![no_std]
#![no_main]

use core::hint::black_box;

board::program!(board::below::<1_000, _>(|| black_box((black_box(u128::MAX) / black_box(77 << 70), black_box(1e300f64) % black_box(7.3)))));
