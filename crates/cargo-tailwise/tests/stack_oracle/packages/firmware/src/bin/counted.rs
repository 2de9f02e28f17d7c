//! Takes its worst path: recursion with a limit.
#![no_std]
#![no_main]

use core::hint::black_box;

fn walk(depth: u32) -> u32 {
    let mut scratch = [0u8; 200];
    if depth >= 40 { 0 } else { black_box(walk(depth + 1)) + u32::from(black_box(&mut scratch)[0]) }
}

board::program!(black_box(walk(0)));
