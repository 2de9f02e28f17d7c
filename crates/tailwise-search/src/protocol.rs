//! What the command and the search tell one another, as JSON.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Pattern;

/// The exit code of a search that asks to be replaced, since abandoned runs have worn its process out.
pub const WORN: u8 = 99;

/// The search reads this from stdin.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// Whether an input must be UTF-8.
    pub is_text: bool,
    /// The bytes of stack that must be enough.
    pub stack_size: usize,
    /// The folder with libFuzzer's inputs, which outlast a restart.
    pub corpus: PathBuf,
    /// The bytes of the longest input that libFuzzer makes.
    pub longest_input: usize,
    /// The constants of the code. One that stands twice is taken twice as often.
    pub words: Vec<Vec<u8>>,
    /// The functions on cycles that have no bound, by their addresses as they were linked, in rising order.
    pub suspects: Vec<Range<u64>>,
}

/// A line of the search's stdout.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// A recursion grows with the count of this pattern, or never ends.
    Candidate {
        /// As short as it could be made.
        pattern: Pattern,
        /// A count at which the recursion had stopped growing, if it did.
        limit: Option<usize>,
        /// Whether it is the first to take some function deep.
        is_novel: bool,
    },
    /// What has happened since the last such message. There are several a second.
    Progress {
        /// Of the runs.
        counts: Counts,
        /// An address in each function that has gone deeper than before, with its levels.
        depths: Vec<(u64, u32)>,
    },
}

/// How many runs there were, and how those ended that did not return.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    /// All of them.
    pub runs: u64,
    /// A panic was caught.
    pub panics: u64,
    /// It took too long.
    pub hangs: u64,
    /// It took too much memory.
    pub allocations: u64,
    /// It aborted or ended the process.
    pub crashes: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.runs += more.runs;
        self.panics += more.panics;
        self.hangs += more.hangs;
        self.allocations += more.allocations;
        self.crashes += more.crashes;
    }
}
