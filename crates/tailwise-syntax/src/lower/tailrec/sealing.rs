//! Makes each use of a table that the loop does not follow an error at that use.
//!
//! Such a use may stand in a macro or in another module, where only rustc sees it. So the table and the calls
//! that are followed get a new name, and the old one goes to a value that can only tell its length:
//!
//! ```text
//! static OPS: [Op; 2] = [halt, step];        static __OPS: [Op; 2] = [halt, step];
//!                                            const OPS: TableOnlyForCallsInItsBlock = …;
//! OPS[index](rest)                           __OPS[index](rest)
//! ```

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Attribute, Error, Expr, ExprPath, Ident, ImplItem, Item, ItemFn, Type, Visibility};

use super::way_back::{hidden_entries, may_come_back};
use crate::Target;
use crate::analysis::shapes;
use crate::analysis::{Analysis, Call, CallForm, Rewriter};
use crate::errors::Errors;
use crate::visit_mut::VisitMut;

const PREFIX: &str = "__";

/// The tables of a block that may lead back to themselves.
pub struct Sealed {
    /// Each one's name as it was written, and its length.
    tables: Vec<(Ident, usize)>,
    /// Where their names still stand.
    mentions: Vec<Ident>,
}

/// The name of a member as the user wrote it.
pub fn written_name(analysis: &Analysis, member: usize) -> String {
    let name: String = analysis.members[member].name().to_string();
    let written: Option<&str> = analysis.table(member).and(name.strip_prefix(PREFIX));
    written.unwrap_or(&name).to_owned()
}

impl Sealed {
    /// Renames the tables of `target`. [`declare`](Self::declare) gives their names back.
    pub fn rename_in(target: &mut Target) -> syn::Result<Self> {
        let mut sealed: Self = Self {
            tables: Vec::new(),
            mentions: Vec::new(),
        };
        let mut has_values: bool = false;
        each_value(target, &mut |_| has_values = true);
        if !has_values {
            return Ok(sealed);
        }
        let analysis: Analysis = Analysis::with_tables(target);
        let mut errors: Errors = Errors::default();
        let all = (0..analysis.members.len()).filter_map(|member| analysis.table(member));
        for table in all.filter(|table| may_come_back(&analysis, target, table)) {
            let name: &Ident = analysis.members[table.member].name();
            for entry in hidden_entries(&analysis, target, table) {
                errors.at(
                    entry,
                    format_args!(
                        "this function of `{name}` comes from a macro or from an inner block, so `#[tailrec]` \
                         cannot follow its calls\n\
                         help: write it directly in the block, or put `#[deep]` in the place of `#[tailrec]`; \
                         if it never leads back to `{name}`, move it out of the block"
                    ),
                );
            }
            match table.doubt {
                None => sealed.tables.push((name.clone(), table.entries.len())),
                Some(doubt) => errors.at(
                    name,
                    format_args!(
                        "`#[tailrec]` cannot follow the calls through `{name}`: {doubt}\n\
                         help: write it as `[first, second, …]`, or put `#[deep]` in the place of `#[tailrec]`; \
                         if no call through it recurses, move it out of the block"
                    ),
                ),
            }
        }
        errors.finish()?;
        if sealed.tables.is_empty() {
            return Ok(sealed);
        }
        let mut members: std::ops::RangeFrom<usize> = 0..;
        *target = syn::parse2(target.clone().map_functions(|mut function: ItemFn| {
            *function.block = analysis.rewrite(members.next().unwrap_or_default(), &mut sealed);
            function.into_token_stream()
        }))?;
        each_value(target, &mut |value| sealed.rename(value.name));
        let tokens: Vec<TokenTree> = shapes::leaves(&*target).collect();
        for (index, token) in tokens.iter().enumerate() {
            let after: String = tokens[index + 1..]
                .iter()
                .take(2)
                .map(ToString::to_string)
                .collect();
            match token {
                TokenTree::Ident(name) if sealed.has(name) && after != ".len" => {
                    sealed.mentions.push(name.clone())
                }
                _ => {}
            }
        }
        Ok(sealed)
    }

    /// Errors for a block with no loop, which never gets as far as rustc's.
    pub fn unfollowed_uses(&self) -> impl Iterator<Item = Error> {
        self.mentions.iter().map(|name| {
            let message: String = format!(
                "`#[tailrec]` does not follow this use of `{name}`, and sees no cycle without it\n\
                 help: write `{name}[index](…)`, outside any macro, in a function that stands directly in the block; \
                 or put `#[deep]` in the place of `#[tailrec]`"
            );
            Error::new(name.span(), message)
        })
    }

