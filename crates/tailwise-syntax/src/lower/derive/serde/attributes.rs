//! Reads `#[serde(…)]`. What does not parse is left for serde to report.

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Lit, LitStr, Meta, Token};

use super::Direction;
use crate::analysis::shapes::bare;

/// The settings of a type, a variant or a field.
#[derive(Default)]
pub(super) struct Settings(Vec<Meta>);

impl Settings {
    pub fn of(attributes: &[Attribute]) -> Self {
        let own = attributes.iter().filter(|it| it.path().is_ident("serde"));
        Self(own.flat_map(|it| list(&it.meta)).flatten().collect())
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Meta> {
        self.0.iter().filter(move |meta| meta.path().is_ident(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// Whether `name` stands alone, with no value.
    pub fn has_bare(&self, name: &str) -> bool {
        self.named(name).any(|meta| matches!(meta, Meta::Path(_)))
    }

    /// The string in `name = "…"`.
    pub fn text(&self, name: &str) -> Option<LitStr> {
        self.named(name).find_map(text).cloned()
    }

    /// The string in `name = "…"`, or in `name(serialize = "…")` for that direction.
    pub fn directed(&self, name: &str, direction: Direction) -> Option<LitStr> {
        let nested = || Self(self.named(name).flat_map(list).flatten().collect());
        self.text(name).or_else(|| nested().text(direction.word()))
    }

    pub fn skips(&self, direction: Direction) -> bool {
        self.has("skip")
            || self.has(match direction {
                Direction::Serialize => "skip_serializing",
                Direction::Deserialize => "skip_deserializing",
            })
    }

    /// Whether serde leaves the bounds of this field or variant to the user.
    pub fn is_custom(&self, direction: Direction) -> bool {
        self.skips(direction)
            || self.has("with")
            || self.has(&format!("{}_with", direction.word()))
            || self.directed("bound", direction).is_some()
    }
}

/// The settings between the parentheses of `meta`.
pub(super) fn list(meta: &Meta) -> Option<Punctuated<Meta, Token![,]>> {
    (meta
        .require_list()
        .ok()?
        .parse_args_with(Punctuated::parse_terminated))
    .ok()
}

pub(super) fn text(meta: &Meta) -> Option<&LitStr> {
    match bare(&meta.require_name_value().ok()?.value) {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text),
        _ => None,
    }
}
