//! One bytecode machine, which finds the next handler in several ways.

use std::hint::black_box;

use super::{both_ways, judge, with_become};
use crate::harness::{DEBUG, Race, Report};

const ROUNDS: u64 = if DEBUG { 40_000 } else { 400_000 };
const CODE: [u8; 16] = [0, 1, 2, 0, 3, 4, 1, 2, 2, 0, 3, 1, 4, 0, 5, 6];
/// An opcode from 8 up rotates `b` by its own number.
const WIDE_CODE: [u8; 16] = [0, 9, 2, 17, 3, 24, 1, 31, 12, 0, 20, 1, 4, 27, 5, 6];

type Start = fn(&[u8], usize, u64, u64, u64) -> u64;

fn by_hand(code: &[u8], mut at: usize, mut a: u64, mut b: u64, mut rounds: u64) -> u64 {
    loop {
        at += 1;
        match code[at - 1] {
            0 => a = a.wrapping_add(b),
            1 => b ^= a,
            2 => a = a.rotate_left(5),
            3 => (a, b) = (b, a),
            4 => a = a.wrapping_mul(3),
            5 if rounds == 0 => {}
            5 => (at, rounds) = (0, rounds - 1),
            6 | 7 => return a,
            by => b = b.rotate_left(u32::from(by)),
        }
    }
}

fn run(start: Start, code: &[u8]) -> u64 {
    start(black_box(code), 0, 1, 2, black_box(ROUNDS))
}

fn race(lowered: Start, code: &[u8]) -> Race<'_, u64> {
    Race::new(run(by_hand, code))
        .entrant("loop", move || run(by_hand, code))
        .entrant("tailrec", move || run(lowered, code))
}

pub fn by_match() -> Report {
    macro_rules! machine {
        ($name:ident, $go:tt, $attribute:meta) => {
            #[$attribute]
            #[allow(clippy::needless_return)]
            mod $name {
                pub fn step(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    match code[at] {
                        0 => $go add(code, at + 1, a, b, rounds),
                        1 => $go xor(code, at + 1, a, b, rounds),
                        2 => $go rotate(code, at + 1, a, b, rounds),
                        3 => $go swap(code, at + 1, a, b, rounds),
                        4 => $go triple(code, at + 1, a, b, rounds),
                        5 => $go again(code, at + 1, a, b, rounds),
                        _ => a,
                    }
                }
                fn add(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    $go step(code, at, a.wrapping_add(b), b, rounds)
                }
                fn xor(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    $go step(code, at, a, b ^ a, rounds)
                }
                fn rotate(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    $go step(code, at, a.rotate_left(5), b, rounds)
                }
                fn swap(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    $go step(code, at, b, a, rounds)
                }
                fn triple(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    $go step(code, at, a.wrapping_mul(3), b, rounds)
                }
                fn again(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    if rounds == 0 { $go step(code, at, a, b, 0) } else { $go step(code, 0, a, b, rounds - 1) }
                }
            }
        };
    }
    both_ways!(machine);
    let race: Race<'_, u64> =
        with_become!(race(lowered::step, &CODE), || run(guaranteed::step, &CODE));
    judge(race, Some(1.0), [None, Some(2.5)])
}

/// A machine in which each handler calls the next through a table of `$size`.
macro_rules! table {
    ($name:ident, $go:tt, $attribute:meta, $size:literal, $($wide:ident $by:literal)*) => {
        #[$attribute]
        #[allow(clippy::needless_return)]
        mod $name {
            static OPS: [super::Start; $size] = [add, xor, rotate, swap, triple, again, halt, halt, $($wide),*];

            pub fn step(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                $go OPS[code[at] as usize % $size](code, at + 1, a, b, rounds)
            }
            fn add(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                $go OPS[code[at] as usize % $size](code, at + 1, a.wrapping_add(b), b, rounds)
            }
            fn xor(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                $go OPS[code[at] as usize % $size](code, at + 1, a, b ^ a, rounds)
            }
            fn rotate(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                $go OPS[code[at] as usize % $size](code, at + 1, a.rotate_left(5), b, rounds)
            }
            fn swap(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                $go OPS[code[at] as usize % $size](code, at + 1, b, a, rounds)
            }
            fn triple(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                $go OPS[code[at] as usize % $size](code, at + 1, a.wrapping_mul(3), b, rounds)
            }
            fn again(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                let (at, rounds): (usize, u64) = if rounds == 0 { (at, 0) } else { (0, rounds - 1) };
                $go OPS[code[at] as usize % $size](code, at + 1, a, b, rounds)
            }
            fn halt(_: &[u8], _: usize, a: u64, _: u64, _: u64) -> u64 {
                a
            }
            $(fn $wide(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                $go OPS[code[at] as usize % $size](code, at + 1, a, b.rotate_left($by), rounds)
            })*
        }
    };
}

