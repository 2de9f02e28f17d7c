//! Picks rising sizes that the plain function gets through quickly.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use tailwise_program::units::grouped;

use super::order::LEAST_SIZES;
use crate::scratch::run::{End, Limits, Program, Request, Run};

/// Calls decide, and time only where there are few, so that most runs pick the same sizes.
const MOST_CALLS: u64 = 600_000;
const SLOW: Duration = Duration::from_millis(400);
const TOO_SLOW: Duration = Duration::from_secs(2);
const LARGEST: u64 = 1 << 20;
const WANTED: usize = 6;

/// Below this, doubling gives too few sizes, and they are spaced evenly.
const SMALL: u64 = 64;

pub struct Sizes {
    pub chosen: Vec<u64>,
    /// What went wrong at the next size, if it was more than making many calls.
    pub limit: Option<String>,
}

pub fn choose(counted: &Program, limits: Limits, progress: &ProgressBar) -> Result<Sizes> {
    let mut runs: BTreeMap<u64, Run> = BTreeMap::new();
    let brief: Limits = Limits {
        timeout: limits.timeout.min(TOO_SLOW),
        ..limits
    };
    let mut attempt = |n: u64| -> Result<(End, bool)> {
        progress.set_message(format!("trying n = {n}"));
        let run: Run = counted.run(Request {
            n,
            most_calls: MOST_CALLS,
            ..Request::within(brief.with_ample_stack())
        })?;
        let outcome: (End, bool) = (run.end, Duration::from_nanos(run.nanoseconds) > SLOW);
        runs.insert(n, run);
        Ok(outcome)
    };
    // `good` has returned, and `bad` has not.
    let (mut good, mut bad): (u64, Option<u64>) = (0, None);
    for n in (0..=LARGEST.ilog2()).map(|power| 1 << power) {
        match attempt(n)? {
            (End::Returned, is_slow) => {
                (good, bad) = (n, None);
                if is_slow && n >= 4 {
                    break;
                }
            }
            // Many functions are not meant for the very smallest sizes.
            (End::Panicked, _) if good == 0 && n < 8 => bad = bad.or(Some(n)),
            _ => {
                bad = bad.or(Some(n));
                break;
            }
        }
    }
    while let Some(above) = bad.filter(|&above| (1..SMALL).contains(&good) && above > good + 1) {
        let middle: u64 = good.midpoint(above);
        match attempt(middle)? {
            (End::Returned, false) => good = middle,
            (End::Returned, true) => (good, bad) = (middle, None),
            _ => bad = Some(middle),
        }
    }

    let mut chosen: Vec<u64> = spread(good);
    chosen.retain(|n| runs.get(n).is_none_or(|run| run.end == End::Returned));
    if chosen.len() < LEAST_SIZES {
        // It is run again within the user's own limits, which gives the true message.
        chosen.extend(bad);
        return Ok(Sizes {
            chosen,
            limit: None,
        });
    }
    let failed: Option<(u64, &Run)> =
        bad.and_then(|n| Some((n, runs.get(&n).filter(|run| run.end != End::CutShort)?)));
    let limit: Option<String> = failed.and_then(|(n, run)| {
        Some(format!(
            "At n = {}, plain {}",
            grouped(n),
            run.failure(brief)?
        ))
    });
    Ok(Sizes { chosen, limit })
}

/// Rising sizes up to `largest`.
fn spread(largest: u64) -> Vec<u64> {
    let step: u64 = (largest / WANTED as u64).max(1);
    let next = |&n: &u64| match largest {
        ..SMALL => n.checked_sub(step),
        SMALL..16_384 => Some(n / 2),
        _ => Some(n / 4),
    };
    let top: u64 = if largest < SMALL {
        largest - largest % step
    } else {
        largest
    };
    let mut sizes: Vec<u64> = std::iter::successors(Some(top), next)
        .take(WANTED)
        .filter(|&n| n > 0)
        .collect();
    sizes.reverse();
    sizes
}
