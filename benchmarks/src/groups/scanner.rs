//! A scanner that folds words, numbers and quoted text into one figure.

use std::hint::black_box;

use super::{both_ways, judge, with_become};
use crate::harness::{DEBUG, Race, Report};

macro_rules! states {
    ($name:ident, $go:tt, $attribute:meta) => {
        #[$attribute]
        #[allow(clippy::needless_return)]
        mod $name {
            pub fn gap(input: &[u8], sum: u64) -> u64 {
                let [byte, rest @ ..] = input else { return sum };
                match byte {
                    b'a'..=b'z' => $go word(rest, sum.wrapping_add(1)),
                    b'0'..=b'9' => $go number(rest, sum.wrapping_add(3)),
                    b'"' => $go text(rest, sum),
                    _ => $go gap(rest, sum),
                }
            }

            fn word(input: &[u8], sum: u64) -> u64 {
                match input {
                    [byte @ b'a'..=b'z', rest @ ..] => $go word(rest, sum ^ *byte as u64),
                    _ => $go gap(input, sum.rotate_left(1)),
                }
            }

            fn number(input: &[u8], sum: u64) -> u64 {
                match input {
                    [byte @ b'0'..=b'9', rest @ ..] => $go number(rest, sum.wrapping_add(*byte as u64)),
                    _ => $go gap(input, sum.rotate_left(2)),
                }
            }

            fn text(input: &[u8], sum: u64) -> u64 {
                match input {
                    [] => sum,
                    [b'"', rest @ ..] => $go gap(rest, sum.rotate_left(3)),
                    [b'\\', rest @ ..] => $go escape(rest, sum),
                    [_, rest @ ..] => $go text(rest, sum.wrapping_add(1)),
                }
            }

            fn escape(input: &[u8], sum: u64) -> u64 {
                let [byte, rest @ ..] = input else { return sum };
                $go text(rest, sum ^ *byte as u64)
            }
        }
    };
}

both_ways!(states);

fn by_hand(mut input: &[u8], mut sum: u64) -> u64 {
    while let [byte, rest @ ..] = input {
        input = rest;
        match byte {
            b'a'..=b'z' => {
                sum = sum.wrapping_add(1);
                while let [byte @ b'a'..=b'z', rest @ ..] = input {
                    (input, sum) = (rest, sum ^ *byte as u64);
                }
                sum = sum.rotate_left(1);
            }
            b'0'..=b'9' => {
                sum = sum.wrapping_add(3);
                while let [byte @ b'0'..=b'9', rest @ ..] = input {
                    (input, sum) = (rest, sum.wrapping_add(*byte as u64));
                }
                sum = sum.rotate_left(2);
            }
            b'"' => loop {
                match input {
                    [] | [b'\\'] => return sum,
                    [b'"', rest @ ..] => {
                        (input, sum) = (rest, sum.rotate_left(3));
                        break;
                    }
                    [b'\\', byte, rest @ ..] => (input, sum) = (rest, sum ^ *byte as u64),
                    [_, rest @ ..] => (input, sum) = (rest, sum.wrapping_add(1)),
                }
            },
            _ => {}
        }
    }
    sum
}

pub fn scan() -> Report {
    let line: &str = r#"let total = 120455 + count("a \"quoted\" piece of text") * 77; "#;
    let text: String = line.repeat(if DEBUG { 8_000 } else { 80_000 });
    let input = || black_box(text.as_bytes());
    let race: Race<'_, u64> = Race::new(by_hand(input(), 0))
        .entrant("loop", || by_hand(input(), 0))
        .entrant("tailrec", || lowered::gap(input(), 0));
    judge(
        with_become!(race, || guaranteed::gap(input(), 0)),
        Some(1.05),
        [Some(1.2), Some(1.5)],
    )
}
