//! The calls through arrays of functions, as in `OPS[index](…)`.

use std::collections::HashMap;

use quote::ToTokens;
use syn::parse_quote;
use tailwise_program::edits::bytes;
use tailwise_program::source::Kind;
use tailwise_syntax::Target;
use tailwise_syntax::analysis::{Analysis, Call, CallForm, Member};

use super::Site;
use crate::parsed::Source;

/// For each function that makes such calls, its analysis and their sites.
pub(super) fn of(source: &Source) -> HashMap<usize, (Member, Vec<Site>)> {
    let items: &[syn::Item] = &source.syntax.items;
    let blocks = (source.items.items())
        .filter(|(_, item)| matches!(item.kind, Kind::Module | Kind::Impl) && !item.is_in_macro)
        .filter_map(|(_, item)| syn::parse2::<Target>(item.to_token_stream()).ok());
    let by_name: HashMap<usize, usize> = (source.functions.iter().enumerate())
        .map(|(index, function)| (bytes(&function.item.sig.ident).start, index))
        .collect();
    let mut found: HashMap<usize, (Member, Vec<Site>)> = HashMap::new();
    for target in blocks.chain([parse_quote!(mod file { #(#items)* })]) {
        let analysis: Analysis = Analysis::with_tables(&target);
        let function = |member: &Member| by_name.get(&bytes(member.name()).start).copied();
        // The analysis takes a table for a member that calls each of its entries.
        let site = |call: &Call| Site {
            call: call.clone(),
            callees: (analysis.members[call.callee].calls.iter())
                .filter_map(|entry| function(&analysis.members[entry.callee]))
                .collect(),
            is_certain: true,
        };
        let sites = |member: &Member| -> Vec<Site> {
            let through_tables = member.calls.iter().filter(|it| it.form == CallForm::Table);
            through_tables.map(site).collect()
        };
        let all: Vec<Vec<Site>> = analysis.members.iter().map(sites).collect();
        for (member, sites) in analysis.members.into_iter().zip(all) {
            if let Some(index) = function(&member).filter(|_| !sites.is_empty()) {
                found.insert(index, (member, sites));
            }
        }
    }
    found
}
