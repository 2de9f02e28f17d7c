//! Parses places and operands.

use crate::model::mir::{Operand, Place, Projection};
use crate::model::types::Type;
use crate::read::text::{find_outside, leading_number};

pub(super) fn operand(text: &str) -> Operand {
    let whole = |rest: &str| place(rest).map(|(place, _)| place);
    let parsed: Option<Operand> = match text.split_once(' ') {
        Some(("move", rest)) => whole(rest).map(Operand::Move),
        Some(("copy", rest)) => whole(rest).map(Operand::Copy),
        Some(("const", rest)) => Some(Operand::Constant(rest.to_owned())),
        _ => None,
    };
    parsed.unwrap_or_else(|| Operand::Function(Type::parse(text)))
}

/// The place that `text` starts with, and the rest of the text.
///
/// In `(((*_1) as Not).0: Box<Expr>)[_2]`, all brackets open before the local, and each closes after
/// its own projection.
pub(super) fn place(text: &str) -> Option<(Place, &str)> {
    let inside: &str = text.trim_start_matches(['(', '*']);
    let mut brackets: Vec<&str> = text[..text.len() - inside.len()]
        .split('(')
        .skip(1)
        .collect();
    let mut place: Place = Place {
        local: leading_number(inside.strip_prefix('_')?)? as usize,
        projections: Vec::new(),
    };
    let mut rest: &str = inside[1..].trim_start_matches(|it: char| it.is_ascii_digit());
    loop {
        while let Some(index) = rest.strip_prefix('[') {
            place.projections.push(Projection::Index);
            rest = index.split_once(']')?.1;
        }
        let Some(bracket) = brackets.pop() else {
            return Some((place, rest));
        };
        let close: usize = find_outside(rest, b")")?;
        place
            .projections
            .push(match rest[..close].strip_prefix('.') {
                _ if bracket == "*" => Projection::Deref,
                Some(field) => Projection::Field(
                    leading_number(field)?,
                    Type::parse(field.split_once(": ")?.1),
                ),
                None => Projection::Variant(rest[..close].strip_prefix(" as ")?.to_owned()),
            });
        rest = &rest[close + 1..];
    }
}
