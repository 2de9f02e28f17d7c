//! Gives a case the names that its own expansions use, to show where generated code is not hygienic.

use std::collections::BTreeSet;

use fastrand::Rng;
use proc_macro2::{TokenStream, TokenTree};
use tailwise_syntax::Lowering;
use tailwise_syntax::analysis::shapes::leaves;

use super::Case;
use crate::batch::PRELUDE;
use crate::template::{SLOT, Template};
use crate::variant::Variant;

/// How the names start that generated code keeps for itself.
const RESERVED: [&str; 2] = ["__", "tailwise_"];

/// Words that cannot name an item, and methods that every type or pointer has, which a call would find first.
const UNFIT: &str = "_ Self as async await break const continue crate dyn else enum extern false fn for gen if impl in \
    let loop match mod move mut pub ref return self static struct super trait true type unsafe use where while \
    as_mut as_ref clone into";

/// Renames the functions and `Node`. Each other name becomes a `static`, which no variable may shadow.
pub(super) fn borrow(case: &mut Case, rng: &mut Rng) {
    // With types of its own, a case's methods cannot clash with those of another.
    let mut text: String = format!("{PRELUDE}{}", case.template.0);
    let written =
        words(&text).map(|word| word.trim_start_matches(|letter: char| letter.is_ascii_digit()));
    let taken: BTreeSet<&str> = written.chain(words(UNFIT)).collect();
    let mut names: Vec<String> = used_by_expansions(&case.template)
        .into_iter()
        .filter(|name| {
            !RESERVED.iter().any(|it| name.starts_with(it)) && !taken.contains(name.as_str())
        })
        .collect();
    rng.shuffle(&mut names);
    let (mut types, mut values): (Vec<String>, Vec<String>) =
        (names.into_iter()).partition(|name| name.starts_with(char::is_uppercase));
    for letter in ('f'..).take(case.functions) {
        text = rename(&text, &format!("{letter}{SLOT}"), values.pop());
    }
    text = rename(&text, "Node", types.pop());
    for name in values {
        text += &format!("#[allow(dead_code, non_upper_case_globals)] static {name}: () = ();\n");
    }
    case.template = Template(text);
}

fn used_by_expansions(template: &Template) -> BTreeSet<String> {
    let expand = |variant: Variant| -> Option<[TokenStream; 2]> {
        let (lowering, options): (Lowering, &str) = variant.lowering()?;
        let item: TokenStream = template.target(variant)?.parse().ok()?;
        let guarded: TokenStream = Lowering::Deep
            .lower(TokenStream::new(), item.clone())
            .ok()?;
        Some([lowering.lower(options.parse().ok()?, item).ok()?, guarded])
    };
    let variants: [Variant; 4] = [
        Variant::Tailrec,
        Variant::Accumulate,
        Variant::Tabulate,
        Variant::Cps,
    ];
    let tokens = variants
        .into_iter()
        .filter_map(expand)
        .flatten()
        .flat_map(leaves);
    tokens
        .filter(|token| matches!(token, TokenTree::Ident(_)))
        .map(|name| name.to_string())
        .collect()
}

fn is_of_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || SLOT.contains(letter)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !is_of_word(letter))
}

fn rename(text: &str, old: &str, new: Option<String>) -> String {
    let new: &str = new.as_deref().unwrap_or(old);
    let piece = |piece: &str| -> String {
        let word: &str = piece.trim_end_matches(|letter: char| !is_of_word(letter));
        // The mark of a part ends in a digit.
        if word.trim_start_matches(|letter: char| letter.is_ascii_digit()) == old {
            piece.replacen(old, new, 1)
        } else {
            piece.to_owned()
        }
    };
    text.split_inclusive(|letter: char| !is_of_word(letter))
        .map(piece)
        .collect()
}
