//! What stands between an attribute's parentheses.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Attribute, Error, Expr, Ident, Path, parse_quote};

use crate::limit::Limit;
use crate::{Lowering, held_refusal};

pub(crate) struct Options {
    /// The path of the `tailwise` crate. Interpolate it as it is: with a span from the user's code,
    /// `::tailwise` would not resolve in edition 2015.
    pub runtime: Path,
    pub limit: Option<Limit>,
    pub early_drops: DropEarly,
    pub form: Form,
    /// Whether the runtime has its feature `alloc`.
    pub has_alloc: bool,
    /// Whether each refusal of a held value has a [marker](held_refusal).
    pub marks_refusals: bool,
}

/// The held values that `#[tailrec]` may drop at a call, before the plain function would.
pub(crate) enum DropEarly {
    /// `drop_early(a, b)`, or none without the option.
    Named(Vec<Ident>),
    /// `drop_early` with no list.
    Everything,
}

impl DropEarly {
    fn parse(meta: &ParseNestedMeta<'_>) -> syn::Result<Self> {
        if meta.input.is_empty() || meta.input.peek(syn::Token![,]) {
            return Ok(Self::Everything);
        }
        let mut names: Vec<Ident> = Vec::new();
        meta.parse_nested_meta(|local| {
            names.push(local.path.require_ident()?.clone());
            Ok(())
        })?;
        Ok(Self::Named(names))
    }

    /// Whether the variable `name`, or a value with no name, may be dropped early.
    pub fn allows(&self, name: Option<&Ident>) -> bool {
        match self {
            Self::Named(names) => name.is_some_and(|name| names.contains(name)),
            Self::Everything => true,
        }
    }

    /// The variables that the option lists.
    pub fn names(&self) -> &[Ident] {
        match self {
            Self::Named(names) => names,
            Self::Everything => &[],
        }
    }
}

/// The shape of recursion that `#[tailrec]` is asked to take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    TailCalls,
    Accumulate,
    Tabulate,
}

impl Options {
    /// The options of the attribute with this name.
    pub fn parse(attribute: &str, tokens: TokenStream) -> syn::Result<Self> {
        let mut options: Self = Self {
            runtime: parse_quote!(::tailwise),
            limit: None,
            early_drops: DropEarly::Named(Vec::new()),
            form: Form::TailCalls,
            has_alloc: true,
            marks_refusals: false,
        };
        let mut calls: Option<Expr> = None;
        let mut error: Option<Expr> = None;
        let mut seen: Vec<String> = Vec::new();
        let is_loop: bool = attribute == Lowering::Tailrec.name();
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
                "drop_early" if is_loop => {
                    options.early_drops = DropEarly::parse(&meta)?;
                }
                held_refusal::OPTION => options.marks_refusals = true,
                _ => return Err(meta.error(unknown_option(attribute, is_loop))),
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
        self.attribute_named(lowering.name())
    }

    pub fn attribute_named(&self, name: &str) -> Attribute {
        let (runtime, name): (&Path, Ident) = (&self.runtime, format_ident!("{name}"));
        let limit: Option<TokenStream> = (self.limit.as_ref())
            .map(|Limit { calls, error }| quote!(limit = #calls, error = #error));
        parse_quote!(#[#runtime::#name(crate = #runtime, #limit)])
    }
}

fn unknown_option(attribute: &str, is_loop: bool) -> String {
    let known: &str = if is_loop {
        "`accumulate`, `tabulate`, `drop_early`, `drop_early(x)` and `crate = path`"
    } else {
        "`limit = N, error = E` and `crate = path`"
    };
    format!("unknown option: `#[{attribute}]` takes {known}")
}
