//! The statements that make a copy's functions report their calls.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, FnArg, Ident, ItemFn, Pat};
use tailwise_program::edits::{Edits, bytes};
use tailwise_program::source::identifiers;
use tailwise_syntax::analysis::shapes;

use crate::parsed::{Function, Source};
use crate::scratch::PROBE;
use crate::scratch::program::shown;

/// Each kind measures one thing without disturbing it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    /// No probe, for the time.
    None,
    /// Calls, stack and heap. The frame keeps its size.
    Mark,
    /// Calls and their exact depth.
    Level,
    /// Calls and their arguments.
    Label,
}

impl Probe {
    /// Puts it in the function with this index.
    pub fn insert(self, source: &Source, index: usize, edits: &mut Edits<'_>) {
        let function: &Function = &source.functions[index];
        let statement: String = match self {
            Self::None => return,
            Self::Mark => format!(" ::{PROBE}::mark();"),
            Self::Level => format!(" let __level = ::{PROBE}::level();"),
            Self::Label => {
                let (bindings, arguments): (String, String) = arguments(function);
                format!(" ::{PROBE}::mark(); {bindings} ::{PROBE}::label({index}, {arguments});")
            }
        };
        edits.insert(function.body_start(), statement);
    }
}

/// Statements, and then an expression for the function's arguments as the probe takes them.
pub fn arguments(function: &Function) -> (String, String) {
    let mut statements: String = String::new();
    let mut values: Vec<String> = Vec::new();
    for (index, input) in function.item.sig.inputs.iter().enumerate() {
        let mut names: Names = Names(Vec::new());
        match input {
            FnArg::Receiver(_) => names.0.push("&self".to_owned()),
            FnArg::Typed(typed) => names.visit_pat(&typed.pat),
        }
        values.push(match names.0.as_slice() {
            [] => "None".to_owned(),
            [name] => shown(name),
            parts => {
                statements += &format!("let __parts_{index} = ({});", parts.join(", "));
                shown(&format!("&__parts_{index}"))
            }
        });
    }
    (statements, format!("&[{}]", values.join(", ")))
}

/// References to what a pattern binds.
struct Names(Vec<String>);

impl Visit<'_> for Names {
    fn visit_pat(&mut self, pattern: &Pat) {
        match pattern {
            Pat::Ident(binding) => self.0.push(format!("&{}", binding.ident)),
            other => visit::visit_pat(self, other),
        }
    }
}

/// A probe cannot run at compile time. So each `const fn` that is `probed`, or leads to one that is, stops
/// being `const`, and the file's constants call twins that have no probes.
pub fn allow_in_const_functions(source: &Source, probed: &BTreeSet<usize>, edits: &mut Edits<'_>) {
    let functions: Vec<&Function> = (probed.iter().map(|&index| &source.functions[index]))
        .filter(|it| it.item.sig.constness.is_some())
        .collect();
    let names: HashSet<String> = functions
        .iter()
        .map(|it| it.item.sig.ident.to_string())
        .collect();
    for function in functions {
        let twin: ItemFn = ItemFn {
            attrs: shapes::cfgs(&function.item.attrs).cloned().collect(),
            ..function.item.clone()
        };
        // Before the item and not after it, where it would take the place of the next one's attribute.
        edits.insert(
            function.bytes.start,
            format!("{} ", renamed(twin.into_token_stream(), &names)),
        );
        edits.replace(bytes(&function.item.sig.constness), "");
    }
    let mut uses: Constants = Constants::default();
    uses.visit_file(&source.syntax);
    for name in uses
        .words
        .iter()
        .filter(|word| names.contains(&word.to_string()))
    {
        edits.replace(bytes(name), twin_name(name).to_string());
    }
}

fn twin_name(name: &Ident) -> Ident {
    quote::format_ident!("__const_{name}")
}

fn renamed(tokens: TokenStream, names: &HashSet<String>) -> TokenStream {
    let rename = |token: TokenTree| -> TokenTree {
        match token {
            TokenTree::Ident(name) if names.contains(&name.to_string()) => twin_name(&name).into(),
            TokenTree::Group(group) => {
                proc_macro2::Group::new(group.delimiter(), renamed(group.stream(), names)).into()
            }
            other => other,
        }
    };
    tokens.into_iter().map(rename).collect()
}

/// The identifiers in expressions that are evaluated at compile time.
#[derive(Default)]
struct Constants {
    words: Vec<Ident>,
}

impl Constants {
    fn add(&mut self, syntax: impl ToTokens) {
        self.words.extend(identifiers(syntax));
    }
}

impl Visit<'_> for Constants {
    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        self.add(item);
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        self.add(item);
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.add(item);
    }

    fn visit_type_array(&mut self, array: &syn::TypeArray) {
        self.add(array);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Const(block) => self.add(block),
            Expr::Repeat(array) => self.add(&array.len),
            other => visit::visit_expr(self, other),
        }
    }
}
