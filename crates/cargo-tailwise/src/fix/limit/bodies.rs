//! Moves a function's body to a new function, with no line of it changed. The new code goes after its `{`:
//!
//! ```text
//! pub fn parse(text: &str) -> Tree {
//!     parse_nested(text, 0)                               new
//! }                                                       new
//!
//! fn parse_nested(text: &str, depth: usize) -> Tree {     new
//! ```

use quote::ToTokens;
use tailwise_program::source::{Item, ItemId, Kind, Signature};

use super::edit::{Carried, Change, Counts, Edit, Passed};
use super::layout::{Layout, inside};
use super::names::{Names, UNCOUNTED, WITH_PARAMETER};
use super::support::{Support, counted_call};
use super::writing::Writer;
use crate::fix::edit::separator;

/// A body that moves takes these with it.
const BODY_ATTRIBUTES: [&str; 5] = ["cfg", "allow", "track_caller", "rustfmt", "must_use"];
/// clippy objects to more.
const MAX_PARAMETERS: usize = 7;

impl Writer<'_> {
    /// Gives a function its parameter, and puts the functions that stand between its name and its body after its `{`.
    pub fn move_body(&self, layout: &mut Layout<'_>, support: &Support<'_>, edits: &[&Edit]) {
        let (id, names): (ItemId, &Names) = (edits[0].item, &self.names);
        let item: &Item = &self.analysis.sources[id];
        let Some(signature) = item.signature() else {
            return;
        };
        let carried: Option<(Carried, bool)> = self.patch.parameter_of(id);
        let parameter: Option<String> = carried.map(|it| match it.0 {
            Carried::Number => format!("{}: usize", names.depth),
            Carried::Struct => format!(
                "{}: &mut {}",
                names.parameter,
                support.path(id, &names.counts)
            ),
        });
        let call = |name: &str, passed: Passed| {
            self.call(
                item,
                &signature,
                name,
                carried.map(|it| self.argument(support, id, it.0, passed)),
            )
        };
        let is_crowded: bool =
            carried.is_some() && signature.parameters.entries.len() == MAX_PARAMETERS;
        let crowded: &str = if is_crowded {
            "#[allow(clippy::too_many_arguments)]\n"
        } else {
            ""
        };

        // Each body, with the visibility and the name of the function that it calls.
        let mut layers: Vec<(String, &str, String)> = Vec::new();
        match (carried, &parameter) {
            (Some((_, true)), _) => {
                let name: String = names.function(&item.name, WITH_PARAMETER);
                let is_far = |it: &Edit| {
                    matches!(it.change, Change::Argument { callee, .. } if callee == id)
                        && !self.is_within_module(it.item, id)
                };
                layers.push((
                    call(&name, Passed::First),
                    if self.patch.edits().any(is_far) {
                        "pub(crate) "
                    } else {
                        ""
                    },
                    name,
                ));
            }
            (_, Some(parameter)) => {
                if is_crowded {
                    layout.edits.insert(
                        item.head,
                        crowded.trim_end().to_owned() + &separator(layout.edits.text, item.head),
                    );
                }
                layout.append(&signature.parameters, &[(parameter.clone(), "")]);
            }
            _ => {}
        }
        let name: String = names.function(&item.name, UNCOUNTED);
        let body: Option<String> = edits
            .iter()
            .find_map(|it| self.counting_body(support, it, &call(&name, Passed::Same)));
        layers.extend(body.map(|it| (it, "", name)));
        if layers.is_empty() {
            return;
        }

        signature
            .mutables
            .iter()
            .for_each(|it| layout.edits.replace(it.clone(), ""));
        let kept = item.attributes().into_iter().filter(|it| {
            it.path()
                .segments
                .first()
                .is_some_and(|it| BODY_ATTRIBUTES.iter().any(|name| it.ident == name))
        });
        let bytes = |it: syn::Attribute| {
            it.pound_token.span.byte_range().start
                ..it.to_token_stream()
                    .into_iter()
                    .last()
                    .map_or(0, |it| it.span().byte_range().end)
        };
        let attributes: String = kept
            .map(|it| format!("{}\n", &layout.file.text[bytes(it)]))
            .collect();
        let qualifiers: String = signature
            .qualifiers
            .iter()
            .map(|it| format!("{it} "))
            .collect();
        let last: usize = layers.len() - 1;
        for (position, (body, visibility, name)) in layers.into_iter().enumerate() {
            let mut copy: Layout<'_> = Layout::of(layout.file);
            signature
                .mutables
                .iter()
                .filter(|_| position < last)
                .for_each(|it| copy.edits.replace(it.clone(), ""));
            parameter
                .iter()
                .for_each(|it| copy.append(&signature.parameters, &[(it.clone(), "")]));
            let head: String = format!(
                "\n{}\n}}\n\n{attributes}{crowded}{visibility}{qualifiers}fn {name}",
                inside(&body)
            );
            let text: String = layout.lines(&head, item.head)
                + &copy
                    .edits
                    .apply_within(item.name_bytes.end..signature.brace.end);
            layout.edits.insert(signature.brace.end, text);
        }
    }

    /// The new body of a function that counts `call`, if the edit asks for one.
    fn counting_body(&self, support: &Support<'_>, edit: &Edit, call: &str) -> Option<String> {
        let (names, exit): (&Names, &str) = (&self.names, self.exit(edit.item));
        let Change::Split(state, counts) = &edit.change else {
            return None;
        };
        let (call, counts): (&str, Counts) = match counts.chain && support.has_scope_macro {
            true => (
                &format!("{}!({}, {call})", names.scope_macro, names.state(state)),
                Counts {
                    chain: false,
                    ..*counts
                },
            ),
            false => (call, *counts),
        };
        if !counts.chain && (!counts.depth || support.has_macro) {
            let (before, after): (String, String) = if counts.depth {
                support.around_call(edit.item, names.state(state))
            } else {
                Default::default()
            };
            return Some(format!("{before}{call}{after}"));
        }
        let [depth, chain]: [String; 2] =
            [&names.depth, &names.chain].map(|it| format!("{}.{it}", names.state(state)));
        let condition: String = format!("{depth} >= {}", support.path(edit.item, &names.limit));
        Some(counted_call(
            counts.depth.then_some((&condition, &depth, exit)),
            counts.chain.then_some((&chain, &names.chain)),
            call,
        ))
    }

    /// A call of `name` with the parameters of `item`.
    fn call(&self, item: &Item, signature: &Signature, name: &str, last: Option<String>) -> String {
        let is_associated: bool = item
            .parent
            .is_some_and(|it| self.analysis.sources[it].kind == Kind::Impl);
        let owner: &str = match (signature.has_receiver, is_associated) {
            (true, _) => "self.",
            (_, true) => "Self::",
            _ => "",
        };
        let generics: String = if signature.is_inferred {
            String::new()
        } else {
            format!("::<{}>", item.parameters.join(", "))
        };
        let arguments: Vec<String> = signature
            .names
            .iter()
            .flatten()
            .cloned()
            .chain(last)
            .collect();
        format!(
            "{owner}{name}{generics}({}){}",
            arguments.join(", "),
            if item.is_async { ".await" } else { "" }
        )
    }
}
