//! The way from an attribute's tokens to its lowering.

use proc_macro2::TokenStream;

use crate::Target;
use crate::errors::compile_error;
use crate::fragments::parenthesize;
use crate::lower::deep::Stack;
use crate::lower::{cps, deep, handler, tailrec};
use crate::options::Options;

/// One of tailwise's attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lowering {
    /// `#[tailrec]`, with or without `accumulate` or `tabulate`.
    Tailrec,
    /// `#[cps]`.
    Cps,
    /// `#[deep]`.
    Deep,
}

impl Lowering {
    /// The attribute's name, as users type it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tailrec => "tailrec",
            Self::Cps => "cps",
            Self::Deep => "deep",
        }
    }

    /// The lowering that `attribute` names, with or without a path before the name.
    pub fn of(attribute: &syn::Attribute) -> Option<Self> {
        let name: &syn::Ident = &attribute.path().segments.last()?.ident;
        [Self::Tailrec, Self::Cps, Self::Deep]
            .into_iter()
            .find(|lowering| name == lowering.name())
    }

    /// Rewrites `item`, given the tokens between the attribute's parentheses.
    ///
    /// An `Ok` means that the syntax fits. rustc may still refuse the result for its types.
    pub fn lower(self, options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
        let (options, target): (Options, Target) = parse(self.name(), options, item)?;
        match self {
            Self::Tailrec => tailrec::lower(&options, target),
            Self::Cps => cps::lower(&options, target),
            Self::Deep => deep::lower(Stack::WhenLow, &options, target),
        }
    }

    /// As [`lower`](Self::lower), but errors come with the plain item, so that its callers raise no
    /// further errors.
    pub fn expand(self, options: TokenStream, item: TokenStream) -> TokenStream {
        or_plain(self.lower(options, item.clone()), item)
    }
}

/// What `#[grow]` makes of `item`, or its errors with the plain item.
///
/// It is no [`Lowering`], since it leaves the recursion to them: it can stand beside any.
pub fn expand_grow(options: TokenStream, item: TokenStream) -> TokenStream {
    let stack: Stack = Stack::AtOnce;
    let lowered: syn::Result<TokenStream> = parse(stack.attribute(), options, item.clone())
        .and_then(|(options, target)| deep::lower(stack, &options, target));
    or_plain(lowered, item)
}

/// What `#[handler]` makes of `item`. It is no [`Lowering`], since the function is written for it.
pub fn expand_handler(options: TokenStream, item: TokenStream) -> TokenStream {
    let lowered: syn::Result<TokenStream> = handler::lower(options, item.clone());
    lowered.unwrap_or_else(|error| or_plain(Err(error), handler::with_stand_in(item)))
}

/// What `jump!` makes of its call.
pub fn expand_jump(call: TokenStream) -> TokenStream {
    handler::jump(parenthesize(call)).unwrap_or_else(compile_error)
}

pub(crate) fn parse(
    attribute: &str,
    options: TokenStream,
    item: TokenStream,
) -> syn::Result<(Options, Target)> {
    let options: Options = Options::parse(attribute, parenthesize(options))?;
    Ok((options, syn::parse2(parenthesize(item))?))
}

pub(crate) fn or_plain(lowered: syn::Result<TokenStream>, item: TokenStream) -> TokenStream {
    lowered.unwrap_or_else(|error| {
        let mut tokens: TokenStream = compile_error(error);
        tokens.extend(item);
        tokens
    })
}
