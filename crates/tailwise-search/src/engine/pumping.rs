//! Finds the parts of an input whose repeats make a recursion grow.
//!
//! Cuts are tried at random on each input that libFuzzer takes up, and all in turn on the shortest input that
//! makes a suspect call. A pumped input is worth a *follow-up* if it takes some call deep for the first time, or
//! without a call that was always deep beside it. That is how a drop is found behind a walk that overflows first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::depths::CallId;
use super::runner::{End, Runner, linked_address};
use super::{escape, mutation, shrinking};
use crate::{Message, Pattern, Settings};

/// The repeats with which a cut is first tried. A call that gets nearly as many levels is *deep*.
const FIRST_COUNT: usize = 8;
const DEEP: u32 = FIRST_COUNT as u32 - 1;
/// Those with which a pattern is shortened, unless a limit has to be passed.
const SECOND_COUNT: usize = 14;
/// A recursion with so many levels is taken to have no limit.
const UNLIMITED: u32 = 4_000;
/// An input is swept if it is the shortest with so many levels of a call, or with fewer.
const SWEPT_LEVELS: u32 = 3;
/// Longer inputs have too many cuts, so only so many of them are tried.
const MOST_CUTS: usize = 1_500;

pub struct Search {
    pub runner: Runner,
    pub settings: Settings,
    /// By [`CallId`].
    calls: Vec<Known>,
    /// The shortest input is first.
    sweeps: BinaryHeap<Reverse<(usize, CallId, u32)>>,
    swept: FxHashSet<Vec<u8>>,
    /// An input that overflows as it is.
    overflowing: Option<Vec<u8>>,
    /// The deep calls of each follow-up.
    followed: Vec<Vec<CallId>>,
    /// How often each set of deep calls has come up, by its hash.
    sightings: FxHashMap<u64, u32>,
    proposed: FxHashSet<Pattern>,
    /// An address in each function that one of those takes deep, with whether that is without a limit.
    deepened: FxHashSet<(usize, bool)>,
    /// The ticks that sweeps have taken. They get half of all.
    sweeping_ticks: u32,
    last_end: End,
}

#[derive(Default)]
struct Known {
    /// Whether it is from and to a function on a cycle with no bound.
    is_suspect: bool,
    /// For each number of levels from one, the shortest input that has them.
    shortest: [Option<Vec<u8>>; SWEPT_LEVELS as usize],
    /// The most levels at which a pattern has stopped growing.
    ceiling: u32,
    /// Whether a pattern has made it deep.
    has_grown: bool,
}

impl Search {
    pub fn new(runner: Runner, settings: Settings) -> Self {
        Self {
            runner,
            settings,
            calls: Vec::new(),
            sweeps: BinaryHeap::new(),
            swept: FxHashSet::default(),
            overflowing: None,
            followed: Vec::new(),
            sightings: FxHashMap::default(),
            proposed: FxHashSet::default(),
            deepened: FxHashSet::default(),
            sweeping_ticks: 0,
            last_end: End::Finished,
        }
    }

    /// Runs one of libFuzzer's inputs, and says whether that may keep it.
    pub fn explore(&mut self, input: &[u8]) -> bool {
        let end: End = self.run(input);
        if end == End::Skipped {
            return false;
        }
        for (id, levels) in self.runner.depths().levels() {
            let (known, levels): (&mut Known, u32) =
                (&mut self.calls[id as usize], levels.min(SWEPT_LEVELS));
            let shortest: &mut Option<Vec<u8>> = &mut known.shortest[levels as usize - 1];
            if (known.is_suspect || levels > 1)
                && !known.has_grown
                && shortest.as_ref().is_none_or(|it| input.len() < it.len())
            {
                *shortest = Some(input.to_vec());
                self.sweeps.push(Reverse((input.len(), id, levels)));
            }
        }
        if end == End::Overflow {
            self.overflowing = Some(input.to_vec());
        }
        end == End::Finished
    }

