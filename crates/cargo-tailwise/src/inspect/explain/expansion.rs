//! `--expand`: the lowered function, for reading.

use proc_macro2::TokenStream;

use crate::inspect::attribute::{Attribute, Placement};
use crate::inspect::fitting::{self, Fitting};
use crate::inspect::recursion::Group;
use crate::inspect::source::Source;

pub(super) fn of(source: &Source, group: &Group, fitting: &Fitting<'_>) -> String {
    let written =
        super::written_on(source, group).map(|it| (it.attribute, it.options, it.placement));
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
    match fitting::lower(source, group, attribute, options, placement)
        .and_then(syn::parse2::<syn::File>)
    {
        Ok(file) => format!("// With {attribute}:\n{}", prettyplease::unparse(&file)),
        Err(error) => format!("// {attribute} has no expansion here: {error}\n"),
    }
}
