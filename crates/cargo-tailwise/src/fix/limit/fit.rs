//! Refuses a limit that is too high for the frames, and finds the largest that is not.

use anyhow::{Error, Result, anyhow};
use tailwise_analysis::bounds::Method;
use tailwise_analysis::cycles::{Cause, Finding};
use tailwise_analysis::stacks::Excess;
use tailwise_program::units;

use crate::checked::Checked;

/// The proof of a tree's height can be far above the truth. A walk counts with no more levels than this for each of the
/// limit's, and stays a finding if only those fit.
const MAX_LEVELS_OF_A_WALK: u64 = 4;

/// The cycle that the patch has given the worst bound, if that does not fit. A walk that only a library's callers start
/// is theirs to judge. `levels` is the limit that was written, unless one was only mended.
pub fn excess(before: &Checked, after: &Checked, levels: Option<u32>) -> Option<(String, Excess)> {
    let too_deep = |analysis: &Checked, finding: &Finding| {
        let (Cause::Limit { member, excess }, false) = (finding.cause, finding.is_handed_its_value)
        else {
            return None;
        };
        let mut excess: Excess = excess;
        let most: u64 = levels.map_or(u64::MAX, |it| MAX_LEVELS_OF_A_WALK * u64::from(it));
        // The walks above and below it are as far off, so they are left out.
        if excess.depth > most && finding.proofs.iter().any(|it| it.method == Method::Data) {
            (excess.depth, excess.bytes) = (most, most.saturating_mul(excess.level));
        }
        Some((analysis.definitions[member].name.clone(), excess))
    };
    let known: Vec<String> = before
        .findings
        .iter()
        .filter_map(|it| Some(too_deep(before, it)?.0))
        .collect();
    let new = after.findings.iter().filter_map(|it| too_deep(after, it));
    new.filter(|(name, it)| it.bytes > it.room && !known.contains(name))
        .max_by_key(|it| it.1.bytes)
}

pub fn too_high((name, excess): (String, Excess)) -> String {
    format!(
        "the limit now holds, but is too high: `{name}` may go {} levels deep, and {} of stack holds only {} in a debug build; lower it",
        units::grouped(excess.depth),
        units::size(excess.room),
        units::grouped(excess.fitting_depth())
    )
}

pub fn refusal(
    levels: u32,
    (name, excess): (String, Excess),
    excess_at: impl FnMut(u32) -> Result<Option<Excess>>,
) -> Result<Error> {
    let way_out: String = match largest(levels, excess, excess_at)? {
        0 => "no limit fits".to_owned(),
        largest => format!("the largest limit that fits is {largest}"),
    };
    Ok(anyhow!(
        "a limit of {levels} does not fit a stack of {} in a debug build, so nothing was fixed: `{name}` would have {} levels of {}; \
         {way_out}, unless `--stack-size` gives a larger stack",
        units::size(excess.room),
        units::grouped(excess.depth),
        units::size(excess.level),
    ))
}

/// Each try is a build. The bytes are about linear in the limit, so it interpolates, and halves only after a guess that was too low.
fn largest(
    levels: u32,
    excess: Excess,
    mut excess_at: impl FnMut(u32) -> Result<Option<Excess>>,
) -> Result<u32> {
    let (mut fitting, mut lows): (u32, u32) = (0, 0);
    let (mut high, mut other): ((u32, f64), (u32, f64)) = ((levels, excess.bytes as f64), (0, 0.0));
    while fitting + 1 < high.0 {
        let slope: f64 = (high.1 - other.1) / (f64::from(high.0) - f64::from(other.0));
        let guess: u32 = match lows {
            0 | 1 => (f64::from(high.0) - (high.1 - excess.room as f64) / slope) as u32,
            _ => fitting.midpoint(high.0),
        };
        let guess: u32 = guess.clamp(fitting + 1, high.0 - 1);
        match excess_at(guess)? {
            None => (fitting, lows) = (guess, lows + 1),
            Some(own) => (high, other) = ((guess, own.bytes as f64), high),
        }
    }
    Ok(fitting)
}

#[test]
fn the_largest_limit_is_exact_and_takes_few_builds() {
    for (fixed, level) in [
        (0, 1_000),
        (300_000, 5_000),
        (2_000_000, 90),
        (2_097_000, 4_000),
    ] {
        let room = 2 << 20;
        let at = |depth: u32| {
            let (depth, node) = (u64::from(depth), Default::default());
            Some(Excess {
                depth,
                level,
                bytes: fixed + depth * level,
                room,
                node,
                gauge: Default::default(),
            })
            .filter(|it| it.bytes > room)
        };
        let mut builds = 0;
        let found = largest(100_000, at(100_000).unwrap(), |it| {
            builds += 1;
            Ok(at(it))
        });
        assert_eq!(u64::from(found.unwrap()), (room - fixed) / level);
        assert!(builds <= 4, "{builds}");
    }
}
