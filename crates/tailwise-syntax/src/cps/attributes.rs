//! Where a function's other attributes go, once it is an entry and a step.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{AttrStyle, Attribute, ItemFn, Meta, Path, parse_quote};

use crate::attributes::applied;
use crate::options::{Limit, Options};

/// Attributes that concern the body, or whether there is one.
const FOR_THE_BODY: [&str; 8] = [
    "allow",
    "cfg",
    "deny",
    "expect",
    "forbid",
    "instruction_set",
    "target_feature",
    "warn",
];

/// Attributes that concern callers or the linker, and the tools whose attributes do nothing here.
const FOR_THE_ENTRY: [&str; 16] = [
    "clippy",
    "cold",
    "coverage",
    "deprecated",
    "diagnostic",
    "export_name",
    "inline",
    "link_section",
    "must_use",
    "no_mangle",
    "optimize",
    "panic_handler",
    "rust_analyzer",
    "rustfmt",
    "track_caller",
    "unsafe",
];

fn is_one_of(meta: &Meta, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| meta.path().segments[0].ident == name)
}

fn all(attributes: &[Attribute]) -> impl Iterator<Item = Meta> {
    attributes.iter().flat_map(applied).map(|(_, meta)| meta)
}

pub(super) fn find(attributes: &[Attribute], name: &str) -> Option<Meta> {
    all(attributes).find(|meta| meta.path().is_ident(name))
}

/// The first attribute that may be a macro, which has to see the real body.
pub(super) fn first_macro(attributes: &[Attribute]) -> Option<Meta> {
    all(attributes).find(|meta| !is_one_of(meta, &FOR_THE_BODY) && !is_one_of(meta, &FOR_THE_ENTRY))
}

/// The function with `#[cps]` below its other attribute macros, if it has any. So one such as
/// `tracing::instrument` acts at each level, as it does in the plain function.
pub(super) fn move_last(options: &Options, function: &ItemFn) -> Option<TokenStream> {
    first_macro(&function.attrs)?;
    let runtime: &Path = &options.runtime;
    let limit: Option<TokenStream> = (options.limit.as_ref())
        .map(|Limit { calls, error }| quote!(limit = #calls, error = #error));
    let mut function: ItemFn = function.clone();
    function
        .attrs
        .push(parse_quote!(#[#runtime::cps(crate = #runtime, #limit)]));
    Some(quote!(#function))
}

pub(super) fn for_step(attributes: &[Attribute]) -> Vec<Attribute> {
    let parts = attributes.iter().flat_map(applied);
    parts
        .filter(|(_, meta)| is_one_of(meta, &FOR_THE_BODY))
        .map(lenient)
        .collect()
}

pub(super) fn for_entry(attributes: &[Attribute]) -> Vec<Attribute> {
    let keep = |attribute: &Attribute| -> Vec<Attribute> {
        if find(std::slice::from_ref(attribute), "expect").is_some() {
            return applied(attribute).into_iter().map(lenient).collect();
        }
        vec![Attribute {
            style: AttrStyle::Outer,
            ..attribute.clone()
        }]
    };
    attributes.iter().flat_map(keep).collect()
}

/// The attribute, with `allow` for `expect`: the lint arises in only one of the two functions.
fn lenient((conditions, mut meta): (Vec<TokenStream>, Meta)) -> Attribute {
    if let Meta::List(list) = &mut meta
        && list.path.is_ident("expect")
    {
        list.path = parse_quote!(allow);
    }
    if conditions.is_empty() {
        parse_quote!(#[#meta])
    } else {
        parse_quote!(#[cfg_attr(all(#(#conditions),*), #meta)])
    }
}
