//! Folds the backtrace of an overflow to what fits a screen.
//!
//! ```text
//! main  parse  value list value list value … list value  peek
//! ─callers───  ─the cycle: `value list`, 6,400 times───
//! ```

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tailwise_program::model::backtrace::{Backtrace, Call, CallSite};

/// A frame that is on the stack less often is no recursion worth the name.
const LEAST_LEVELS: u64 = 3;
/// The period is looked for in this many frames.
const SAMPLE: usize = 4096;
/// A part of the stack that is smaller than one in so many is not to blame.
const NEGLIGIBLE: u64 = 10;
const MAX_CALLERS: usize = 256;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Overflow {
    pub cycle: Option<Cycle>,
    /// The functions outside the cycle, the largest first, if those take much of the stack.
    pub largest: Vec<Row>,
    /// What has led to the cycle, or else the largest frame and what has led to that. The nearest is first.
    pub callers: Vec<Call>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Cycle {
    /// One turn in the order of its calls. If the turns differ, each function, the largest first.
    pub rows: Vec<Row>,
    pub is_regular: bool,
    pub levels: u64,
    /// Those of all levels.
    pub bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    pub call: Call,
    /// How many frames it stands for.
    pub count: u64,
    /// Those of all these frames. An inlined function has none of its own.
    pub bytes: Option<u64>,
}

impl Overflow {
    pub fn of(backtrace: &Backtrace) -> Self {
        let stack: Stack<'_> = Stack {
            sites: &backtrace.sites,
            frames: &backtrace.frames[backtrace.first_on_stack..],
        };
        let total: u64 = stack.bytes();
        let found: Option<(Range<usize>, Cycle)> =
            stack.cycle().filter(|it| it.1.bytes >= total / NEGLIGIBLE);
        let range: Range<usize> = found.as_ref().map_or(0..0, |it| it.0.clone());
        let cycle: Option<Cycle> = found.map(|it| it.1);
        let rest: Vec<u32> = [&stack.frames[..range.start], &stack.frames[range.end..]].concat();
        let rest: Stack<'_> = Stack {
            frames: &rest,
            ..stack
        };
        let end: usize = match cycle {
            Some(_) => range.start,
            None => (0..stack.frames.len())
                .max_by_key(|&it| stack.site(it).bytes)
                .map_or(0, |it| it + 1),
        };
        let mut largest: Vec<Row> = rest.by_function(false);
        let is_to_blame: bool = rest.bytes() >= total / NEGLIGIBLE;
        largest.retain(|it| is_to_blame && it.bytes >= Some(total / NEGLIGIBLE.pow(2)));
        let mut seen: FxHashSet<u32> = FxHashSet::default();
        let above = backtrace.frames[..backtrace.first_on_stack + end]
            .iter()
            .rev()
            .filter(|&&it| seen.insert(it));
        Self {
            callers: above
                .flat_map(|&it| stack.sites[it as usize].calls.iter().rev())
                .take(MAX_CALLERS)
                .cloned()
                .collect(),
            largest,
            cycle,
        }
    }

    /// The rows that are to blame.
    pub fn rows(&self) -> &[Row] {
        self.cycle.as_ref().map_or(&self.largest, |it| &it.rows)
    }
}

#[derive(Clone, Copy)]
struct Stack<'a> {
    sites: &'a [CallSite],
    frames: &'a [u32],
}

