//! Large arguments and results, which a debug build copies at every layer.

use std::hint::black_box;

use tailwise::{deep, grow};

use crate::stacks::*;

#[deep]
fn pass<const N: usize>(bytes: [u8; N], n: u64) -> u64 {
    if n == 0 {
        u64::from(black_box(&bytes)[N / 2])
    } else {
        1 + pass(bytes, n - 1)
    }
}

#[deep]
fn make<const N: usize>(n: u8) -> [u8; N] {
    if n == 0 {
        return [1; N];
    }
    let mut bytes = make(n - 1);
    bytes[0] += 1;
    bytes
}

/// The plain functions overflow each of these threads at ten levels.
fn on_every_thread<const N: usize>() {
    for copies in (7..30).step_by(2) {
        on_thread(copies * N, || assert_eq!(pass([1; N], 20), 21));
        on_thread(copies * N, || assert_eq!(make::<N>(20)[0], 21));
        on_thread(copies * N, || assert_eq!(grow(|| make::<N>(3))[0], 4));
    }
}

#[test]
fn a_thread_with_room_for_seven_copies_is_enough() {
    on_every_thread::<20_000>();
    on_every_thread::<100_000>();
    on_every_thread::<300_000>();
}

#[test]
fn values_that_are_larger_than_the_margin() {
    const N: usize = 1_100_000;
    on_thread(8 << 20, || assert_eq!(pass([1; N], 10), 11));
    on_thread(8 << 20, || assert_eq!(make::<N>(10)[0], 11));
}

/// The frame exists before the guard has looked, as it does wherever the body is merged into it.
#[test]
fn a_guard_whose_own_frame_is_larger_than_a_room() {
    fn wide(n: u64) -> u64 {
        let mut frame = std::mem::MaybeUninit::<[u8; 3 << 20]>::uninit();
        black_box(&mut frame);
        if !tailwise::__stack::has_room() {
            return tailwise::__stack::switch(|| wide(n));
        }
        if n == 0 { 0 } else { 1 + wide(n - 1) }
    }
    assert_eq!(on_thread(64 << 20, || wide(20)), 20);
}
