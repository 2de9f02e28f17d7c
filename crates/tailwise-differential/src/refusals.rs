//! The documented reasons for which an attribute may refuse a function.

use crate::generate::Case;
use crate::variant::Variant;

/// A reason, and words that only its messages have.
type Reason = (&'static str, &'static [&'static str]);

pub(crate) const NEEDLESS: &str = "a needless refusal";
pub(crate) const DOUBTFUL_NAMESAKE: &str = "a namesake that it cannot tell apart";
pub(crate) const UNKNOWN_MACRO: &str = "what an unknown macro may leave in the frame";
pub(crate) const MISTAKEN_NAMESAKE: &str = "took this for a recursive call";

const LOOPS: &[Reason] = &[
    (
        "a call with work pending",
        &["is not a tail call", "has no tail call to itself"],
    ),
    (UNKNOWN_MACRO, &["whatever `after!` declares"]),
    ("a pending destructor", &["its destructor is pending work"]),
    (
        "a borrow of the frame that ends",
        &["the frame cannot end here", "would dangle"],
    ),
    ("a call to another instance", &["goes to another instance"]),
    (
        "no visible recursion",
        &["does not call itself", "no function here is on a cycle"],
    ),
    (
        "members whose signatures cannot share a loop",
        &["share a loop", "shares a loop"],
    ),
];

const FORMS: &[Reason] = &[
    (
        "more than one function",
        &["take one function that calls itself"],
    ),
    (
        "an async function",
        &["cannot take an `async`", "it is `const`, `async`"],
    ),
];

const ACCUMULATE: &[Reason] = &[
    (
        "an operand evaluated after the call",
        &["is evaluated after the call"],
    ),
    (
        "mixed or unsuitable operators",
        &["the function mixes", "give the same value in any order"],
    ),
    ("no placeholder for a cell", &["needs a placeholder"]),
    (
        "other pending work",
        &["`accumulate` cannot take this recursive call"],
    ),
];

const TABULATE: &[Reason] = &[
    (
        "a parameter that changes",
        &[
            "this parameter can change",
            "through a shared reference",
            "only one parameter may change",
        ],
    ),
    ("an effect", &["only once for each value"]),
    ("a result whose clones may share", &["it clones results"]),
    ("no constant offset", &["minus a literal"]),
    ("no range of base cases", &["base case"]),
    (
        "a call that it cannot follow",
        &[
            "whether and when this call is made",
            "may go to another function",
        ],
    ),
];

const CPS: &[Reason] = &[
    (
        "a call in a closure or an unknown macro",
        &[
            "cannot rewrite a recursive call in a closure",
            "which may do anything with them",
        ],
    ),
    (
        "a trait's default method",
        &["a method that an `impl` may override"],
    ),
    ("an async function", &["an `async"]),
    (
        "a call in a form that it cannot follow",
        &["in this form or on this cycle", "sees no recursive call"],
    ),
    (DOUBTFUL_NAMESAKE, &[MISTAKEN_NAMESAKE]),
];

pub(crate) fn reason(case: &Case, variant: Variant, message: &str) -> Option<&'static str> {
    let mismatches: bool = message.starts_with("E0308")
        && (message.contains("type parameter `A`") || message.contains("arguments to this"));
    if variant.is_loop() && case.traits.swaps_generics && mismatches {
        return Some("a call to another instance");
    }
    if variant == Variant::Cps
        && case.traits.burdens_namesake
        && message.contains("expected `&Term`")
    {
        return Some(DOUBTFUL_NAMESAKE);
    }
    // A macro that names a variable may fill it again after its `drop`.
    if message.contains("`held` is still held") && case.template.0.contains("after!") {
        return Some(UNKNOWN_MACRO);
    }
    let outlives: bool = ["E0597", "E0716", "E0505", "E0506", "E0515"]
        .iter()
        .any(|code| message.starts_with(code));
    if variant.is_loop() && case.traits.lends_frame && outlives {
        return Some("a borrow of the frame that ends, in rustc's words");
    }
    let reasons: &[&[Reason]] = match variant {
        Variant::Tailrec | Variant::DropEarly => &[LOOPS],
        Variant::Accumulate => &[FORMS, ACCUMULATE, LOOPS],
        Variant::Tabulate => &[FORMS, TABULATE, LOOPS],
        Variant::Cps => &[CPS],
        Variant::Plain | Variant::Deep | Variant::Grow | Variant::Handler => return None,
    };
    let mut reasons = reasons.iter().copied().flatten();
    reasons
        .find(|(_, phrases)| phrases.iter().any(|phrase| message.contains(phrase)))
        .map(|(reason, _)| *reason)
}
