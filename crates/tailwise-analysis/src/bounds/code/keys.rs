//! The names of a value's parts.

use tailwise_program::cargo::hash;
use tailwise_program::model::layouts::Layouts;
use tailwise_program::model::mir::{Code, Place, Projection};
use tailwise_program::model::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// A field of a struct, a tuple or a closure.
    Field(u32),
    /// A field of the variant whose name has this hash.
    InVariant(u64, u32),
    Discriminant,
    /// That of a slice, a `str` or a `Vec`.
    Length,
    /// No part: it marks a value as one of the type or the closure whose name has this hash.
    Tag(u64),
}

impl Key {
    pub fn new(variant: Option<&str>, index: u32) -> Self {
        variant.map_or(Self::Field(index), |name| {
            Self::InVariant(hash(name), index)
        })
    }

    /// The tag of a closure, or of a type outside std.
    pub fn tag(of_type: &Type) -> Option<Self> {
        match of_type {
            Type::Anonymous(name) => Some(Self::Tag(hash(name))),
            _ if of_type.segments().is_empty() || of_type.is_in_std() => None,
            _ => Some(Self::Tag(hash(of_type.name()))),
        }
    }

    /// The discriminant of a variant, or `None` for a struct, or where the type is not known for sure.
    pub fn discriminant(
        layouts: &Layouts,
        of_type: &Type,
        within: &str,
        variant: &str,
    ) -> Option<u128> {
        if let Some(Outcomes { success, failure }) = Outcomes::of(of_type) {
            return [success, failure]
                .into_iter()
                .find(|it| it.0 == variant)
                .map(|it| it.1);
        }
        let [id] = layouts.meant(of_type, within)[..] else {
            return None;
        };
        let found = layouts[id].variants.iter().find(|it| it.name == variant);
        Some(found.filter(|_| layouts[id].is_enum)?.discriminant)
    }
}

/// The two variants of an `Option`, a `Result` or a `ControlFlow`, each with its discriminant.
#[derive(Clone, Copy)]
pub struct Outcomes {
    pub success: (&'static str, u128),
    pub failure: (&'static str, u128),
}

impl Outcomes {
    pub fn of(of_type: &Type) -> Option<Self> {
        let (success, failure) = match of_type.name() {
            _ if !of_type.is_in_std() => return None,
            "Option" => (("Some", 1), ("None", 0)),
            "Result" => (("Ok", 0), ("Err", 1)),
            "ControlFlow" => (("Continue", 0), ("Break", 1)),
            _ => return None,
        };
        Some(Self { success, failure })
    }

    /// The key of a variant's one field, and its discriminant.
    pub fn variant(self, is_success: bool) -> (Key, u128) {
        let (name, discriminant) = if is_success {
            self.success
        } else {
            self.failure
        };
        (Key::new(Some(name), 0), discriminant)
    }
}

/// One projection of a place, with the type that it is applied to.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Deref(&'a Type),
    Field(&'a Type, Key),
    Element,
}

impl Part<'_> {
    pub fn key(self) -> Option<Key> {
        match self {
            Self::Field(_, key) => Some(key),
            _ => None,
        }
    }
}

/// The projections of a place. The fields inside a `Box` are left out.
pub fn parts<'a>(code: &'a Code, place: &'a Place) -> impl Iterator<Item = Part<'a>> {
    let mut variant: Option<&str> = None;
    (place.projections.iter().zip(code.types_along(place))).filter_map(
        move |(projection, outer)| match projection {
            Projection::Deref => Some(Part::Deref(outer)),
            Projection::Index => Some(Part::Element),
            Projection::Variant(name) => {
                variant = Some(name);
                None
            }
            Projection::Field(..)
                if outer.is_in_std() && matches!(outer.name(), "Box" | "Unique") =>
            {
                None
            }
            Projection::Field(index, _) => {
                Some(Part::Field(outer, Key::new(variant.take(), *index)))
            }
        },
    )
}
