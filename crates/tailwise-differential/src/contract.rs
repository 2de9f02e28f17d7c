//! What each attribute promises about a run, given the plain function's.

use crate::batch::Run;
use crate::generate::Case;
use crate::variant::Variant;

/// The most stack that a loop, and the first levels under `#[cps]` or 32 handlers on wasm, may span.
const LOOP_STACK: usize = 12 << 10;
const CPS_STACK: usize = 48 << 10;

/// The first inputs, which go down three levels at most.
const FEW_LEVELS: usize = 5;

/// Eight copies of a large value. With those, a lowering may take twice the stack of the plain function.
const LARGE_SLACK: usize = 8 << 16;

/// A kind of fault, and this instance of it.
pub(crate) type Breach = (String, String);

/// Unless a panic `unwinds`, it drops nothing of what the frames hold.
pub(crate) fn breach(variant: Variant, plain: &Run, run: &Run, unwinds: bool) -> Option<Breach> {
    let results = |kind: &str| {
        Some((
            kind.to_owned(),
            format!("{}, not {}", run.result, plain.result),
        ))
    };
    let events = |kind: &str| {
        Some((
            kind.to_owned(),
            first_difference(&plain.events, &run.events),
        ))
    };
    if variant == Variant::Tabulate && plain.visited != 0 {
        return match (
            plain.result.starts_with("panic"),
            run.result.starts_with("panic"),
        ) {
            _ if plain.result.contains("endless") => None,
            // The order of evaluation differs, and so may the operation that fails first.
            (true, true) => None,
            _ if plain.result != run.result => results("another result"),
            _ if run.visited & !plain.visited != 0 => {
                events("an argument that the plain function never sees")
            }
            _ if run.revisited => events("a value computed twice"),
            _ => None,
        };
    }
    // One operator stands for all those that `accumulate` folds.
    let may_move: bool = variant == Variant::Accumulate && plain.result.contains("with overflow");
    let drops_all: bool = unwinds || !plain.result.starts_with("panic");
    match variant {
        _ if without_place(plain) != without_place(run) => results("another result"),
        Variant::DropEarly if plain.log_without_drops != run.log_without_drops => {
            events("other events")
        }
        Variant::DropEarly if drops_all && plain.dropped != run.dropped => {
            events("other values dropped")
        }
        _ if variant != Variant::DropEarly && plain.log != run.log => events("other events"),
        _ if plain.result != run.result && !may_move => results("a panic on another line"),
        _ => None,
    }
}

/// The stack on which the first inputs of a case with a large value must run.
pub(crate) fn room(case: &Case, variant: Variant, plain: &[Run]) -> Option<usize> {
    let reach: usize = plain.iter().take(FEW_LEVELS).map(|run| run.reach).max()?;
    (case.traits.is_large && follows_all_calls(case, variant)).then_some(2 * reach + LARGE_SLACK)
}

pub(crate) fn stack_breach(case: &Case, variant: Variant, runs: &[Run]) -> Option<Breach> {
    let used: usize = runs.iter().map(|run| run.stack).max()?;
    let allowed: usize = if matches!(variant, Variant::Cps | Variant::Handler) {
        CPS_STACK
    } else {
        LOOP_STACK
    };
    (used > allowed && !case.traits.is_large && follows_all_calls(case, variant)).then(|| {
        (
            "recursion left on the stack".to_owned(),
            format!("{used} bytes"),
        )
    })
}

fn follows_all_calls(case: &Case, variant: Variant) -> bool {
    match variant {
        Variant::Cps => !case.traits.has_table,
        Variant::Handler => true,
        _ => variant.is_loop() && !case.traits.swaps_generics,
    }
}

fn without_place(run: &Run) -> &str {
    run.result
        .split_once(" on line ")
        .map_or(&run.result, |(panic, _)| panic)
}

fn first_difference(plain: &str, events: &str) -> String {
    let [plain, events]: [Vec<&str>; 2] = [plain, events].map(|it| it.split(' ').collect());
    let same: usize = plain
        .iter()
        .zip(&events)
        .take_while(|(left, right)| left == right)
        .count();
    let around =
        |events: &[&str]| events[same.saturating_sub(3)..events.len().min(same + 6)].join(" ");
    format!(
        "at event {same}\n  plain:   {}\n  lowered: {}",
        around(&plain),
        around(&events)
    )
}