pub fn by_table() -> Report {
    macro_rules! machine {
        ($name:ident, $go:tt, $attribute:meta) => {
            table!($name, $go, $attribute, 8,);
        };
    }
    both_ways!(machine);
    let race: Race<'_, u64> =
        with_become!(race(lowered::step, &CODE), || run(guaranteed::step, &CODE));
    judge(race, None, [Some(1.25), Some(2.5)])
}

pub fn by_wide_table() -> Report {
    macro_rules! machine {
        ($name:ident, $go:tt, $attribute:meta) => {
            table!(
                $name, $go, $attribute, 32,
                by8 8 by9 9 by10 10 by11 11 by12 12 by13 13 by14 14 by15 15 by16 16 by17 17 by18 18 by19 19
                by20 20 by21 21 by22 22 by23 23 by24 24 by25 25 by26 26 by27 27 by28 28 by29 29 by30 30 by31 31
            );
        };
    }
    both_ways!(machine);
    let race: Race<'_, u64> = with_become!(race(lowered::step, &WIDE_CODE), || run(
        guaranteed::step,
        &WIDE_CODE
    ));
    judge(race, None, [Some(1.25), Some(2.5)])
}

struct Registers {
    a: u64,
    b: u64,
    rounds: u64,
}

/// The registers are in memory, and the handlers share one function that calls through the table.
pub fn in_a_struct() -> Report {
    macro_rules! machine {
        ($name:ident, $go:tt, $attribute:meta) => {
            #[$attribute]
            #[allow(clippy::needless_return)]
            mod $name {
                use super::Registers;

                const OPS: [fn(&mut Registers, &[u8], usize) -> u64; 7] = [add, xor, rotate, swap, triple, again, halt];

                pub fn start(code: &[u8], at: usize, a: u64, b: u64, rounds: u64) -> u64 {
                    next(std::hint::black_box(&mut Registers { a, b, rounds }), code, at)
                }
                fn next(state: &mut Registers, code: &[u8], at: usize) -> u64 {
                    $go OPS[code[at] as usize](state, code, at + 1)
                }
                fn add(state: &mut Registers, code: &[u8], at: usize) -> u64 {
                    state.a = state.a.wrapping_add(state.b);
                    $go next(state, code, at)
                }
                fn xor(state: &mut Registers, code: &[u8], at: usize) -> u64 {
                    state.b ^= state.a;
                    $go next(state, code, at)
                }
                fn rotate(state: &mut Registers, code: &[u8], at: usize) -> u64 {
                    state.a = state.a.rotate_left(5);
                    $go next(state, code, at)
                }
                fn swap(state: &mut Registers, code: &[u8], at: usize) -> u64 {
                    (state.a, state.b) = (state.b, state.a);
                    $go next(state, code, at)
                }
                fn triple(state: &mut Registers, code: &[u8], at: usize) -> u64 {
                    state.a = state.a.wrapping_mul(3);
                    $go next(state, code, at)
                }
                fn again(state: &mut Registers, code: &[u8], at: usize) -> u64 {
                    if state.rounds == 0 {
                        $go next(state, code, at);
                    }
                    state.rounds -= 1;
                    $go next(state, code, 0)
                }
                fn halt(state: &mut Registers, _: &[u8], _: usize) -> u64 {
                    state.a
                }
            }
        };
    }
    both_ways!(machine);
    let race: Race<'_, u64> = with_become!(race(lowered::start, &CODE), || run(
        guaranteed::start,
        &CODE
    ));
    judge(race, None, [Some(1.25), Some(2.5)])
}
