//! What a `deep::` derive would do to a type: whether it is refused, and whom it can break.

use std::collections::HashSet;

use quote::ToTokens;
use syn::{Data, DeriveInput, Fields, GenericParam, Visibility};
use tailwise_program::model::types::Type;
use tailwise_program::source::{Item, ItemId, Kind, Mentions, Sources, Via};

const HOLDING: &[Via] = &[Via::Alias, Via::Field];

/// std's types that own heap memory. None derives `PartialEq`, so no value that holds one directly
/// can stand in a pattern.
const NEVER_IN_PATTERNS: [&str; 12] = [
    "Box",
    "Vec",
    "String",
    "Rc",
    "Arc",
    "VecDeque",
    "LinkedList",
    "HashMap",
    "HashSet",
    "BTreeMap",
    "BTreeSet",
    "RefCell",
];

/// The pointers that are `Unpin` whatever they point at.
const POINTERS: [&str; 4] = ["Box", "Rc", "Arc", "Weak"];

const WRAPPERS: [&str; 6] = ["Box", "Rc", "Arc", "RefCell", "Mutex", "RwLock"];
const MAX_WRAPPERS: usize = 6;

#[rustfmt::skip]
const CAN_BE_EMPTY: [&str; 25] = [
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32",
    "u64", "u128", "usize", "String", "Option", "Vec", "VecDeque", "LinkedList", "HashMap",
    "HashSet", "BTreeMap", "BTreeSet",
];

/// Whether a field holds a `PhantomPinned` in place, also through the workspace's other types.
pub(super) fn is_pinned(sources: &Sources, item: ItemId) -> bool {
    let mut seen: HashSet<ItemId> = [item].into();
    let mut pending: Vec<ItemId> = vec![item];
    while let Some(holder) = pending.pop() {
        for (field, _) in sources[holder].field_types() {
            let mut parts: Vec<&Type> = vec![&field];
            while let Some(part) = parts.pop() {
                if part.name() == "PhantomPinned" {
                    return true;
                }
                pending.extend(sources.resolve(part, holder).filter(|&it| seen.insert(it)));
                let is_path: bool = matches!(part, Type::Path(_));
                if part.is_aggregate() || is_path && !POINTERS.contains(&part.name()) {
                    parts.extend(part.parts());
                }
            }
        }
    }
    false
}

/// Whether the spelling of the fields shows that `deep::Drop` takes the type. The derive goes by
/// their types, so it may take others too.
pub(super) fn surely_takes_drop(sources: &Sources, item: ItemId) -> bool {
    let Some(input) = parsed(sources, item) else {
        return false;
    };
    let variants: Vec<&Fields> = variants(&input);
    // What a field holds inside its pointers and cells.
    let core = |field: &syn::Field| -> Type {
        let mut held: Type = Type::parse(&field.ty.to_token_stream().to_string());
        for _ in 0..MAX_WRAPPERS {
            let alias =
                (sources.resolve(&held, item)).filter(|&it| sources[it].kind == Kind::Alias);
            let inner: Option<Type> = match alias {
                Some(alias) => sources[alias].field_types().pop().map(|(meant, _)| meant),
                None => {
                    (held.arguments().first().cloned()).filter(|_| WRAPPERS.contains(&held.name()))
                }
            };
            held = inner.unwrap_or(held);
        }
        held
    };
    let can_be_empty = |field: &syn::Field| CAN_BE_EMPTY.contains(&core(field).name());
    let is_parameter = |field: &syn::Field| {
        sources[item]
            .parameters
            .iter()
            .any(|it| it == core(field).name())
    };
    let is_link = |field: &syn::Field| {
        let held: Type = core(field);
        let inner: Vec<&Type> = held.flatten();
        inner
            .iter()
            .any(|it| it.name() == "Self" || it.name() == sources[item].name)
            && (sources.resolve(&held, item).is_none_or(|it| it == item))
            && (can_be_empty(field) || inner.len() <= 1 + sources[item].parameters.len())
    };
    let ends_in_links = |fields: &&Fields| {
        let mut rest = fields
            .iter()
            .skip_while(|it| !is_link(it) && (is_parameter(it) || is_plain(&core(it))));
        rest.all(|field| is_link(field) || is_plain(&core(field)))
    };
    // What it borrows must outlive a type with a `Drop`, which code may not have seen to.
    input.generics.lifetimes().next().is_none()
        && (variants.iter().any(|it| it.iter().all(can_be_empty))
            || variants.iter().all(ends_in_links))
}

/// Whether it is a primitive or a string.
fn is_plain(field: &Type) -> bool {
    CAN_BE_EMPTY.contains(&field.name()) && field.arguments().is_empty()
}

pub(super) fn parsed(sources: &Sources, item: ItemId) -> Option<DeriveInput> {
    syn::parse_str(sources.text(item)).ok()
}

/// Whether a constant has the type, or one that holds it.
pub(super) fn has_constant(sources: &Sources, item: ItemId, mentions: &Mentions) -> bool {
    let holders: HashSet<&str> = mentions.leading_to(&sources[item].name, HOLDING);
    holders
        .into_iter()
        .any(|name| mentions.is_in_constant(name))
}

/// Whether code in another crate could stop compiling once this type of a library has the derive.
pub(super) fn can_break(
    sources: &Sources,
    item: ItemId,
    of_trait: &str,
    mentions: &Mentions,
) -> bool {
    // An associated type has no visibility of its own.
    let is_public = |(_, it): (ItemId, &Item)| match it.kind {
        Kind::Type => it.is_public,
        Kind::Alias => it.is_public || it.parent.is_some_and(|it| sources[it].kind == Kind::Impl),
        _ => false,
    };
    let holders: HashSet<&str> = mentions.leading_to(&sources[item].name, HOLDING);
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
        "PartialEq" => fits_pattern(sources, item) && (has_only_open_fields || has_constant),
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

/// Whether a constant of the type could stand in a pattern.
pub(super) fn fits_pattern(sources: &Sources, item: ItemId) -> bool {
    let is_std = |name: &&str| sources.named(name).next().is_none();
    let owns_memory = |field: &syn::Field| match &field.ty {
        syn::Type::Path(written) => (written.path.segments.last()).is_some_and(|last| {
            NEVER_IN_PATTERNS
                .iter()
                .any(|it| last.ident == it && is_std(it))
        }),
        _ => false,
    };
    parsed(sources, item).is_none_or(|input| {
        variants(&input)
            .iter()
            .any(|it| !it.iter().any(owns_memory))
    })
}

fn variants(input: &DeriveInput) -> Vec<&Fields> {
    match &input.data {
        Data::Struct(data) => vec![&data.fields],
        Data::Enum(data) => data.variants.iter().map(|it| &it.fields).collect(),
        Data::Union(_) => Vec::new(),
    }
}
