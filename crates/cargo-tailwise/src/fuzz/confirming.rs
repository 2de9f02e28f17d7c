//! Tries the search's patterns in the plain program, and finds the least count that overflows.
//!
//! One pattern can overflow in several cycles. A parser with small frames gets through a count that
//! overflows the walk after it, and overflows itself at a greater one. So the greatest count is tried too.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rustc_hash::FxHashSet;
use tailwise_program::cargo::process::Family;
use tailwise_search::Pattern;

use crate::check::plain_name;
use crate::overflow::Crash;
use crate::run::JSON_VARIABLE;

/// No level takes fewer bytes of stack.
const LEAST_FRAME: u64 = 16;
/// The factor between the counts that are tried. With a limit it is two, since a later stage runs only below that.
const STRIDE: usize = 16;
const LONGEST_INPUT: usize = 64 << 20;
/// For one run, and for its explanation.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A short input that takes longer than these allow will hardly end at all.
const LEAST_TIME: Duration = Duration::from_millis(50);
const TIME_A_BYTE: Duration = Duration::from_micros(20);
/// The bytes that a run may take besides its stack.
const MEMORY: u64 = 2 << 30;

/// An input that overflows in a cycle that no earlier one has shown.
pub struct Found {
    pub pattern: Pattern,
    pub count: usize,
    pub crash: Crash,
}

/// The least is done first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Job {
    /// Whether earlier patterns have taken all its functions deep, so that it is seldom news.
    is_familiar: bool,
    task: Task,
    size: usize,
    pattern: Pattern,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Unlimited,
    /// The greatest count, for a pattern that has overflowed at this one.
    Greatest(usize),
    /// It stops growing at this count.
    Limited(usize),
}

pub struct Confirmer<'a> {
    program: PathBuf,
    runner: [OsString; 3],
    folder: &'a Path,
    stack_size: u64,
    is_over: &'a dyn Fn() -> bool,
    /// The time of a run with no input, once it is known.
    startup: Option<Duration>,
    pending: BinaryHeap<Reverse<Job>>,
    seen: FxHashSet<Pattern>,
    /// The functions of each result.
    known: Vec<BTreeSet<String>>,
}

impl<'a> Confirmer<'a> {
    pub fn new(
        program: PathBuf,
        runner: [OsString; 3],
        folder: &'a Path,
        stack_size: u64,
        is_over: &'a dyn Fn() -> bool,
    ) -> Self {
        let (pending, seen, known) = Default::default();
        Self {
            program,
            runner,
            folder,
            stack_size,
            is_over,
            startup: None,
            pending,
            seen,
            known,
        }
    }

    pub fn add(&mut self, pattern: Pattern, limit: Option<usize>, is_novel: bool) {
        if self.seen.insert(pattern.clone()) {
            let task: Task = limit.map_or(Task::Unlimited, Task::Limited);
            self.pending.push(Reverse(Job {
                is_familiar: !is_novel,
                task,
                size: pattern.size(1),
                pattern,
            }));
        }
    }

    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Does one task.
    pub fn step(&mut self) -> Result<Option<Found>> {
        let Some(Reverse(Job {
            is_familiar,
            task,
            size,
            pattern,
        })) = self.pending.pop()
        else {
            return Ok(None);
        };
        if self.startup.is_none() {
            let start: Instant = Instant::now();
            self.run(&Pattern::default(), 0, &[])?;
            self.startup = Some(start.elapsed());
        }
        let unit: usize = pattern.size(1) - pattern.size(0);
        let greatest: usize = LONGEST_INPUT
            .checked_div(unit)
            .map_or(1, |it| it.min((self.stack_size / LEAST_FRAME) as usize * 2));
        let overflow: Option<(usize, Crash)> = match task {
            Task::Unlimited => self.least(&pattern, STRIDE, greatest)?,
            Task::Limited(limit) => self.least(&pattern, 2, limit)?,
            Task::Greatest(low) => self.least_with_news(&pattern, low, greatest)?,
        };
        let Some((count, crash)) = overflow else {
            return Ok(None);
        };
        if count < greatest && !matches!(task, Task::Limited(_)) {
            self.pending.push(Reverse(Job {
                is_familiar,
                task: Task::Greatest(count),
                size,
                pattern: pattern.clone(),
            }));
        }
        if !self.is_new(&crash) {
            return Ok(None);
        }
        self.known.push(functions(&crash));
        Ok(Some(Found {
            pattern,
            count,
            crash,
        }))
    }

    /// The least count up to `most` that overflows.
    fn least(
        &self,
        pattern: &Pattern,
        stride: usize,
        most: usize,
    ) -> Result<Option<(usize, Crash)>> {
        let Some((low, high)) = self.first_overflow(pattern, stride, most)? else {
            return Ok(None);
        };
        let least: usize = bisected(low, high, |it| self.dies(pattern, it))?;
        // Rounding may pass a limit.
        for count in [rounded(least), least] {
            if let Some(crash) = self.crash(pattern, count)? {
                return Ok(Some((count, crash)));
            }
        }
        Ok(None)
    }

