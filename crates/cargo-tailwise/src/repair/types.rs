//! Whom a `deep::` derive on a type can break, by what its declaration lets others write.

use rustc_hash::FxHashSet;
use syn::{Data, DeriveInput, GenericParam, Visibility};
use tailwise_analysis::Analysis;
use tailwise_program::source::{Item, ItemId, Kind, Mentions, Sources, Via};

use super::fields::fits_pattern;

const HOLDING: &[Via] = &[Via::Alias, Via::Field];

pub(super) fn parsed(sources: &Sources, item: ItemId) -> Option<DeriveInput> {
    syn::parse_str(sources.text(item)).ok()
}

/// Whether a constant has the type, or one that holds it.
pub(super) fn has_constant(sources: &Sources, item: ItemId, mentions: &Mentions) -> bool {
    let holders: FxHashSet<&str> = mentions.leading_to(&sources[item].name, HOLDING);
    holders
        .into_iter()
        .any(|name| mentions.is_in_constant(name))
}

/// Whether code in another crate could stop compiling once this type of a library has the derive.
pub(super) fn can_break(
    analysis: &Analysis,
    item: ItemId,
    of_trait: &str,
    mentions: &Mentions,
) -> bool {
    let sources: &Sources = &analysis.sources;
    // An associated type has no visibility of its own.
    let is_public = |(_, it): (ItemId, &Item)| match it.kind {
        Kind::Type => it.is_public,
        Kind::Alias => it.is_public || it.parent.is_some_and(|it| sources[it].kind == Kind::Impl),
        _ => false,
    };
    let holders: FxHashSet<&str> = mentions.leading_to(&sources[item].name, HOLDING);
    if !holders
        .iter()
        .flat_map(|it| sources.named(it))
        .any(is_public)
    {
        return false;
    }
    let Some(input) = parsed(sources, item) else {
        return true;
    };
    let is_open = |field: &syn::Field| matches!(field.vis, Visibility::Public(_));
    let (has_open_field, has_only_open_fields): (bool, bool) = match &input.data {
        _ if !sources[item].is_public => (false, false),
        Data::Struct(data) => (
            data.fields.iter().any(is_open),
            data.fields.iter().all(is_open),
        ),
        Data::Enum(_) | Data::Union(_) => (true, true),
    };
    let has_constant: bool = has_constant(sources, item, mentions);
    match of_trait {
        // With a `Drop`, no field can be moved out, what the type borrows must outlive it, and a
        // constant of it can no longer be borrowed for `'static`.
        "Drop" => has_open_field || can_borrow(&input) || has_constant,
        "PartialEq" => fits_pattern(analysis, item) && (has_only_open_fields || has_constant),
        _ => false,
    }
}

pub(super) fn can_borrow(input: &DeriveInput) -> bool {
    let is_static = |bound: &syn::TypeParamBound| matches!(bound, syn::TypeParamBound::Lifetime(it) if it.ident == "static");
    (input.generics.params.iter()).any(|parameter| match parameter {
        GenericParam::Type(parameter) => !parameter.bounds.iter().any(is_static),
        GenericParam::Const(_) => false,
        _ => true,
    })
}

pub(super) fn has_type_parameters(sources: &Sources, item: ItemId) -> bool {
    parsed(sources, item).is_none_or(|it| it.generics.type_params().next().is_some())
}

pub(super) fn has_lifetimes(sources: &Sources, item: ItemId) -> bool {
    parsed(sources, item).is_none_or(|it| it.generics.lifetimes().next().is_some())
}
