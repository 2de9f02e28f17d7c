//! Interleaved timing.

use std::fmt::Debug;
use std::hint::black_box;
use std::time::{Duration, Instant};

use super::Report;

/// How many times each entrant runs. Its best time counts.
pub const ROUNDS: usize = if super::DEBUG { 5 } else { 11 };

type Timed<'a, T> = Box<dyn FnMut() -> (Duration, T) + 'a>;

/// Rivals that must all give one answer. The first is the baseline of the table.
pub struct Race<'a, T> {
    answer: T,
    operations: u32,
    entrants: Vec<(&'static str, Timed<'a, T>)>,
}

impl<'a, T: PartialEq + Debug> Race<'a, T> {
    pub fn new(answer: T) -> Self {
        Self {
            answer,
            operations: 1,
            entrants: Vec::new(),
        }
    }

    /// Each run makes this many operations, and the table shows the time of one.
    pub fn operations(self, operations: u32) -> Self {
        Self { operations, ..self }
    }

    pub fn entrant(self, name: &'static str, mut run: impl FnMut() -> T + 'a) -> Self {
        self.staged(name, || (), move |()| run(), |answer| answer)
    }

    /// An entrant of which only `run` is timed: `prepare` makes its input, and `finish` turns its
    /// output into the answer.
    pub fn staged<I, O>(
        mut self,
        name: &'static str,
        mut prepare: impl FnMut() -> I + 'a,
        mut run: impl FnMut(I) -> O + 'a,
        mut finish: impl FnMut(O) -> T + 'a,
    ) -> Self {
        let timed = move || {
            let input: I = black_box(prepare());
            let start: Instant = Instant::now();
            let output: O = black_box(run(input));
            (start.elapsed(), finish(output))
        };
        self.entrants.push((name, Box::new(timed)));
        self
    }

    /// Panics on a wrong answer.
    pub fn run(mut self) -> Report {
        let count: usize = self.entrants.len();
        let mut best: Vec<Duration> = vec![Duration::MAX; count];
        for round in 0..ROUNDS {
            // Each round starts with another entrant, so that none always finds the caches cold.
            for index in (0..count).map(|turn| (round + turn) % count) {
                let (name, timed) = &mut self.entrants[index];
                let (time, answer): (Duration, T) = timed();
                assert_eq!(answer, self.answer, "`{name}` gave a wrong answer");
                best[index] = best[index].min(time);
            }
        }
        let rows = self.entrants.iter().zip(best);
        rows.fold(Report::default(), |report, ((name, _), time)| {
            let nanoseconds: f64 = time.as_secs_f64() * 1e9 / f64::from(self.operations);
            report.figure(name, nanoseconds, "ns")
        })
    }
}
