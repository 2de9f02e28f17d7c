//! What each attribute promises about a run, given the plain function's.

use crate::batch::Run;
use crate::generate::Case;
use crate::variant::Variant;

/// The most stack that a loop, and the first levels under `#[cps]`, may span.
const LOOP_STACK: usize = 12 << 10;
const CPS_STACK: usize = 48 << 10;

/// A kind of fault, and this instance of it.
pub(crate) type Breach = (String, String);

/// `wide` is the run in `i128`, if the case folds integers.
pub(crate) fn breach(
    case: &Case,
    variant: Variant,
    plain: &Run,
    wide: Option<&Run>,
    run: &Run,
) -> Option<Breach> {
    let results = |expected: &Run| {
        Some((
            "another result".to_owned(),
            format!("{}, not {}", run.result, expected.result),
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
            _ if plain.result != run.result => results(plain),
            _ if run.visited & !plain.visited != 0 => Some((
                "an argument that the plain function never sees".to_owned(),
                run.events.clone(),
            )),
            _ => run
                .revisited
                .then(|| ("a value computed twice".to_owned(), run.events.clone())),
        };
    }
    let is_reordered: bool = variant == Variant::Accumulate && overflows(plain);
    match wide.filter(|_| is_reordered) {
        Some(wide) if !is_true_result(run, wide) => return results(wide),
        None if without_place(plain) != without_place(run) => return results(plain),
        _ => {}
    }
    let is_same: bool = if variant.is_loop() && case.traits.hides_guard || is_reordered {
        // A loop drops early what its probe cannot see, and drops show whether a panic is under way.
        plain.log_without_drops == run.log_without_drops
    } else {
        plain.log == run.log
    };
    if !is_same {
        return Some((
            "other events".to_owned(),
            first_difference(&plain.events, &run.events),
        ));
    }
    if plain.result != run.result && !is_reordered {
        return results(plain).map(|(_, detail)| ("a panic on another line".to_owned(), detail));
    }
    let most: usize = match variant {
        Variant::Cps => CPS_STACK,
        _ if variant.is_loop() && !case.traits.swaps_generics => LOOP_STACK,
        _ => usize::MAX,
    };
    (run.stack > most).then(|| {
        (
            "recursion left on the stack".to_owned(),
            format!("{} bytes", run.stack),
        )
    })
}

fn without_place(run: &Run) -> &str {
    run.result
        .split_once(" on line ")
        .map_or(&run.result, |(panic, _)| panic)
}

fn overflows(run: &Run) -> bool {
    run.result.starts_with("panic") && run.result.contains("overflow")
}

fn is_true_result(run: &Run, wide: &Run) -> bool {
    if !overflows(wide) {
        return run.result == wide.result;
    }
    // A product too large even for `i128` comes back into range only by a factor of zero.
    overflows(run) || !wide.result.contains("true overflow") && run.result.contains("(0)")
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
