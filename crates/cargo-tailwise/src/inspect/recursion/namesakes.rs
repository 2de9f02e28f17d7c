//! Rules out the calls that only share a function's name, as `self.items.len()` in `fn len` does.
//!
//! rustc warns at each use of a deprecated function, once it has resolved it. So a scratch copy
//! deprecates the functions in doubt, each with its index as the note. The methods of a trait's
//! `impl` cannot be deprecated, and there the crate's type definitions have to do.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use tailwise_syntax::analysis::shapes;

use super::Site;
use super::types::Types;
use crate::edits::{Edits, bytes};
use crate::inspect::attribute;
use crate::inspect::scratch::{Compiled, Scratch};
use crate::inspect::source::{Function, ScopeKind, Source};

const NOTE: &str = "tailwise function ";

pub(super) fn rule_out(
    source: &Source,
    scratch: &Scratch,
    in_doubt: &[usize],
    sites: &mut [Vec<Site>],
) -> Result<()> {
    let resolved: Option<HashMap<usize, usize>> = ask_rustc(source, scratch, in_doubt)?;
    let types: Types = Types::defined_in(scratch.modules().chain([source.text.clone()]));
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
                    ScopeKind::TraitImpl(_) => types.may_reach(source, caller, callee),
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
        if matches!(source.scope_of(index).kind, ScopeKind::TraitImpl(_)) {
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