    /// Does a share of the pumping. `input` is the one that libFuzzer is about to change.
    pub fn pump(&mut self, input: &[u8]) {
        self.runner.end_warm_up();
        if let Some(overflowing) = self.overflowing.take() {
            self.probe(&Pattern::literal(&overflowing));
        }
        let start: u32 = escape::ticks();
        if self.sweeping_ticks <= start / 2
            && let Some(Reverse((length, id, levels))) = self.sweeps.pop()
        {
            let known: &Known = &self.calls[id as usize];
            // A shorter input may have come since.
            if let Some(input) = known.shortest[levels as usize - 1]
                .clone()
                .filter(|it| it.len() == length && !known.has_grown)
            {
                self.sweep(&input, id, levels);
            }
            self.sweeping_ticks += escape::ticks() - start;
        }
        if fastrand::u8(..4) == 0 {
            let mut pattern: Pattern = random_cut(input, fastrand::bool());
            if let Some(word) = mutation::word(&self.settings).filter(|_| fastrand::u8(..3) == 0) {
                pattern.0[1] = word;
            }
            self.probe(&pattern);
        }
    }

    fn run(&mut self, input: &[u8]) -> End {
        let end: End = self.runner.run(input);
        self.last_end = end;
        let suspects = &self.settings.suspects;
        let is_suspect = |&address: &usize| -> bool {
            let address: u64 = linked_address(address);
            suspects
                .get(suspects.partition_point(|it| it.end <= address))
                .is_some_and(|it| it.start <= address)
        };
        let new = self.runner.depths().calls[self.calls.len()..].iter();
        self.calls.extend(new.map(|it| Known {
            is_suspect: it.ends.iter().all(is_suspect),
            ..Known::default()
        }));
        end
    }

    /// The levels of a call with `count` repeats. An overflow counts as more than any.
    fn levels(&mut self, pattern: &Pattern, count: usize, id: CallId) -> u32 {
        if self.settings.is_text && !pattern.is_text() {
            return 0;
        }
        let end: End = self.run(&pattern.input(count));
        match self.runner.depths().levels_of(id) {
            DEEP.. if end == End::Overflow => u32::MAX,
            levels => levels,
        }
    }

    /// The deep calls of the last run, in rising order.
    fn deep_calls(&self) -> Vec<CallId> {
        let mut deep: Vec<CallId> = self
            .runner
            .depths()
            .levels()
            .filter(|it| it.1 >= DEEP)
            .map(|it| it.0)
            .collect();
        deep.sort_unstable();
        deep
    }

    /// Tries the cuts of an input with so many `levels` of a call, until one makes that grow.
    fn sweep(&mut self, input: &[u8], id: CallId, levels: u32) {
        let input: Vec<u8> = shrinking::shrunk(Pattern::literal(input), |it| {
            self.levels(it, 1, id) >= levels
        })
        .input(1);
        if !self.swept.insert(input.clone()) {
            return;
        }
        let end: usize = input.len();
        let stretches =
            (1..=end).flat_map(|length| (length..=end).map(move |to| [to - length, to, end, end]));
        let openings = stretches.take(MOST_CUTS).map(|it| Pattern::cut(&input, it));
        // The shortest input has lost the space after a keyword.
        let spaced = openings
            .clone()
            .filter(|it| it.0[2].is_empty())
            .map(|mut it| {
                it.0[1].push(b' ');
                it
            });
        let pairs = (0..(end.pow(4) / 8).min(MOST_CUTS)).map(|_| random_cut(&input, true));
        for pattern in openings.clone().chain(spaced).chain(pairs) {
            self.probe(&pattern);
            if self.calls[id as usize].has_grown {
                return;
            }
        }
    }

    fn probe(&mut self, pattern: &Pattern) {
        if self.settings.is_text && !pattern.is_text() {
            return;
        }
        let end: End = self.run(&pattern.input(FIRST_COUNT));
        let deep: Vec<CallId> = self.deep_calls();
        if deep.is_empty() && end != End::Overflow {
            return;
        }
        let sightings: &mut u32 = self
            .sightings
            .entry(FxBuildHasher.hash_one((&deep, end == End::Overflow)))
            .or_default();
        *sightings += 1;
        match *sightings {
            // Its frames are large.
            1 if deep.is_empty() => {
                let input: Vec<u8> = pattern.input(FIRST_COUNT);
                let pattern: Pattern = shrinking::shrunk(Pattern::literal(&input), |it| {
                    self.run(&it.input(1)) == End::Overflow
                });
                self.propose(pattern, None);
            }
            1 if end != End::Overflow => {
                for &id in &deep {
                    if !self
                        .followed
                        .iter()
                        .any(|it| it.binary_search(&id).is_ok() && is_subset(it, &deep))
                    {
                        self.follow_up(pattern, id, &deep);
                    }
                }
            }
            // The same calls may pass a limit, or get through a later stage, with another input.
            count if count.is_power_of_two() || count % 256 == 0 => {
                if let Some(&id) = fastrand::choice(&deep) {
                    self.follow_up(pattern, id, &deep);
                }
            }
            _ => {}
        }
    }

