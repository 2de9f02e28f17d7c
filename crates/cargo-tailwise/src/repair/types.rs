//! What a `deep::` derive would do to a type: whether it is refused, and whom it can break.

use std::collections::HashSet;

use proc_macro2::{Delimiter, TokenTree};
use quote::ToTokens;
use syn::{Data, DeriveInput, Fields, GenericParam, Visibility};

use crate::read::types::Type;
use crate::source::{FileId, ItemId, Kind, Sources, identifiers};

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
    let Ok(input) = syn::parse_str::<DeriveInput>(sources.text(item)) else {
        return false;
    };
    let variants: Vec<&Fields> = match &input.data {
        Data::Struct(data) => vec![&data.fields],
        Data::Enum(data) => data.variants.iter().map(|it| &it.fields).collect(),
        Data::Union(_) => return false,
    };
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

/// Whether code in another crate could stop compiling once this public type has the derive.
///
/// `constants` are the [`words_in_constants`].
pub(super) fn can_break(
    sources: &Sources,
    item: ItemId,
    of_trait: &str,
    constants: &HashSet<String>,
) -> bool {
    let Ok(input) = syn::parse_str::<DeriveInput>(sources.text(item)) else {
        return true;
    };
    let has_constant: bool = constants.contains(&sources[item].name);
    let is_private = |field: &syn::Field| !matches!(field.vis, Visibility::Public(_));
    match (of_trait, &input.data) {
        // With a `Drop`, no field can be moved out, what the type borrows must outlive it, and a
        // constant of it can no longer be borrowed for `'static`.
        ("Drop", Data::Struct(data)) => {
            has_constant || can_borrow(&input) || !data.fields.iter().all(is_private)
        }
        ("PartialEq", Data::Struct(data)) => {
            fits_pattern(&data.fields) && (has_constant || !data.fields.iter().any(is_private))
        }
        ("PartialEq", Data::Enum(data)) => data.variants.iter().any(|it| fits_pattern(&it.fields)),
        _ => true,
    }
}

fn can_borrow(input: &DeriveInput) -> bool {
    let is_static = |bound: &syn::TypeParamBound| matches!(bound, syn::TypeParamBound::Lifetime(it) if it.ident == "static");
    (input.generics.params.iter()).any(|parameter| match parameter {
        GenericParam::Type(parameter) => !parameter.bounds.iter().any(is_static),
        GenericParam::Const(_) => false,
        _ => true,
    })
}

fn fits_pattern(fields: &Fields) -> bool {
    !fields.iter().any(|field| match &field.ty {
        syn::Type::Path(written) => (written.path.segments.last())
            .is_some_and(|last| NEVER_IN_PATTERNS.iter().any(|name| last.ident == name)),
        _ => false,
    })
}

/// Every word in a `const` or a `const fn`, and the type of each `impl` that has one. A type that is
/// not among them has no constant, unless another crate can write one field by field.
pub(super) fn words_in_constants(sources: &Sources) -> HashSet<String> {
    let mut words: HashSet<String> = HashSet::new();
    let files: HashSet<FileId> = sources.items().map(|(_, item)| item.file).collect();
    for file in files {
        let mut pending: Vec<proc_macro2::TokenStream> =
            vec![sources[file].text.parse().unwrap_or_default()];
        while let Some(stream) = pending.pop() {
            let tokens: Vec<TokenTree> = stream.into_iter().collect();
            for (index, token) in tokens.iter().enumerate() {
                match token {
                    TokenTree::Group(group) => pending.push(group.stream()),
                    // After a star or in a list of parameters, the word starts no item.
                    TokenTree::Ident(word) if word == "const" && starts_item(&tokens[..index]) => {
                        let rest: &[TokenTree] = &tokens[index..];
                        let end: usize = rest.iter().position(ends_item).unwrap_or(rest.len() - 1);
                        let inside = rest[..=end].iter().flat_map(identifiers);
                        words.extend(inside.map(|word| word.to_string()));
                    }
                    _ => {}
                }
            }
        }
    }
    for (id, item) in sources.items() {
        let has_constant = || identifiers(item.body()).any(|word| word == "const");
        match &item.header {
            Some((_, owner)) if has_constant() => drop(words.insert(owner.name().to_owned())),
            // A constant may go by an alias.
            None if item.kind == Kind::Alias && words.contains(&sources[id].name) => {
                for (meant, _) in item.field_types() {
                    words.extend(meant.flatten().iter().map(|part| part.name().to_owned()));
                }
            }
            _ => {}
        }
    }
    words
}

fn starts_item(before: &[TokenTree]) -> bool {
    !matches!(before.last(), Some(TokenTree::Punct(mark)) if "*<,".contains(mark.as_char()))
}

fn ends_item(token: &TokenTree) -> bool {
    match token {
        TokenTree::Punct(mark) => mark.as_char() == ';',
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    }
}
