//! An input with parts that repeat.

use serde::{Deserialize, Serialize};

/// `prefix`, `open` so many times, `middle`, `close` as often, and `suffix`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pattern(pub [Vec<u8>; 5]);

/// A part of a [`Pattern`] that is not empty.
pub struct Part<'a> {
    /// Once.
    pub bytes: &'a [u8],
    /// Whether it is `open` or `close`.
    pub repeats: bool,
}

impl Pattern {
    /// One in which nothing repeats.
    pub fn literal(input: &[u8]) -> Self {
        Self::cut(input, [input.len(); 4])
    }

    /// The parts of `input` between these positions, which rise.
    pub fn cut(input: &[u8], [open, middle, close, suffix]: [usize; 4]) -> Self {
        let ranges = [
            0..open,
            open..middle,
            middle..close,
            close..suffix,
            suffix..input.len(),
        ];
        Self(ranges.map(|it| input[it].to_vec()))
    }

    /// In their order.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let all = self.0.iter().enumerate().filter(|it| !it.1.is_empty());
        all.map(|(index, bytes)| Part {
            bytes,
            repeats: index % 2 == 1,
        })
    }

    /// The input with `count` repeats.
    pub fn input(&self, count: usize) -> Vec<u8> {
        let mut input: Vec<u8> = Vec::with_capacity(self.size(count));
        for Part { bytes, repeats } in self.parts() {
            (0..if repeats { count } else { 1 }).for_each(|_| input.extend_from_slice(bytes));
        }
        input
    }

    /// The bytes of that input.
    pub fn size(&self, count: usize) -> usize {
        self.parts()
            .map(|it| it.bytes.len() * if it.repeats { count } else { 1 })
            .sum()
    }

    /// Whether the count makes a difference.
    pub fn repeats(&self) -> bool {
        self.parts().any(|it| it.repeats)
    }

    /// Whether each part is UTF-8, and so each input.
    pub fn is_text(&self) -> bool {
        self.0.iter().all(|it| str::from_utf8(it).is_ok())
    }
}

#[test]
fn the_second_and_the_fourth_part_repeat() {
    let pattern = Pattern::cut(b"a=[1];", [2, 3, 4, 5]);
    assert_eq!(pattern.input(3), b"a=[[[1]]];");
    assert_eq!(pattern.size(3), 10);
    assert_eq!(Pattern::literal(b"ab").input(9), b"ab");
}
