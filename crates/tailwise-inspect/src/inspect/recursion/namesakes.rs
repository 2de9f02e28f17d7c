//! Rules out the calls that only share a function's name, as `self.items.len()` in `fn len` does.
//!
//! rustc warns at each use of a deprecated function, once it has resolved it. So a scratch copy
//! deprecates the functions in doubt, each with its index as the note. The methods of a trait's
//! `impl` cannot be deprecated, and there the crate's type definitions have to do.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use quote::ToTokens;
use tailwise_program::edits::{Edited, Edits, bytes};
use tailwise_program::source::{Item, Kind, Sources, identifiers};
use tailwise_syntax::analysis::shapes;

use super::{Located, Site};
use crate::inspect::attribute;
use crate::parsed::{Function, Source};
use crate::scratch::{Scratch, compile::Compiled};

const NOTE: &str = "tailwise function ";

pub(super) fn rule_out(
    source: &Source,
    scratch: &Scratch,
    in_doubt: &[usize],
    sites: &mut [Vec<Site>],
) -> Result<()> {
    let resolved: Option<HashMap<usize, usize>> = ask_rustc(source, scratch, in_doubt)?;
    let types: Sources = Sources::of_texts(scratch.modules().chain([source.text.clone()]));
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
                .retain(|&callee| match source.implemented_by(callee) {
                    _ if !in_doubt.contains(&callee) => true,
                    None if resolved.is_some() => false,
                    _ => source.is_free(callee) || may_hold(&types, source, caller, callee),
                });
        }
    }
    Ok(())
}

/// Whether what `caller` is given can hold a value that has the method `callee`, by the words in
/// the definitions of `types`.
fn may_hold(types: &Sources, source: &Source, caller: usize, callee: usize) -> bool {
    fn words(syntax: impl ToTokens) -> impl Iterator<Item = String> {
        identifiers(syntax).map(|word| word.to_string())
    }
    let parts = |name: &str| -> Vec<String> {
        let definitions = (types.named(name).map(|(_, item)| item))
            .filter(|item| matches!(item.kind, Kind::Type | Kind::Alias));
        // The first mention of the name is its definition.
        (definitions.flat_map(|item| words(item).skip_while(|word| word != name).skip(1)))
            .map(|word| {
                if word == "Self" {
                    name.to_owned()
                } else {
                    word
                }
            })
            .collect()
    };
    let wanted: [Option<&str>; 2] = [
        source.block_of(callee).map(Item::own_name),
        source.implemented_by(callee),
    ];
    let mut pending: Vec<String> = words(&source.functions[caller].item.sig.inputs).collect();
    if let Some(block) = source.block_of(caller) {
        pending.retain(|word| word != block.own_name());
        pending.extend((block.kind == Kind::Trait).then(|| block.name.clone()));
        pending.extend(parts(block.own_name()));
    }
    let mut seen: HashSet<String> = HashSet::new();
    while let Some(word) = pending.pop() {
        if wanted.contains(&Some(&word)) {
            return true;
        }
        if seen.insert(word.clone()) {
            pending.extend(parts(&word));
        }
    }
    false
}

/// The function that the name which ends at each offset means, unless the file does not compile.
fn ask_rustc(
    source: &Source,
    scratch: &Scratch,
    in_doubt: &[usize],
) -> Result<Option<HashMap<usize, usize>>> {
    let mut edits: Edits<'_> = attribute::plain(source);
    // For each copy, by the offset at which it is inserted: what to add to an offset within it.
    let mut copies: HashMap<usize, isize> = HashMap::new();
    for &index in in_doubt {
        if source.implemented_by(index).is_some() {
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
    let copy: Edited = edits.finish();
    let compiled: Compiled = scratch.check(&copy.text)?;
    let uses = compiled.warnings.iter().filter_map(|warning| {
        let callee: usize = warning.message.split_once(NOTE)?.1.parse().ok()?;
        let (at, within): (usize, usize) = copy.origin(scratch.bytes_of(warning)?.end - 1);
        let last: usize = copies
            .get(&at)
            .map_or(at, |&shift| within.wrapping_add_signed(shift));
        Some((last.wrapping_add(1), callee))
    });
    Ok(compiled.errors.is_empty().then(|| uses.collect()))
}
