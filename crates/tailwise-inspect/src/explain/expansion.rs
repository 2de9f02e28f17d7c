//! `--expand`: the lowered function, for reading.

use proc_macro2::TokenStream;

use super::readable;
use crate::inspect::attribute::{Attribute, Placement};
use crate::inspect::fitting::{self, Fitting};
use crate::inspect::recursion::Group;
use crate::parsed::Source;

pub(super) fn of(source: &Source, group: &Group, fitting: &Fitting<'_>) -> String {
    let written = group
        .written(source)
        .map(|it| (it.attribute, it.options, it.placement));
    let suggested = || {
        fitting
            .cheapest(group)
            .map(|(it, placement)| (it, it.options(), placement))
    };
    let Some((attribute, options, placement)): Option<(Attribute, TokenStream, Placement)> =
        written.or_else(suggested)
    else {
        return "// No attribute fits, so there is nothing to expand.\n".to_owned();
    };
    let written: String = placement.items(source, group).concat();
    let expansion: syn::Result<TokenStream> =
        fitting::lower(source, group, attribute, options, placement);
    match expansion.and_then(|expansion| readable::print(expansion, &written)) {
        Ok(code) => match attribute.condition() {
            Some(condition) => format!("// With {attribute}, {condition}:\n{code}"),
            None => format!("// With {attribute}:\n{code}"),
        },
        Err(error) => format!("// {attribute} has no expansion here: {error}\n"),
    }
}