    /// The least count above `low` that overflows in a new cycle, if `high` does.
    fn least_with_news(
        &self,
        pattern: &Pattern,
        low: usize,
        high: usize,
    ) -> Result<Option<(usize, Crash)>> {
        let news = |count: usize| -> Result<Option<(usize, Crash)>> {
            Ok(self
                .crash(pattern, count)?
                .filter(|it| self.is_new(it))
                .map(|it| (count, it)))
        };
        let Some(greatest) = news(high)? else {
            return Ok(None);
        };
        let least: usize = bisected(low, high, |it| Ok(news(it)?.is_some()))?;
        Ok(news(rounded(least))?.or(Some(greatest)))
    }

    /// A way round is no news if it passes all of an earlier one, and no function that is new.
    fn is_new(&self, crash: &Crash) -> bool {
        let own: BTreeSet<String> = functions(crash);
        own.iter()
            .any(|it| !self.known.iter().any(|known| known.contains(it)))
            || !self.known.iter().any(|it| it.is_subset(&own))
    }

    /// A count that does not overflow, and one that does and is at most `stride` times as great.
    fn first_overflow(
        &self,
        pattern: &Pattern,
        stride: usize,
        most: usize,
    ) -> Result<Option<(usize, usize)>> {
        let mut low: usize = 0;
        while low < most {
            let count: usize = most.min(stride * low.max(stride));
            match self.run(pattern, count, &[])? {
                Some(status) if status.code().is_none() => return Ok(Some((low, count))),
                Some(_) => low = count,
                // Backtracking can take for ever on an input that is too short to overflow.
                None => return Ok(self.dies(pattern, most)?.then_some((count, most))),
            }
        }
        Ok(None)
    }

    /// Far quicker than [`Self::crash`], which has the last word.
    fn dies(&self, pattern: &Pattern, count: usize) -> Result<bool> {
        Ok(self
            .run(pattern, count, &[])?
            .is_some_and(|it| it.code().is_none()))
    }

    fn crash(&self, pattern: &Pattern, count: usize) -> Result<Option<Crash>> {
        let file: PathBuf = self.folder.join("crash.json");
        _ = fs::remove_file(&file);
        self.run(pattern, count, &self.runner)?;
        let written: Option<Result<Crash, String>> = fs::read(file)
            .ok()
            .and_then(|it| serde_json::from_slice(&it).ok());
        written
            .transpose()
            .map_err(|it| anyhow!("an input overflows, but that cannot be explained: {it}"))
    }

    /// `None` if it was stopped.
    fn run(
        &self,
        pattern: &Pattern,
        count: usize,
        runner: &[OsString],
    ) -> Result<Option<ExitStatus>> {
        let input: PathBuf = self.folder.join("input");
        fs::write(&input, pattern.input(count))?;
        let words: Vec<OsString> = [
            runner,
            &[
                self.program.clone().into(),
                input.into(),
                self.stack_size.to_string().into(),
            ],
        ]
        .concat();
        let mut command: Command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env(JSON_VARIABLE, self.folder.join("crash.json"))
            .env("RUST_BACKTRACE", "0");
        let mut family: Family = Family::start(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        )?;
        family.limit_memory(MEMORY + self.stack_size);
        let timeout: Duration = match (runner, self.startup) {
            ([], Some(startup)) => {
                TIMEOUT.min(4 * startup + LEAST_TIME + TIME_A_BYTE * pattern.size(count) as u32)
            }
            _ => TIMEOUT,
        };
        let start: Instant = Instant::now();
        family.wait_until(|| start.elapsed() > timeout || (self.is_over)())
    }
}

/// The names that a backtrace gives the functions to blame.
pub fn functions(crash: &Crash) -> BTreeSet<String> {
    crash
        .overflow
        .rows()
        .iter()
        .map(|it| plain_name(&it.call.function))
        .collect()
}

/// Close to the least count above `low` that `holds`, which `high` does.
fn bisected(
    mut low: usize,
    mut high: usize,
    holds: impl Fn(usize) -> Result<bool>,
) -> Result<usize> {
    while high - low > 1.max(high / 32) {
        let middle: usize = (low.max(high / STRIDE) * high)
            .isqrt()
            .clamp(low + 1, high - 1);
        *(if holds(middle)? { &mut high } else { &mut low }) = middle;
    }
    Ok(high)
}

/// Up to two digits, with room for the frames that a test has above the expression.
fn rounded(count: usize) -> usize {
    let count: usize = count + count / 100;
    count.next_multiple_of(10_usize.pow(count.ilog10().saturating_sub(1)))
}
