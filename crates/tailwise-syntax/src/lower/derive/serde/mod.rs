//! `deep::Serialize` and `deep::Deserialize`: serde's derive writes the body, and a guard calls it.
//!
//! ```text
//! #[derive(serde::Serialize)]
//! #[serde(remote = "Tree", rename = "Tree")]
//! enum __Twin { Leaf, Node(Box<Tree>) }
//!
//! impl Serialize for Tree {
//!     #[deep]
//!     fn serialize(&self, serializer) { __Twin::serialize(self, serializer) }
//! }
//! ```
//!
//! The twin has every attribute of the type, so only the impl's header is worked out here.

mod attributes;
mod header;
mod twin;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Generics, Ident, ItemFn, Lifetime, Path, parse_quote};

use super::shape::Shape;
use crate::Target;
use crate::analysis::shapes::mentions;
use crate::emit::hygienic;
use crate::lower::deep::{self, Stack};
use crate::options::Options;
use attributes::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Serialize,
    Deserialize,
}

impl Direction {
    /// The method's name, which serde's attributes use too.
    fn word(self) -> &'static str {
        match self {
            Self::Serialize => "serialize",
            Self::Deserialize => "deserialize",
        }
    }
}

pub(super) fn implement(shape: &Shape<'_>, direction: Direction) -> syn::Result<TokenStream> {
    let runtime: &Path = &shape.runtime;
    let container: Settings = Settings::of(&shape.input.attrs);
    let serde: Path = match container.text("crate") {
        Some(path) => path.parse()?,
        None => parse_quote!(#runtime::__stack::serde),
    };
    let (generics, input): (Generics, Lifetime) = header::generics(shape, &serde, direction)?;
    let (parameters, _, conditions) = generics.split_for_impl();
    let (owner, (_, arguments, _)) = (&shape.input.ident, shape.input.generics.split_for_impl());

    // With `remote`, serde writes a function for the other type, and no impl of its trait.
    let remote: Option<TokenStream> = match container.text("remote") {
        Some(remote) if remote.value() == "Self" => Some(quote!(#owner #arguments)),
        Some(remote) => Some(
            remote
                .parse::<Path>()
                .map(|path| quote!(#path #arguments))?,
        ),
        None => None,
    };
    let visibility: Option<&syn::Visibility> = remote.as_ref().map(|_| &shape.input.vis);
    let subject: TokenStream = remote.clone().unwrap_or(quote!(Self));
    let (format, value): (Ident, Ident) = (hygienic("__format"), hygienic("__value"));
    let (receiver, value): (TokenStream, TokenStream) = match remote {
        Some(_) => (quote!(#value: &#subject), quote!(#value)),
        None => (quote!(&self), quote!(self)),
    };
    let uses: Option<TokenStream> = remote.as_ref().map(|_| twin::use_every_part(shape));
    let twin: Ident = twin::name();
    let (name, function): (TokenStream, ItemFn) = match direction {
        Direction::Serialize => (
            quote!(#serde::Serialize),
            parse_quote! {
                #visibility fn serialize<__S: #serde::Serializer>(#receiver, #format: __S)
                    -> ::core::result::Result<__S::Ok, __S::Error>
                {
                    #uses
                    <#twin #arguments>::serialize(#value, #format)
                }
            },
        ),
        Direction::Deserialize => (
            quote!(#serde::Deserialize<#input>),
            parse_quote! {
                #visibility fn deserialize<__D: #serde::Deserializer<#input>>(#format: __D)
                    -> ::core::result::Result<#subject, __D::Error>
                {
                    #uses
                    <#twin #arguments>::deserialize(#format)
                }
            },
        ),
    };
    let stack: Stack = if buffers(shape, direction) {
        Stack::AtOnce
    } else {
        Stack::WhenLow
    };
    let options: Options = Options::parse(stack.attribute(), quote!(crate = #runtime))?;
    let function: TokenStream = deep::lower(stack, &options, Target::Function(function))?;
    let header: TokenStream = match remote {
        Some(_) => quote!(impl #parameters),
        None => quote!(#[automatically_derived] impl #parameters #name for),
    };
    let twin: TokenStream = twin::items(shape, direction, remote.as_ref())?;
    let lenient: Option<TokenStream> =
        mentions(shape.input, "deprecated").then(|| quote!(#[allow(deprecated)]));
    Ok(quote! {
        #lenient
        const _: () = {
            use #serde as __serde;
            #twin
            #header #owner #arguments #conditions { #function }
        };
    })
}

/// Whether serde copies the data to a tree of its own first. That recurses with no guard.
fn buffers(shape: &Shape<'_>, direction: Direction) -> bool {
    let guesses = |attributes: &[syn::Attribute]| {
        let settings: Settings = Settings::of(attributes);
        settings.has("tag") || settings.has("untagged")
    };
    let has_to_guess: bool = shape.is_enum()
        && (guesses(&shape.input.attrs) || shape.variants.iter().any(|it| guesses(it.attributes)));
    direction == Direction::Deserialize && has_to_guess
        || (shape.fields()).any(|field| Settings::of(&field.attrs).has("flatten"))
}
