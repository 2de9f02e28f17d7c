//! Where a function's other attributes go, once it is an entry and a step.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{AttrStyle, Attribute, ItemFn, Meta, parse_quote};

use crate::analysis::shapes::ends_with;
use crate::attributes::{LINT_LEVELS, allow_expected, applied, is_one_of};
use crate::options::Options;
use crate::{Lowering, Target};

/// Attributes that concern the body, or whether there is one, as lint levels do too.
const FOR_THE_BODY: [&str; 3] = ["cfg", "instruction_set", "target_feature"];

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

fn is_for_the_body(meta: &Meta) -> bool {
    is_one_of(meta, &FOR_THE_BODY) || is_one_of(meta, &LINT_LEVELS)
}

fn all(attributes: &[Attribute]) -> impl Iterator<Item = Meta> {
    attributes.iter().flat_map(applied).map(|(_, meta)| meta)
}

pub(super) fn find(attributes: &[Attribute], name: &str) -> Option<Meta> {
    all(attributes).find(|meta| meta.path().is_ident(name))
}

/// The first attribute that may be a macro, which has to see the real body.
pub(super) fn first_macro(attributes: &[Attribute]) -> Option<Meta> {
    // `#[grow]` goes below this attribute by itself, and is for the entry.
    let is_for_the_entry =
        |meta: &Meta| is_one_of(meta, &FOR_THE_ENTRY) || ends_with(meta.path(), &["grow"]);
    all(attributes).find(|meta| !is_for_the_body(meta) && !is_for_the_entry(meta))
}

/// The function with `#[cps]` below its other attribute macros, if it has any. So one such as
/// `tracing::instrument` acts at each level, as it does in the plain function.
pub(super) fn move_last(options: &Options, target: &Target) -> Option<TokenStream> {
    let Target::Function(function) = target else {
        return None;
    };
    first_macro(&function.attrs)?;
    let mut function: ItemFn = function.clone();
    function.attrs.push(options.attribute(Lowering::Cps));
    Some(quote!(#function))
}

pub(super) fn for_step(attributes: &[Attribute]) -> Vec<Attribute> {
    let parts = attributes.iter().flat_map(applied);
    parts
        .filter(|(_, meta)| is_for_the_body(meta))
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

/// The attribute, for one of the two functions.
fn lenient((conditions, mut meta): (Vec<TokenStream>, Meta)) -> Attribute {
    allow_expected(&mut meta);
    if conditions.is_empty() {
        parse_quote!(#[#meta])
    } else {
        parse_quote!(#[cfg_attr(all(#(#conditions),*), #meta)])
    }
}
