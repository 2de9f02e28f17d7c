//! What stands between an attribute's parentheses.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Attribute, Error, Expr, Ident, Path, parse_quote};

use crate::Lowering;
use crate::limit::Limit;

pub(crate) struct Options {
    /// The path of the `tailwise` crate. Interpolate it as it is: with a span from the user's code,
    /// `::tailwise` would not resolve in edition 2015.
    pub runtime: Path,
    pub limit: Option<Limit>,
    pub drop_early: Vec<Ident>,
    pub form: Form,
}

/// The shape of recursion that `#[tailrec]` is asked to take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    TailCalls,
    Accumulate,
    Tabulate,
}

impl Options {
    pub fn parse(lowering: Lowering, tokens: TokenStream) -> syn::Result<Self> {
        let mut options: Self = Self {
            runtime: parse_quote!(::tailwise),
            limit: None,
            drop_early: Vec::new(),
            form: Form::TailCalls,
        };
        let mut calls: Option<Expr> = None;
        let mut error: Option<Expr> = None;
        let mut seen: Vec<String> = Vec::new();
        let is_loop: bool = lowering == Lowering::Tailrec;
        let parse_option = |meta: ParseNestedMeta<'_>| -> syn::Result<()> {
            let name: String = meta
                .path
                .get_ident()
                .map(Ident::to_string)
                .unwrap_or_default();
            if seen.contains(&name) {
                return Err(meta.error(format_args!("`{name}` is given twice")));
            }
            match name.as_str() {
                "crate" => options.runtime = meta.value()?.call(Path::parse_mod_style)?,
                "limit" if !is_loop => calls = Some(meta.value()?.parse()?),
                "error" if !is_loop => error = Some(meta.value()?.parse()?),
                "accumulate" | "tabulate" if is_loop && options.form != Form::TailCalls => {
                    return Err(meta.error("choose one of `accumulate` and `tabulate`"));
                }
                "accumulate" if is_loop => options.form = Form::Accumulate,
                "tabulate" if is_loop => options.form = Form::Tabulate,
                "drop_early" if is_loop => meta.parse_nested_meta(|local| {
                    options.drop_early.push(local.path.require_ident()?.clone());
                    Ok(())
                })?,
                _ => return Err(meta.error(unknown_option(lowering))),
            }
            seen.push(name);
            Ok(())
        };
        syn::meta::parser(parse_option).parse2(tokens)?;
        options.limit = match (calls, error) {
            (Some(calls), Some(error)) => Some(Limit { calls, error }),
            (None, None) => None,
            _ => {
                let message: &str = "`limit` and `error` go together: `limit = 100, error = TooDeep` \
                     returns `Err(TooDeep)` from the call past 100 active ones";
                return Err(Error::new(Span::call_site(), message));
            }
        };
        Ok(options)
    }

    /// The attribute `#[cps]` or `#[deep]` with these options, to put below others that must go first.
    pub fn attribute(&self, lowering: Lowering) -> Attribute {
        let (runtime, name): (&Path, Ident) = (&self.runtime, format_ident!("{}", lowering.name()));
        let limit: Option<TokenStream> = (self.limit.as_ref())
            .map(|Limit { calls, error }| quote!(limit = #calls, error = #error));
        parse_quote!(#[#runtime::#name(crate = #runtime, #limit)])
    }
}

fn unknown_option(lowering: Lowering) -> String {
    let known: &str = match lowering {
        Lowering::Tailrec => "`accumulate`, `tabulate`, `drop_early(x)` and `crate = path`",
        Lowering::Cps | Lowering::Deep => "`limit = N, error = E` and `crate = path`",
    };
    format!("unknown option: `#[{}]` takes {known}", lowering.name())
}
