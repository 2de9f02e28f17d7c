//! Rules out the calls that only share a function's name, as `self.items.len()` in `fn len` does.
//!
//! rustc warns at each use of a deprecated function, once it has resolved it. So a scratch copy
//! deprecates the functions in doubt, each with its index as the note. The methods of a trait's
//! `impl` cannot be deprecated, and there the file's type definitions have to do.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::visit::Visit;
use tailwise_syntax::analysis::shapes;

use super::Site;
use crate::inspect::attribute;
use crate::inspect::scratch::{Compiled, Scratch};
use crate::inspect::source::edits::{Edits, bytes};
use crate::inspect::source::{Function, Scope, ScopeKind, Source};

const NOTE: &str = "tailwise function ";

pub(super) fn rule_out(
    source: &Source,
    scratch: &Scratch,
    in_doubt: &[usize],
    sites: &mut [Vec<Site>],
) -> Result<()> {
    let resolved: Option<HashMap<usize, usize>> = ask_rustc(source, scratch, in_doubt)?;
    let types: Types = Types::of(&source.syntax);
    for &caller in in_doubt {
        for site in sites[caller].iter_mut().filter(|site| !site.is_certain) {
            if let Some(&callee) = resolved
                .as_ref()
                .and_then(|all| all.get(&site.name_bytes().end))
            {
                (site.callees, site.is_certain) = (vec![callee], true);
                continue;
            }
            site.callees
                .retain(|&callee| match &source.scope_of(callee).kind {
                    _ if !in_doubt.contains(&callee) => true,
                    ScopeKind::TraitImpl { .. } => types.may_reach(source, caller, callee),
                    kind => {
                        resolved.is_none()
                            && (kind.is_free() || types.may_reach(source, caller, callee))
                    }
                });
        }
    }
    Ok(())
}

/// The function that the name which ends at each offset means, unless the file does not compile.
fn ask_rustc(
    source: &Source,
    scratch: &Scratch,
    in_doubt: &[usize],
) -> Result<Option<HashMap<usize, usize>>> {
    let mut edits: Edits<'_> = source.edits();
    attribute::remove(source, 0..source.functions.len(), &mut edits);
    // For each copy, by the offset at which it is inserted: what to add to an offset within it.
    let mut copies: HashMap<usize, isize> = HashMap::new();
    for &index in in_doubt {
        if matches!(source.scope_of(index).kind, ScopeKind::TraitImpl { .. }) {
            continue;
        }
        let function: &Function = &source.functions[index];
        edits.insert(
            function.bytes.start,
            format!("#[deprecated(note = \"{NOTE}{index}\")] "),
        );
        // rustc is silent within the deprecated function itself, so its body is read in a copy.
        let name: Range<usize> = bytes(&function.item.sig.ident);
        let cfgs: String = shapes::cfgs(&function.item.attrs)
            .map(shapes::text)
            .collect();
        let qualifiers: &str = &source.text[bytes(&function.item.sig).start..name.start];
        let head: String = format!(" {cfgs} {qualifiers} __copy_{index}");
        let last: usize = function.bytes.end - 1;
        copies.insert(last, name.end.cast_signed() - 1 - head.len().cast_signed());
        edits.replace(
            last..last + 1,
            format!("}}{head}{}", &source.text[name.end..function.bytes.end]),
        );
    }
    let compiled: Compiled = scratch.check(&edits.apply())?;
    let uses = compiled.warnings.iter().filter_map(|warning| {
        let callee: usize = warning.message.split_once(NOTE)?.1.parse().ok()?;
        let (at, within): (usize, usize) = edits.origin(scratch.bytes_of(warning)?.end - 1);
        let last: usize = copies
            .get(&at)
            .map_or(at, |&shift| within.wrapping_add_signed(shift));
        Some((last.wrapping_add(1), callee))
    });
    Ok(compiled.errors.is_empty().then(|| uses.collect()))
}

/// The words in the definition of each type of the file.
#[derive(Default)]
struct Types(HashMap<String, Vec<String>>);

impl Types {
    fn of(file: &syn::File) -> Self {
        let mut types: Self = Self::default();
        types.visit_file(file);
        types
    }

    /// Whether what `caller` is given can hold a value that has the method `callee`.
    fn may_reach(&self, source: &Source, caller: usize, callee: usize) -> bool {
        let (own, wanted): (&Scope, &Scope) = (source.scope_of(caller), source.scope_of(callee));
        let (trait_name, is_generic): (Option<&String>, bool) = match &wanted.kind {
            ScopeKind::TraitImpl { name, is_generic } => (Some(name), *is_generic),
            _ => (None, false),
        };
        let is_from_elsewhere =
            |name: &str| name.starts_with(char::is_uppercase) && name != "String";
        let mut pending: Vec<String> = match self.0.get(&own.name) {
            Some(fields) => fields.clone(),
            None if own.kind == ScopeKind::Trait => vec![own.name.clone()],
            None if own.name == wanted.name => return !is_generic && is_from_elsewhere(&own.name),
            None => Vec::new(),
        };
        let parameters: Vec<String> = words(&source.functions[caller].item.sig.inputs);
        pending.extend(parameters.into_iter().filter(|word| *word != own.name));
        let mut seen: HashSet<String> = HashSet::new();
        while let Some(word) = pending.pop() {
            if word == wanted.name || Some(&word) == trait_name {
                return true;
            }
            if seen.insert(word.clone()) {
                pending.extend(self.0.get(&word).into_iter().flatten().cloned());
            }
        }
        false
    }

    fn add<'a>(&mut self, name: &syn::Ident, fields: impl IntoIterator<Item = &'a syn::Field>) {
        let own = |word: String| {
            if word == "Self" {
                name.to_string()
            } else {
                word
            }
        };
        let words = fields.into_iter().flat_map(|field| words(&field.ty));
        self.0.insert(name.to_string(), words.map(own).collect());
    }
}

impl Visit<'_> for Types {
    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.add(&item.ident, &item.fields);
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        self.add(
            &item.ident,
            item.variants.iter().flat_map(|variant| &variant.fields),
        );
    }

    fn visit_item_type(&mut self, item: &syn::ItemType) {
        self.0.insert(item.ident.to_string(), words(&item.ty));
    }
}

fn words(syntax: impl ToTokens) -> Vec<String> {
    let words = shapes::leaves(syntax).filter(|token| matches!(token, TokenTree::Ident(_)));
    words.map(|word| word.to_string()).collect()
}