impl<'a> Stack<'a> {
    fn site(&self, frame: usize) -> &'a CallSite {
        &self.sites[self.frames[frame] as usize]
    }

    fn part(&self, range: Range<usize>) -> Self {
        Self {
            frames: &self.frames[range],
            ..*self
        }
    }

    fn bytes(&self) -> u64 {
        self.frames
            .iter()
            .map(|&it| self.sites[it as usize].bytes)
            .sum()
    }

    /// For each site, its frames.
    fn counts(&self) -> Vec<u64> {
        let mut counts: Vec<u64> = vec![0; self.sites.len()];
        self.frames.iter().for_each(|&it| counts[it as usize] += 1);
        counts
    }

    /// The recursion through the site that takes most of the stack, and its frames.
    fn cycle(&self) -> Option<(Range<usize>, Cycle)> {
        let counts: Vec<u64> = self.counts();
        let recurring = (0..counts.len()).filter(|&it| counts[it] >= LEAST_LEVELS);
        let heaviest: u32 = recurring.max_by_key(|&it| counts[it] * self.sites[it].bytes)? as u32;
        let core: Range<usize> = self.frames.iter().position(|&it| it == heaviest)?
            ..self.frames.iter().rposition(|&it| it == heaviest)? + 1;
        let is_most =
            |(range, _): &(Range<usize>, usize)| range.len() >= core.len() - core.len() / 100;
        if let Some((range, period)) = self.periodic_run(core.clone()).filter(is_most) {
            let rows = (range.start..range.start + period)
                .map(|it| self.site(it))
                .flat_map(|site| {
                    let row = |(index, call): (usize, &Call)| Row {
                        call: call.clone(),
                        count: 1,
                        bytes: (index == 0).then_some(site.bytes),
                    };
                    site.calls.iter().enumerate().map(row)
                });
            let levels: u64 = (range.len() / period) as u64;
            let bytes: u64 = levels * self.part(range.start..range.start + period).bytes();
            return Some((
                range,
                Cycle {
                    rows: rows.collect(),
                    is_regular: true,
                    levels,
                    bytes,
                },
            ));
        }
        let inside: Vec<u64> = self.part(core.clone()).counts();
        let is_outside = |frame: &usize| inside[self.frames[*frame] as usize] == 0;
        let range: Range<usize> = (0..core.start).rfind(is_outside).map_or(0, |it| it + 1)
            ..(core.end..self.frames.len())
                .find(is_outside)
                .unwrap_or(self.frames.len());
        let part: Self = self.part(range.clone());
        let mut rows: Vec<Row> = part.by_function(true);
        rows.retain(|it| it.count >= LEAST_LEVELS);
        // Its function is on each way round, unless there are several cycles.
        let levels: u64 = rows.first()?.count;
        Some((
            range,
            Cycle {
                rows,
                is_regular: false,
                levels,
                bytes: part.bytes(),
            },
        ))
    }

    /// The frames that repeat those in the middle of `core`, and after how many they do.
    fn periodic_run(&self, core: Range<usize>) -> Option<(Range<usize>, usize)> {
        let frames: &[u32] = self.frames;
        let margin: usize = core.len().saturating_sub(SAMPLE) / 2;
        let (start, end): (usize, usize) = (core.start + margin, core.end - margin);
        let period: usize = (1..=(end - start) / 2)
            .find(|it| frames[start..end - it] == frames[start + it..end])?;
        let start: usize = (0..start)
            .rfind(|&it| frames[it] != frames[it + period])
            .map_or(0, |it| it + 1);
        let end: usize = (end..frames.len())
            .find(|&it| frames[it] != frames[it - period])
            .unwrap_or(frames.len());
        Some((start..end, period))
    }

    /// A row for each function, at the line that has most of its frames. The largest is first.
    fn by_function(&self, with_inlined: bool) -> Vec<Row> {
        let mut sites: Vec<(&CallSite, u64)> = self
            .sites
            .iter()
            .zip(self.counts())
            .filter(|it| it.1 > 0)
            .collect();
        sites.sort_by_key(|it| Reverse(it.1));
        let (mut rows, mut positions): (Vec<Row>, FxHashMap<&str, usize>) = Default::default();
        for (site, count) in sites {
            for (index, call) in site
                .calls
                .iter()
                .enumerate()
                .filter(|it| with_inlined || it.0 == 0)
            {
                let position: usize = *positions.entry(&call.function).or_insert(rows.len());
                if position == rows.len() {
                    rows.push(Row {
                        call: call.clone(),
                        count: 0,
                        bytes: None,
                    });
                }
                rows[position].count += count;
                if index == 0 {
                    *rows[position].bytes.get_or_insert(0) += count * site.bytes;
                }
            }
        }
        rows.sort_by_key(|it| Reverse((it.bytes, it.count)));
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a frame of 100 bytes, and a capital one of a million.
    fn folded(frames: &str) -> Overflow {
        let site = |letter: u8| CallSite {
            bytes: if letter.is_ascii_uppercase() {
                1_000_000
            } else {
                100
            },
            calls: vec![Call {
                function: char::from(letter).into(),
                place: None,
            }],
        };
        Overflow::of(&Backtrace {
            sites: (0..128).map(site).collect(),
            frames: frames.bytes().map(u32::from).collect(),
            ..Backtrace::default()
        })
    }

    fn names(rows: &[Row]) -> String {
        rows.iter().map(|it| &*it.call.function).collect()
    }

    #[test]
    fn a_turn_starts_where_the_cycle_is_entered_and_may_pass_a_frame_twice() {
        let overflow = folded(&format!("mp{}vlz", "vlvo".repeat(5_000)));
        let cycle = overflow.cycle.unwrap();
        assert_eq!(
            (&*names(&cycle.rows), cycle.levels, cycle.bytes),
            ("vlvo", 5_000, 2_000_000)
        );
        assert_eq!(overflow.callers[0].function, "p");
        assert!(overflow.largest.is_empty());
    }

    #[test]
    fn turns_that_differ_are_summed() {
        let turns = (0..3_000u32).map(|it| {
            if it.count_ones() % 2 == 0 || it % 7 == 0 {
                "vl"
            } else {
                "vo"
            }
        });
        let overflow = folded(&format!("mp{}", turns.collect::<String>()));
        let cycle = overflow.cycle.unwrap();
        assert_eq!(
            (&*names(&cycle.rows), cycle.is_regular, cycle.levels),
            ("vlo", false, 3_000)
        );
        assert_eq!(overflow.callers[0].function, "p");
    }

    #[test]
    fn a_small_recursion_is_not_blamed_for_large_frames() {
        let overflow = folded(&format!("m{}AbB", "v".repeat(50)));
        assert!(overflow.cycle.is_none());
        assert_eq!(names(&overflow.largest), "AB");
        assert_eq!(overflow.callers[0].function, "B");
    }

    #[test]
    fn a_second_recursion_is_among_the_largest() {
        let overflow = folded(&format!("m{}{}", "a".repeat(400), "b".repeat(600)));
        assert_eq!(names(overflow.rows()), "b");
        assert_eq!(
            (
                &*overflow.largest[0].call.function,
                overflow.largest[0].count
            ),
            ("a", 400)
        );
    }
}
