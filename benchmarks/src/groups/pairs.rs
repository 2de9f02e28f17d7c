//! Two functions that take turns, against one loop that does both turns.

use std::hint::black_box;

use tailcall::tailcall;

use super::{both_ways, judge, with_become};
use crate::harness::{Race, Report};

macro_rules! turns {
    ($name:ident, $go:tt, $attribute:meta) => {
        #[$attribute]
        #[allow(clippy::needless_return)]
        mod $name {
            /// Its arguments fill two words, which is all that tailcall holds.
            pub fn add(bytes: &&[u8], at: u32, state: u32) -> u32 {
                let Some(&byte) = bytes.get(at as usize) else { return state };
                $go xor(bytes, at + 1, state.wrapping_add(u32::from(byte)))
            }

            fn xor(bytes: &&[u8], at: u32, state: u32) -> u32 {
                let Some(&byte) = bytes.get(at as usize) else { return state };
                $go add(bytes, at + 1, state ^ u32::from(byte))
            }

            /// The benchmark calls both of these from outside.
            pub fn even(bytes: &[u8], state: u64) -> u64 {
                let [byte, rest @ ..] = bytes else { return state };
                $go odd(rest, state.wrapping_add(u64::from(*byte)))
            }

            pub fn odd(bytes: &[u8], state: u64) -> u64 {
                let [byte, rest @ ..] = bytes else { return state };
                $go even(rest, state ^ u64::from(*byte))
            }
        }
    };
}

both_ways!(turns);

fn bytes() -> Vec<u8> {
    (0..1_000_000)
        .map(|index| (index * 31 % 251) as u8)
        .collect()
}

pub fn by_index() -> Report {
    #[tailcall]
    fn add(bytes: &&[u8], at: u32, state: u32) -> u32 {
        match bytes.get(at as usize) {
            None => state,
            Some(&byte) => {
                tailcall::call! { xor(bytes, at + 1, state.wrapping_add(u32::from(byte))) }
            }
        }
    }
    #[tailcall]
    fn xor(bytes: &&[u8], at: u32, state: u32) -> u32 {
        match bytes.get(at as usize) {
            None => state,
            Some(&byte) => tailcall::call! { add(bytes, at + 1, state ^ u32::from(byte)) },
        }
    }
    fn by_hand(bytes: &&[u8], mut at: u32, mut state: u32) -> u32 {
        loop {
            let Some(&first) = bytes.get(at as usize) else {
                return state;
            };
            state = state.wrapping_add(u32::from(first));
            let Some(&second) = bytes.get((at + 1) as usize) else {
                return state;
            };
            (at, state) = (at + 2, state ^ u32::from(second));
        }
    }
    let bytes: &[u8] = &bytes();
    let run = |function: fn(&&[u8], u32, u32) -> u32| {
        u64::from(function(black_box(&bytes), black_box(0), 0))
    };
    let race: Race<'_, u64> = Race::new(run(by_hand))
        .entrant("loop", || run(by_hand))
        .entrant("tailrec", || run(lowered::add))
        .entrant("tailcall", || run(add));
    judge(
        with_become!(race, || run(guaranteed::add)),
        Some(1.1),
        [None; 2],
    )
}

pub fn by_slice() -> Report {
    fn even(mut bytes: &[u8], mut state: u64) -> u64 {
        loop {
            let [first, rest @ ..] = bytes else {
                return state;
            };
            state = state.wrapping_add(u64::from(*first));
            let [second, rest @ ..] = rest else {
                return state;
            };
            (bytes, state) = (rest, state ^ u64::from(*second));
        }
    }
    fn odd(bytes: &[u8], state: u64) -> u64 {
        bytes
            .split_first()
            .map_or(state, |(first, rest)| even(rest, state ^ u64::from(*first)))
    }
    type Turn = fn(&[u8], u64) -> u64;
    let bytes: &[u8] = &bytes();
    let run = |turns: [Turn; 2]| {
        turns
            .iter()
            .fold(0, |state, turn| black_box(turn)(bytes, state))
    };
    let race: Race<'_, u64> = Race::new(run([even, odd]))
        .entrant("loop", || run([even, odd]))
        .entrant("tailrec", || run([lowered::even, lowered::odd]));
    judge(
        with_become!(race, || run([guaranteed::even, guaranteed::odd])),
        Some(1.1),
        [None; 2],
    )
}
