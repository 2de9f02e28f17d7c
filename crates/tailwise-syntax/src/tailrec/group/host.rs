//! Where a group's driver lives.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Attribute, Error, Ident, ItemImpl, Path, PathArguments, Signature, Type};

use crate::Target;
use crate::analysis::shapes::{self, bare_type};
use crate::tailrec::state;

pub struct Host {
    /// How the members name the driver.
    pub path: TokenStream,
    /// Items to put among the members.
    pub inside: TokenStream,
    /// Items to put beside their `impl`.
    pub beside: TokenStream,
}

impl Host {
    pub fn new(
        target: &Target,
        driver: &Signature,
        attributes: &[Attribute],
        state: TokenStream,
        the_loop: TokenStream,
    ) -> syn::Result<Self> {
        let (name, variable): (&Ident, Ident) = (&driver.ident, state::variable());
        // A new variable, since the parameter's lifetimes are the entry's and the loop's may be shorter.
        let function: TokenStream =
            quote!(#(#attributes)* #driver { let mut #variable = #variable; #the_loop });
        match target {
            Target::Impl(block) => Ok(match &block.trait_ {
                None => Self {
                    path: quote!(Self::#name),
                    inside: function,
                    beside: state,
                },
                Some((implemented, _)) => {
                    let declaration: TokenStream = quote!(#(#attributes)* #driver;);
                    Self::in_private_trait(block, implemented, name, declaration, function, state)
                }
            }),
            Target::Mod(_) => Ok(Self {
                path: quote!(#name),
                inside: quote!(#state #function),
                beside: TokenStream::new(),
            }),
            _ => Err(Error::new(
                Span::call_site(),
                "a trait's default methods cannot share a loop, since an `impl` may replace any of them\n\
                 help: put `#[tailrec]` on an `impl`, or use `#[deep]` on the trait",
            )),
        }
    }

    /// A trait's `impl` can hold no more items, and `Self` may be another crate's type.
    fn in_private_trait(
        block: &ItemImpl,
        implemented: &Path,
        name: &Ident,
        declaration: TokenStream,
        function: TokenStream,
        state: TokenStream,
    ) -> Self {
        let private: Ident = format_ident!("__Trait{name}", span = Span::call_site());
        let (parameters, arguments, bounds) = block.generics.split_for_impl();
        let self_type: &Type = &block.self_ty;
        // The supertrait gives `Self::Item` its meaning, but it cannot have an elided lifetime.
        let has_elided_lifetime: bool = super::lifetimes::has_elided(implemented);
        let supertraits = [
            (!has_elided_lifetime).then(|| quote!(#implemented)),
            is_sized(block).then(|| quote!(::core::marker::Sized)),
        ];
        let supertraits = supertraits.into_iter().flatten();
        let import: Path = importable(implemented);
        let lint_levels = block
            .attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("allow"));
        let cfgs: Vec<&Attribute> = shapes::cfgs(&block.attrs).collect();
        let beside: TokenStream = quote! {
            #state
            #(#cfgs)* trait #private #parameters: #(#supertraits)+* #bounds { #declaration }
            #(#cfgs)* const _: () = {
                // Within an `impl`, its trait's methods are in scope.
                #[allow(unused_imports)]
                use #import as _;
                #(#lint_levels)* impl #parameters #private #arguments for #self_type #bounds { #function }
            };
        };
        Self {
            path: quote!(<Self as #private #arguments>::#name),
            inside: TokenStream::new(),
            beside,
        }
    }
}

fn is_sized(block: &ItemImpl) -> bool {
    let may_be_unsized: bool = shapes::text(&block.generics).contains('?')
        || shapes::text(&block.generics.where_clause).contains('?');
    match bare_type(&block.self_ty) {
        Type::Slice(_) | Type::TraitObject(_) => false,
        Type::Path(ty) => {
            !may_be_unsized
                && !["str", "Path", "OsStr", "CStr"]
                    .iter()
                    .any(|name| shapes::ends_with(&ty.path, &[name]))
        }
        _ => true,
    }
}

/// `path` for a `use`, which in edition 2015 would start at the crate's root if it kept the user's spans.
fn importable(path: &Path) -> Path {
    let mut path: Path = path.clone();
    for segment in &mut path.segments {
        segment.arguments = PathArguments::None;
        if path.leading_colon.is_none() && segment.ident != "$crate" {
            segment.ident.set_span(Span::call_site());
        }
    }
    path
}
