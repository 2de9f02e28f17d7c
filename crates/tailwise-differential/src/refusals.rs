//! The documented reasons for which an attribute may refuse a function.

use crate::variant::Variant;

/// A reason, and words that only its messages have.
type Reason = (&'static str, &'static [&'static str]);

const LOOPS: &[Reason] = &[];
const ACCUMULATE: &[Reason] = &[];
const TABULATE: &[Reason] = &[];
const CPS: &[Reason] = &[];

pub(crate) fn reason(variant: Variant, message: &str) -> Option<&'static str> {
    let reasons: [&[Reason]; 2] = match variant {
        Variant::Tailrec => [LOOPS, &[]],
        Variant::Accumulate => [ACCUMULATE, LOOPS],
        Variant::Tabulate => [TABULATE, LOOPS],
        Variant::Cps => [CPS, &[]],
        Variant::Plain | Variant::Wide | Variant::Deep => return None,
    };
    let mut reasons = reasons.into_iter().flatten();
    reasons
        .find(|(_, phrases)| phrases.iter().any(|phrase| message.contains(phrase)))
        .map(|(reason, _)| *reason)
}
