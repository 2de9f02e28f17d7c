//! The parameters after `n`: how each is declared, what it binds, and what the first call passes.

use fastrand::Rng;

use super::Draw;
use super::body::Kind;
use super::plan::Generics;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parameter {
    Integer,
    MutableInteger,
    Integers,
    Dereferenced,
    Text,
    Borrowed,
    Guard,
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
    /// `own`, a guard that each tail call passes on.
    Carried,
    Generic,
}

pub(super) struct Declaration {
    pub pattern: String,
    pub ty: &'static str,
    pub binds: Option<(String, Kind)>,
    pub first_argument: &'static str,
}

impl Parameter {
    pub fn draw(rng: &mut Rng, without_guards: bool) -> Self {
        use Parameter::*;
        if without_guards || rng.percent(60) {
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
                Guard,
                Guard,
                Guard,
                Unread,
                Ignored,
                ByReference,
                HalfBound,
                Struct,
                Optional,
            ])
        }
    }

    pub fn declare(self, position: usize, generics: Generics) -> Vec<Declaration> {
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
        vec![match (self, generics) {
            (Self::Integer, _) => one("$", "u32", Some(Kind::Integer), "5"),
            (Self::MutableInteger, _) => one("mut $", "u32", Some(Kind::MutableInteger), "6"),
            (Self::Integers, _) => one("(_, $)", "(u8, u32)", Some(Kind::Integer), "(1, 2)"),
            (Self::Dereferenced, _) => one("&$", "&u32", Some(Kind::Integer), "&7"),
            (Self::Text, _) => one("mut $", "String", Some(Kind::Text), "String::new()"),
            (Self::Borrowed, _) => one("$", "&Guard", Some(Kind::Reference), "&guard(90)"),
            (Self::Guard, _) => one("$", "Guard", Some(Kind::Movable), "guard(91)"),
            (Self::Unread, _) => one("_$", "Guard", None, "guard(92)"),
            (Self::Ignored, _) => one("_", "Guard", None, "guard(93)"),
            (Self::ByReference, _) => one("ref $", "Guard", Some(Kind::Reference), "guard(94)"),
            (Self::HalfBound, _) => one(
                "(_, $)",
                "(Guard, Guard)",
                Some(Kind::Movable),
                "(guard(95), guard(96))",
            ),
            (Self::Struct, _) => one(
                "Pair { left: $, .. }",
                "Pair",
                Some(Kind::Movable),
                "pair(97)",
            ),
            (Self::Optional, _) => one(
                "$",
                "Option<Guard>",
                Some(Kind::Optional),
                "Some(guard(98))",
            ),
            (Self::Slice, _) => one(
                "items",
                "&'a [u32]",
                Some(Kind::Slice),
                "&[3, 1, 4, 1, 5, 9]",
            ),
            (Self::Out, _) => one("out", "&mut u32", Some(Kind::Out), "&mut out"),
            (Self::Carried, _) => one("own", "Guard", Some(Kind::Carried), "guard(99)"),
            (Self::Generic, Generics::None | Generics::Constant) => return Vec::new(),
            (Self::Generic, Generics::Borrowed) => {
                one("t", "&T", Some(Kind::Generic), "&guard(89)")
            }
            (Self::Generic, Generics::Owned) => one(
                "t",
                "Option<T>",
                Some(Kind::GenericOwner),
                "Some(guard(88))",
            ),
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
