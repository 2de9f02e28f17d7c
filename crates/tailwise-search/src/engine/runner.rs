//! One run of the target, and the accounts of all.

use std::mem;
use std::panic::catch_unwind;

use super::channel::{self, Channel};
use super::depths::Depths;
use super::escape::{self, Escape, NEW_CODE, SECOND, Sandbox};
use crate::{Counts, Message, Settings};

/// It evaluates the user's expression. The text is empty unless the input must be text.
pub type Target = fn(&str, &[u8]);

/// A run that takes more stack than this has shown enough, whatever the real stack holds.
const MOST_STACK: usize = 2 << 20;
/// For the frame that crosses the limit, and for code that is not instrumented.
const SPARE_STACK: usize = 64 << 20;
/// An allocation fails beyond the first. The process is replaced once it has used the second.
const MOST_MEMORY: u64 = 2 << 30;
const WORN_MEMORY: u64 = 1 << 30;
/// It is also replaced after so many runs that block, since an abandoned one may hold a lock.
const MOST_BLOCKED: u32 = 100;

const TICKS_A_REPORT: u32 = SECOND / 10;
/// Once runs have hung, each may take these ticks, one for so many bytes, and so many times the average.
const LEAST_TICKS: u32 = 2;
const BYTES_A_TICK: usize = 64;
const SLOWDOWN: u64 = 50;
/// A run that is given up after it has taken this much new memory counts as a runaway allocation.
const RUNAWAY: u64 = 1 << 20;

pub struct Runner {
    target: Target,
    is_text: bool,
    sandbox: Sandbox,
    floor: usize,
    depths: Depths,
    pub channel: Channel,
    /// Since the last report.
    counts: Counts,
    /// For each call, its most levels in any run, and those that were last reported.
    records: Vec<(u32, u32)>,
    reported_at: u32,
    /// The ticks that any run may take. They fall with each hang, since a target that hangs once does so often.
    patience: u32,
    /// The runs that have finished, and the ticks that those took.
    finished: (u64, u64),
    peak_memory: u64,
    blocked: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// It returned, panicked, aborted or exited.
    Finished,
    Overflow,
    /// It was given up for time or memory. Its levels count all the same.
    Abandoned,
    /// The input is not text, and was not run.
    Skipped,
}

impl Runner {
    /// Calls `work` on the thread that the runner belongs to.
    pub fn with(target: Target, settings: Settings, work: fn(Self, Settings)) {
        Sandbox::with(MOST_STACK + SPARE_STACK, MOST_MEMORY, move |it| {
            work(Self::new(target, &settings, it), settings)
        });
    }

    fn new(target: Target, settings: &Settings, sandbox: Sandbox) -> Self {
        let mut runner: Self = Self {
            target,
            is_text: settings.is_text,
            floor: sandbox.top() - settings.stack_size.min(MOST_STACK),
            sandbox,
            depths: Depths::default(),
            channel: Channel::take().expect("there is a stdout"),
            counts: Counts::default(),
            records: Vec::new(),
            reported_at: 0,
            patience: SECOND,
            finished: (1, 0),
            peak_memory: 0,
            blocked: 0,
        };
        runner.report();
        runner
    }

    /// The first runs, those of the corpus, may be slow to fill the target's caches.
    pub fn end_warm_up(&mut self) {
        self.patience = self.patience.min(NEW_CODE);
    }

    /// Those of the last run.
    pub fn depths(&self) -> &Depths {
        &self.depths
    }

    pub fn run(&mut self, input: &[u8]) -> End {
        let Ok(text) = str::from_utf8(if self.is_text { input } else { b"" }) else {
            return End::Skipped;
        };
        let usual: u32 = LEAST_TICKS + (SLOWDOWN * self.finished.1 / self.finished.0) as u32;
        let allowed: u32 = usual.max(self.patience) + (input.len() / BYTES_A_TICK) as u32;
        let start: u32 = escape::ticks();
        let target: Target = self.target;
        let work = || catch_unwind(|| target(text, input)).is_ok();
        let outcome: Result<bool, Escape> = self
            .depths
            .measure(self.floor, || self.sandbox.run(allowed, work));
        self.counts.runs += 1;
        match outcome {
            Ok(has_returned) => {
                self.counts.panics += u64::from(!has_returned);
                self.finished = (
                    self.finished.0 + 1,
                    self.finished.1 + u64::from(escape::ticks() - start),
                );
            }
            Err(Escape::Overflow) => {}
            Err(Escape::Allocation) => self.counts.allocations += 1,
            Err(Escape::Abort) => self.counts.crashes += 1,
            Err(escape @ (Escape::Hang | Escape::Blocked)) => {
                let before: u64 = mem::replace(&mut self.peak_memory, escape::peak_memory());
                *(if self.peak_memory - before >= RUNAWAY {
                    &mut self.counts.allocations
                } else {
                    &mut self.counts.hangs
                }) += 1;
                self.patience /= 8;
                self.blocked += u32::from(escape == Escape::Blocked && self.peak_memory == before);
            }
        }
        self.records.resize(self.depths.calls.len(), (0, 0));
        for (id, levels) in self.depths.levels() {
            self.records[id as usize].0 = self.records[id as usize].0.max(levels);
        }
        if escape::ticks() - self.reported_at >= TICKS_A_REPORT {
            self.report();
        }
        match outcome {
            Ok(_) | Err(Escape::Abort) => End::Finished,
            Err(Escape::Overflow) => End::Overflow,
            Err(_) => End::Abandoned,
        }
    }

    fn report(&mut self) {
        self.peak_memory = escape::peak_memory();
        let is_worn: bool = self.blocked >= MOST_BLOCKED || self.peak_memory > WORN_MEMORY;
        let new = (self.depths.calls.iter().zip(&mut self.records))
            .filter(|(_, (most, reported))| most > reported);
        let depths = new.map(|(call, (most, reported))| {
            *reported = *most;
            (linked_address(call.ends[1]), *most)
        });
        self.channel.send(&Message::Progress {
            counts: mem::take(&mut self.counts),
            depths: depths.collect(),
        });
        self.reported_at = escape::ticks();
        if is_worn {
            channel::exit();
        }
    }
}

/// The command links the program to be loaded anywhere, and so to start at zero.
pub fn linked_address(address: usize) -> u64 {
    address.wrapping_sub(escape::own_code().start) as u64
}
