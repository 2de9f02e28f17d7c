//! A copy of the type's definition, on which serde's derive writes a function for the type itself.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, Ident, LitStr, Meta, Visibility, parse_quote};

use super::Direction;
use super::attributes::{Settings, list, text};
use crate::analysis::shapes::mentions;
use crate::attributes::{allow_expected, is_one_of};
use crate::emit::hygienic;
use crate::lower::derive::shape::Shape;

/// The settings whose strings are code, where `Self` would now be the twin.
const CODE: [&str; 11] = [
    "bound",
    "default",
    "deserialize_with",
    "from",
    "getter",
    "into",
    "remote",
    "serialize_with",
    "skip_serializing_if",
    "try_from",
    "with",
];

pub(super) fn name() -> Ident {
    format_ident!("__Twin")
}

/// The twin with its derive. `remote` is the type that the user's own `remote` names.
pub(super) fn items(
    shape: &Shape<'_>,
    direction: Direction,
    remote: Option<&TokenStream>,
) -> syn::Result<TokenStream> {
    let container: Settings = Settings::of(&shape.input.attrs);
    let mut twin: DeriveInput = syn::parse2(shape.without_self(shape.input))?;
    (twin.ident, twin.vis) = (name(), Visibility::Inherited);
    let is_open: bool = remote.is_some()
        && twin
            .attrs
            .iter()
            .any(|it| it.path().is_ident("non_exhaustive"));
    let keep_fields = |fields: &mut Fields| {
        fields
            .iter_mut()
            .for_each(|it| keep(shape, &mut it.attrs, &|_| true))
    };
    match &mut twin.data {
        Data::Enum(data) => {
            for variant in &mut data.variants {
                variant.discriminant = None;
                keep(shape, &mut variant.attrs, &|_| true);
                keep_fields(&mut variant.fields);
            }
        }
        Data::Struct(data) => keep_fields(&mut data.fields),
        Data::Union(_) => {}
    }
    let is_replaced = |meta: &Meta| {
        meta.path().is_ident("crate")
            || matches!(meta, Meta::Path(path) if path.is_ident("default"))
            || meta.path().is_ident("remote") && text(meta).is_some_and(|it| it.value() == "Self")
    };
    keep(shape, &mut twin.attrs, &|meta| !is_replaced(meta));

    let owner: &Ident = &shape.input.ident;
    let mut settings: Vec<TokenStream> = vec![quote!(crate = "__serde")];
    if container
        .text("remote")
        .is_none_or(|it| it.value() == "Self")
    {
        let path: String = owner.to_string();
        settings.push(quote!(remote = #path));
    }
    if container.directed("rename", direction).is_none() {
        let (word, label): (Ident, String) = (
            format_ident!("{}", direction.word()),
            owner.unraw().to_string(),
        );
        settings.push(quote!(rename(#word = #label)));
    }
    // A bare `default` would ask the twin for its `Default`.
    if container.has_bare("default") {
        settings.push(quote!(default = "::core::default::Default::default"));
        if direction == Direction::Deserialize && container.directed("bound", direction).is_none() {
            let owner: TokenStream = shape.own_type();
            (twin.generics.make_where_clause().predicates)
                .push(parse_quote!(#owner: ::core::default::Default));
        }
    }
    let derive: Ident = match direction {
        Direction::Serialize => format_ident!("Serialize"),
        Direction::Deserialize => format_ident!("Deserialize"),
    };
    let packed: Option<TokenStream> = shape.is_packed.then(|| quote!(#[repr(C, packed)]));
    let open: Option<TokenStream> = is_open.then(|| quote!(#[non_exhaustive]));
    let is_spelled_out: bool =
        !twin.generics.params.is_empty() && shape.fields().any(|it| mentions(&it.ty, "Self"));
    let lenient: Option<TokenStream> =
        is_spelled_out.then(|| quote!(#[allow(clippy::type_complexity)]));
    let conversion: Option<TokenStream> =
        remote.and_then(|remote| conversion(shape, direction, remote));
    Ok(quote! {
        #[derive(__serde::#derive)]
        #[serde(#(#settings),*)]
        #packed
        #open
        #lenient
        #twin
        #conversion
    })
}

/// Leaves those of serde's settings that are `wanted`, and the lints that the user has allowed.
fn keep(shape: &Shape<'_>, attributes: &mut Vec<Attribute>, wanted: &dyn Fn(&Meta) -> bool) {
    attributes.retain(|attribute| is_one_of(&attribute.meta, &["allow", "expect", "serde"]));
    for attribute in attributes {
        if !attribute.path().is_ident("serde") {
            allow_expected(&mut attribute.meta);
            continue;
        }
        let Some(settings) = list(&attribute.meta) else {
            continue;
        };
        let settings = settings.iter().filter(|it| wanted(it)).map(|setting| {
            if CODE.iter().any(|name| setting.path().is_ident(name)) {
                without_self(shape, setting)
            } else {
                setting.to_token_stream()
            }
        });
        attribute.meta = parse_quote!(serde(#(#settings),*));
    }
}

fn without_self(shape: &Shape<'_>, setting: &Meta) -> TokenStream {
    let name: &syn::Path = setting.path();
    if let Some(directed) = list(setting) {
        let directed = directed.iter().map(|it| without_self(shape, it));
        return quote!(#name(#(#directed),*));
    }
    match text(setting).map(|it| (it.span(), it.parse::<TokenStream>())) {
        Some((span, Ok(code))) if mentions(&code, "Self") => {
            let code: LitStr = LitStr::new(&shape.without_self(code).to_string(), span);
            quote!(#name = #code)
        }
        _ => setting.to_token_stream(),
    }
}

/// Where fields have getters, serde builds the twin and converts it to the `remote` type. The user has
/// written that conversion for their own definition.
fn conversion(
    shape: &Shape<'_>,
    direction: Direction,
    remote: &TokenStream,
) -> Option<TokenStream> {
    let has_getter: bool = (shape.fields()).any(|field| Settings::of(&field.attrs).has("getter"));
    (has_getter && direction == Direction::Deserialize).then(|| {
        let (parameters, arguments, conditions) = shape.input.generics.split_for_impl();
        let (owner, twin): (TokenStream, Ident) = (shape.own_type(), name());
        let members = shape.variants[0]
            .fields
            .members()
            .map(|it| quote!(#it: self.#it));
        quote! {
            impl #parameters ::core::convert::Into<#remote> for #twin #arguments #conditions {
                fn into(self) -> #remote {
                    ::core::convert::Into::into(#owner { #(#members),* })
                }
            }
        }
    })
}

/// A statement that reads and makes every part of the type. A definition that only describes a
/// `remote` type has no other use, and would be reported as dead.
pub(super) fn use_every_part(shape: &Shape<'_>) -> TokenStream {
    let (runtime, value): (&syn::Path, Ident) = (&shape.runtime, hygienic("__value"));
    let by_reference: Option<TokenStream> = (!shape.is_packed).then(|| quote!(ref));
    let arms = shape.variants.iter().map(|variant| {
        let read: TokenStream = variant.with(
            variant
                .bindings("read")
                .iter()
                .map(|it| quote!(#by_reference #it)),
        );
        let made: TokenStream = variant.with(
            variant
                .fields
                .iter()
                .map(|_| quote!(#runtime::__checks::unreachable_value())),
        );
        quote!(#read => #made)
    });
    quote!(let _ = |#value: &Self| -> Self { match *#value { #(#arms,)* } };)
}
