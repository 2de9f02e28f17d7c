//! A trait's `impl` has no room for more functions, and `Self` may be another crate's type. So a
//! lowering's helpers go in a private trait beside it, where a body means what it meant in the `impl`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    GenericParam, Generics, Ident, ImplItem, ItemImpl, Lifetime, Path, PathArguments, Type,
    TypeReference, parse_quote,
};

use crate::analysis::shapes::{self, bare_type};
use crate::visit_mut::{self, VisitMut};

pub struct PrivateTrait<'a> {
    name: Ident,
    block: &'a ItemImpl,
    /// The implemented trait, which as a supertrait gives `Self::Item` its meaning.
    supertrait: Option<Path>,
    /// The `impl`'s, with a name for each lifetime of the supertrait, which cannot elide one.
    generics: Generics,
}

impl<'a> PrivateTrait<'a> {
    pub fn new(name: Ident, block: &'a ItemImpl) -> Self {
        let mut supertrait: Option<Path> = block.trait_.as_ref().map(|(path, _)| path.clone());
        let mut namer: NameLifetimes = NameLifetimes(block.generics.clone());
        supertrait
            .iter_mut()
            .for_each(|path| namer.visit_path_mut(path));
        let has_elided: bool = namer.0.params.len() > block.generics.params.len();
        let has_types: bool = block
            .items
            .iter()
            .any(|item| matches!(item, ImplItem::Type(_)));
        // A named lifetime may need bounds that the `impl` only implies, so it is a last resort.
        match has_elided && !has_types {
            true => Self {
                name,
                block,
                supertrait: None,
                generics: block.generics.clone(),
            },
            false => Self {
                name,
                block,
                supertrait,
                generics: namer.0,
            },
        }
    }

    /// `<Self as Name<…>>::`, for a path in an expression, where lifetimes are inferred.
    pub fn prefix(&self) -> TokenStream {
        let arguments = self
            .generics
            .params
            .iter()
            .map(|parameter| match parameter {
                GenericParam::Lifetime(_) => quote!('_),
                GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
                GenericParam::Const(parameter) => parameter.ident.to_token_stream(),
            });
        let name: &Ident = &self.name;
        quote!(<Self as #name<#(#arguments),*>>::)
    }

    /// The trait with `declarations`, and its `impl` with `attributes` and `functions`.
    pub fn items(
        &self,
        declarations: TokenStream,
        attributes: TokenStream,
        functions: TokenStream,
    ) -> TokenStream {
        let Self {
            name,
            block,
            supertrait,
            ..
        } = self;
        let supertrait = supertrait.iter();
        let sized: Option<TokenStream> = is_sized(block).then(|| quote!(::core::marker::Sized));
        let (generics, arguments, conditions) = self.generics.split_for_impl();
        let self_type: &Type = &block.self_ty;
        let import = block
            .trait_
            .iter()
            .map(|(implemented, _)| importable(implemented));
        quote! {
            trait #name #generics: #(#supertrait +)* #sized #conditions { #declarations }

            const _: () = {
                #(use #import as _;)*

                #attributes
                impl #generics #name #arguments for #self_type #conditions { #functions }
            };
        }
    }
}

struct NameLifetimes(Generics);

impl VisitMut for NameLifetimes {
    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        reference.lifetime.get_or_insert_with(|| parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            lifetime.ident = format_ident!("elided_{}", self.0.params.len());
            self.0.params.insert(0, parse_quote!(#lifetime));
        }
    }
}

/// The path for a `use`, which keeps the implemented trait's methods in scope in the bodies.
fn importable(implemented: &Path) -> Path {
    let mut path: Path = implemented.clone();
    for segment in &mut path.segments {
        segment.arguments = PathArguments::None;
        // With the user's span, a `use` in edition 2015 would start at the crate's root.
        if implemented.leading_colon.is_none() && segment.ident != "$crate" {
            segment.ident.set_span(Span::call_site());
        }
    }
    path
}

/// Whether `Self` is sized, as far as the syntax shows.
fn is_sized(block: &ItemImpl) -> bool {
    let (generics, _, conditions) = block.generics.split_for_impl();
    let is_one_of =
        |path: &Path, names: &[&str]| names.iter().any(|name| shapes::ends_with(path, &[name]));
    match bare_type(&block.self_ty) {
        Type::Slice(_) | Type::TraitObject(_) => false,
        Type::Path(named) if is_one_of(&named.path, &["str", "OsStr", "CStr", "Path"]) => false,
        Type::Path(named)
            if block
                .generics
                .type_params()
                .any(|parameter| named.path.is_ident(&parameter.ident)) =>
        {
            !quote!(#generics #conditions).to_string().contains('?')
        }
        _ => true,
    }
}
