//! Makes a pattern as short and as plain as it can be while it still does what it did.

use crate::Pattern;

/// The most patterns that are tried. A seed can be long.
const MOST_TRIES: usize = 3_000;
/// Up to this length, a stretch is tried at each offset.
const SHORT: usize = 32;

const OPEN: usize = 1;
const CLOSE: usize = 3;

struct Shrinker<F> {
    best: Pattern,
    holds: F,
    tries_left: usize,
}

/// `holds` is true of `pattern`, and of the result.
pub fn shrunk(pattern: Pattern, holds: impl FnMut(&Pattern) -> bool) -> Pattern {
    let mut shrinker = Shrinker {
        best: pattern,
        holds,
        tries_left: MOST_TRIES,
    };
    loop {
        let before: Pattern = shrinker.best.clone();
        shrinker.attempt(|it| it.0[OPEN + 1..].fill(Vec::new()));
        (0..before.0.len())
            .rev()
            .for_each(|part| shrinker.remove_stretches(part));
        shrinker.remove_pairs();
        shrinker.stop_repeating();
        shrinker.rotate();
        if shrinker.best == before {
            return shrinker.best;
        }
    }
}

/// With common characters in place of those that only a fuzzer would choose.
pub fn tidied(pattern: Pattern, holds: impl FnMut(&Pattern) -> bool) -> Pattern {
    let mut shrinker = Shrinker {
        best: pattern.clone(),
        holds,
        tries_left: MOST_TRIES,
    };
    for (part, bytes) in pattern
        .0
        .iter()
        .enumerate()
        .filter(|it| it.1.len() <= SHORT)
    {
        for (index, byte) in bytes.iter().enumerate() {
            let plainer: &[u8] = match byte {
                b'1' | b'a' | b' ' | 0x80.. => b"",
                b'0'..=b'9' => b"1",
                _ => b"1a ",
            };
            plainer
                .iter()
                .any(|&plain| shrinker.attempt(|it| it.0[part][index] = plain));
        }
    }
    shrinker.best
}

impl<F: FnMut(&Pattern) -> bool> Shrinker<F> {
    /// Keeps the change if the pattern still holds, and says whether it does.
    fn attempt(&mut self, change: impl FnOnce(&mut Pattern)) -> bool {
        if self.tries_left == 0 {
            return false;
        }
        self.tries_left -= 1;
        let mut changed: Pattern = self.best.clone();
        change(&mut changed);
        let is_kept: bool = changed != self.best && (self.holds)(&changed);
        if is_kept {
            self.best = changed;
        }
        is_kept
    }

    fn remove_stretches(&mut self, part: usize) {
        let mut length: usize = self.best.0[part].len();
        while length > 0 {
            let (mut start, is_short): (usize, bool) = (0, self.best.0[part].len() <= SHORT);
            while start + length <= self.best.0[part].len() && self.tries_left > 0 {
                if !self.attempt(|it| _ = it.0[part].drain(start..start + length)) {
                    start += if is_short { 1 } else { length };
                }
            }
            length = if is_short { length - 1 } else { length / 2 };
        }
    }

    /// Brackets can only go together.
    fn remove_pairs(&mut self) {
        for (first, second) in [(OPEN, CLOSE), (OPEN - 1, CLOSE + 1)] {
            let [ones, others]: [usize; 2] =
                [first, second].map(|it| self.best.0[it].len().min(SHORT / 4));
            let mut pairs = (0..ones).flat_map(|one| (0..others).map(move |other| (one, other)));
            pairs.any(|(one, other)| {
                self.attempt(|it| _ = (it.0[first].remove(one), it.0[second].remove(other)))
            });
        }
    }

    /// A part may be needed, but only once or twice.
    fn stop_repeating(&mut self) {
        for (part, times) in [(OPEN, 1), (CLOSE, 1), (OPEN, 2), (CLOSE, 2)] {
            self.attempt(|it| {
                let fixed: Vec<u8> = std::mem::take(&mut it.0[part]).repeat(times);
                it.0[part - 1].extend(fixed);
            });
        }
    }

    /// `"1" + "+1" × n` is `"1+" × n + "1"`, whose end may then go.
    fn rotate(&mut self) {
        while self.best.0[OPEN]
            .last()
            .is_some_and(|it| self.best.0[OPEN - 1].last() == Some(it))
            && self.attempt(|Pattern([prefix, open, middle, ..])| {
                open.rotate_right(1);
                middle.splice(..0, prefix.pop());
            })
        {}
    }
}