    /// Shortens a pattern that takes a call deep, finds how far that goes, and proposes it.
    fn follow_up(&mut self, pattern: &Pattern, id: CallId, deep: &[CallId]) {
        let ceiling: u32 = self.calls[id as usize].ceiling;
        let count: usize = SECOND_COUNT.max(2 * ceiling as usize);
        let (fewer, levels): (u32, u32) = (
            self.levels(pattern, count / 2, id),
            self.levels(pattern, count, id),
        );
        let least: u32 = if fewer == u32::MAX {
            fewer
        } else {
            count as u32 - 1
        };
        if levels < least || levels == fewer && levels < u32::MAX {
            // It has only met a limit that is known.
            self.followed
                .extend((ceiling > 0 && levels >= ceiling).then(|| deep.to_vec()));
            return;
        }
        let allowed: Vec<CallId> = self.deep_calls();
        let mut holds = |it: &Pattern| {
            self.levels(it, count, id) >= least && is_subset(&self.deep_calls(), &allowed)
        };
        let mut pattern: Pattern = shrinking::shrunk(pattern.clone(), &mut holds);
        pattern = shrinking::tidied(pattern, holds);
        self.run(&pattern.input(FIRST_COUNT));
        let deep: Vec<CallId> = self.deep_calls();
        if !self.followed.contains(&deep) {
            self.followed.push(deep.clone());
        }
        deep.iter()
            .for_each(|&it| self.calls[it as usize].has_grown = true);
        if self.proposed.contains(&pattern) {
            return;
        }

        let (mut count, mut levels): (usize, u32) = (count, self.levels(&pattern, count, id));
        while levels < UNLIMITED {
            let more: u32 = self.levels(&pattern, count * 4, id);
            if self.last_end == End::Abandoned {
                break;
            } else if more <= levels {
                self.calls[id as usize].ceiling = ceiling.max(levels);
                // The others would each be followed up to find the same limit.
                for (other, own) in self
                    .runner
                    .depths()
                    .levels()
                    .filter(|it| (DEEP..=levels).contains(&it.1))
                {
                    self.calls[other as usize].ceiling =
                        self.calls[other as usize].ceiling.max(own);
                }
                return self.propose(pattern, Some(count));
            }
            (count, levels) = (count * 4, more);
        }
        self.propose(pattern, None);
    }

    /// The last run must be one of the pattern's.
    fn propose(&mut self, pattern: Pattern, limit: Option<usize>) {
        let (calls, before) = (&self.runner.depths().calls, self.deepened.len());
        let deep = self
            .deep_calls()
            .into_iter()
            .map(|it| (calls[it as usize].ends[1], limit.is_none()));
        self.deepened.extend(deep);
        if self.proposed.insert(pattern.clone()) {
            self.runner.channel.send(&Message::Candidate {
                pattern,
                limit,
                is_novel: self.deepened.len() > before,
            });
        }
    }
}

/// What repeats is mostly short, and a closing part is about as long as the opening one.
fn random_cut(input: &[u8], has_close: bool) -> Pattern {
    let stretch = |from: usize, usual: usize| -> (usize, usize) {
        let start: usize = if fastrand::u8(..3) == 0 {
            from
        } else {
            fastrand::usize(from..=input.len())
        };
        let length: usize = 1 + fastrand::usize(
            ..if fastrand::u8(..4) == 0 {
                input.len() + 1
            } else {
                usual
            },
        );
        (start, input.len().min(start + length))
    };
    let (open, middle): (usize, usize) = stretch(0, 6);
    let (close, suffix): (usize, usize) = if has_close {
        stretch(middle, middle - open + 2)
    } else {
        (input.len(), input.len())
    };
    Pattern::cut(input, [open, middle, close, suffix])
}

/// Both are in rising order.
fn is_subset(part: &[CallId], whole: &[CallId]) -> bool {
    part.iter().all(|it| whole.binary_search(it).is_ok())
}
