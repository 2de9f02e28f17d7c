//! The parameters after `n`: how each is declared, what it binds, and what the first call passes.

use fastrand::Rng;

use super::Draw;
use super::body::Kind;
use super::hazards::Danger;
use super::plan::{Generics, Plan};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parameter {
    Integer,
    MutableInteger,
    Integers,
    Dereferenced,
    Text,
    Borrowed,
    Held,
    Unread,
    Ignored,
    ByReference,
    HalfBound,
    Struct,
    Optional,
    /// `items`, which a returned borrow points into.
    Slice,
    /// `out: &mut u32`.
    Out,
    /// `own`, a held value that each tail call passes on.
    Carried,
    Generic,
    /// `term`, whose type is the argument of a generic trait.
    Term,
    /// `lent`, which the hazard describes.
    Lent,
}

pub(super) struct Declaration {
    pub pattern: String,
    pub ty: &'static str,
    pub binds: Option<(String, Kind)>,
    pub first_argument: &'static str,
}

impl Parameter {
    pub fn draw(rng: &mut Rng, without_held: bool) -> Self {
        use Parameter::*;
        if without_held || rng.percent(60) {
            rng.one_of(&[
                Integer,
                Integer,
                MutableInteger,
                MutableInteger,
                Integers,
                Dereferenced,
                Text,
            ])
        } else {
            rng.one_of(&[
                Borrowed,
                Borrowed,
                Held,
                Held,
                Held,
                Unread,
                Ignored,
                ByReference,
                HalfBound,
                Struct,
                Optional,
            ])
        }
    }

    pub fn declare(self, position: usize, plan: &Plan) -> Vec<Declaration> {
        let name: &str = ["x", "y", "z"].get(position).unwrap_or(&"");
        let one = |pattern: &str,
                   ty: &'static str,
                   kind: Option<Kind>,
                   first_argument: &'static str| Declaration {
            pattern: pattern.replace('$', name),
            ty,
            binds: kind.map(|kind| {
                (
                    if pattern.contains('$') { name } else { pattern }.to_owned(),
                    kind,
                )
            }),
            first_argument,
        };
        vec![match (self, plan.generics) {
            (Self::Term, _) => one("term", "&Term", None, "&Term(1)"),
            (Self::Lent, _) => {
                let pattern: &str = if plan.danger() == Danger::Large {
                    "mut lent"
                } else {
                    "lent"
                };
                let lent = plan.hazard.and_then(|hazard| hazard.lent).into_iter();
                return lent
                    .map(|lent| one(pattern, lent.ty, None, lent.first))
                    .collect();
            }
            (Self::Integer, _) => one("$", "u32", Some(Kind::Integer), "5"),
            (Self::MutableInteger, _) => one("mut $", "u32", Some(Kind::MutableInteger), "6"),
            (Self::Integers, _) => one("(_, $)", "(u8, u32)", Some(Kind::Integer), "(1, 2)"),
            (Self::Dereferenced, _) => one("&$", "&u32", Some(Kind::Integer), "&7"),
            (Self::Text, _) => one("mut $", "String", Some(Kind::Text), "String::new()"),
            (Self::Borrowed, _) => one("$", "&Held", Some(Kind::Reference), "&hold(90)"),
            (Self::Held, _) => one("$", "Held", Some(Kind::Movable), "hold(91)"),
            (Self::Unread, _) => one("_$", "Held", None, "hold(92)"),
            (Self::Ignored, _) => one("_", "Held", None, "hold(93)"),
            (Self::ByReference, _) => one("ref $", "Held", Some(Kind::Reference), "hold(94)"),
            (Self::HalfBound, _) => one(
                "(_, $)",
                "(Held, Held)",
                Some(Kind::Movable),
                "(hold(95), hold(96))",
            ),
            (Self::Struct, _) => one(
                "Pair { left: $, .. }",
                "Pair",
                Some(Kind::Movable),
                "pair(97)",
            ),
            (Self::Optional, _) => one("$", "Option<Held>", Some(Kind::Optional), "Some(hold(98))"),
            (Self::Slice, _) => one(
                "items",
                "&'a [u32]",
                Some(Kind::Slice),
                "&[3, 1, 4, 1, 5, 9]",
            ),
            (Self::Out, _) => one("out", "&mut u32", Some(Kind::Out), "&mut out"),
            (Self::Carried, _) => one("own", "Held", Some(Kind::Carried), "hold(99)"),
            (Self::Generic, Generics::None | Generics::Constant) => return Vec::new(),
            (Self::Generic, Generics::Borrowed) => one("t", "&T", Some(Kind::Generic), "&hold(89)"),
            (Self::Generic, Generics::Owned) => {
                one("t", "Option<T>", Some(Kind::GenericOwner), "Some(hold(88))")
            }
            (Self::Generic, Generics::ImplTrait) => {
                one("t", "impl Value + Copy", Some(Kind::Generic), "3u8")
            }
            (Self::Generic, Generics::Two) => {
                return vec![
                    one("t", "A", Some(Kind::Generic), "1u8"),
                    one("u", "B", Some(Kind::Generic), "2u16"),
                ];
            }
        }]
    }
}