    /// Adds the values with the old names to `target`. Returns what cannot stand inside an `impl`.
    pub fn declare(&self, target: &mut Target, support: &TokenStream) -> TokenStream {
        let (mut values, mut is_any_public): (TokenStream, bool) = (TokenStream::new(), false);
        each_value(target, &mut |value| {
            let Some((name, length)) = self
                .tables
                .iter()
                .find(|(name, _)| *value.name == hidden(name))
            else {
                return;
            };
            let visibility: Visibility = std::mem::replace(value.visibility, Visibility::Inherited);
            let (scope, lint): (TokenStream, TokenStream) = scope(name, &visibility);
            is_any_public |= !lint.is_empty();
            let (conditions, entries) = (shapes::cfgs(value.attributes), value.ty);
            let kind: TokenStream = quote!(#support::TableOnlyForCallsInItsBlock<#entries, #scope>);
            // A lint says nothing of an item that is all the macro's own.
            let item: TokenStream = quote_spanned!(name.span()=> #visibility const #name: #kind = #support::TableOnlyForCallsInItsBlock::new(#length););
            values.extend(quote!(#(#conditions)* #lint #[allow(dead_code)] #item));
        });
        let marker: Option<TokenStream> = is_any_public.then(|| {
            quote!(
                pub(crate) enum __OnlyInThisCrate {}
            )
        });
        match target {
            Target::Mod(syn::ItemMod {
                content: Some((_, items)),
                ..
            }) => {
                items.push(Item::Verbatim(quote!(#values #marker)));
                return TokenStream::new();
            }
            Target::Impl(block) => block.items.push(ImplItem::Verbatim(values)),
            _ => {}
        }
        marker.unwrap_or_default()
    }

    fn has(&self, name: &Ident) -> bool {
        self.tables.iter().any(|(table, _)| table == name)
    }

    fn rename(&self, name: &mut Ident) {
        if self.has(name) {
            *name = hidden(name);
        }
    }
}

impl Rewriter for Sealed {
    fn call(&mut self, call: &Call, expr: &mut Expr) {
        if let (CallForm::Table, Expr::Call(call)) = (call.form, expr) {
            FirstPath(Some(self)).visit_expr_mut(&mut call.func);
        }
    }
}

/// Renames the table in `TABLE[index]`, and nothing in the index.
struct FirstPath<'a>(Option<&'a Sealed>);

impl VisitMut for FirstPath<'_> {
    fn visit_expr_path_mut(&mut self, path: &mut ExprPath) {
        if let Some((sealed, last)) = self.0.take().zip(path.path.segments.last_mut()) {
            sealed.rename(&mut last.ident);
        }
    }
}

fn hidden(name: &Ident) -> Ident {
    format_ident!("{PREFIX}{name}", span = name.span())
}

/// The type argument of the value that has a table's name, and its lint. Another crate would find a changed
/// type there, and only rustc knows whether a `pub` item is exported.
fn scope(name: &Ident, visibility: &Visibility) -> (TokenStream, TokenStream) {
    if !matches!(visibility, Visibility::Public(_)) {
        return (quote!(()), TokenStream::new());
    }
    let reason: String = format!(
        "`#[tailrec]` must see each use of `{name}`, so it cannot be exported: make it private, and export a \
         function that calls through it"
    );
    (
        quote!(__OnlyInThisCrate),
        quote!(#[deny(private_interfaces, reason = #reason)]),
    )
}

/// A `static` or a `const` of a block.
struct Value<'a> {
    attributes: &'a [Attribute],
    visibility: &'a mut Visibility,
    name: &'a mut Ident,
    ty: &'a Type,
}

fn each_value(target: &mut Target, visit: &mut dyn FnMut(Value<'_>)) {
    let mut found =
        |attributes: &[Attribute], visibility: &mut Visibility, name: &mut Ident, ty: &Type| {
            visit(Value {
                attributes,
                visibility,
                name,
                ty,
            })
        };
    match target {
        Target::Mod(module) => {
            for item in module.content.iter_mut().flat_map(|(_, items)| items) {
                match item {
                    Item::Const(it) => found(&it.attrs, &mut it.vis, &mut it.ident, &it.ty),
                    Item::Static(it) => found(&it.attrs, &mut it.vis, &mut it.ident, &it.ty),
                    _ => {}
                }
            }
        }
        Target::Impl(block) => {
            for item in &mut block.items {
                if let ImplItem::Const(it) = item {
                    found(&it.attrs, &mut it.vis, &mut it.ident, &it.ty);
                }
            }
        }
        _ => {}
    }
}
