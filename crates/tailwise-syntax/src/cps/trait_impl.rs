//! A trait's `impl` has no room for steps, so they go in a private trait beside it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, GenericParam, Generics, Ident, ImplItem, ItemFn, ItemImpl, Lifetime, Path,
    PathArguments, Signature, Type, TypeReference, parse_quote,
};

use super::attributes;
use super::function::{Lowered, without_mut_self};
use super::namesakes::{is_generic, same};
use super::paths::names_trait;
use super::plan::{Plan, Treatment};
use crate::Target;
use crate::analysis::shapes::{bare_type, cfgs};
use crate::analysis::{Call, Owner};
use crate::emit::{expect_type, hygienic, identity, never_run};
use crate::visit_mut::{self, VisitMut};

/// The trait of steps, for a path in an expression, where its lifetimes are inferred.
pub(super) fn steps_trait(block: &ItemImpl) -> TokenStream {
    let (_, generics): (Option<Path>, Generics) = supertrait(block);
    let arguments = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(_) => quote!('_),
        GenericParam::Type(parameter) => parameter.ident.to_token_stream(),
        GenericParam::Const(parameter) => parameter.ident.to_token_stream(),
    });
    quote!(CpsSteps<#(#arguments),*>)
}

/// The implemented trait, which as a supertrait gives meaning to `Self::Item`, and the generics that
/// it needs there: a supertrait cannot elide a lifetime.
fn supertrait(block: &ItemImpl) -> (Option<Path>, Generics) {
    let mut implemented: Option<Path> = block.trait_.as_ref().map(|(path, _)| path.clone());
    let mut namer: NameLifetimes = NameLifetimes(block.generics.clone());
    implemented
        .iter_mut()
        .for_each(|path| namer.visit_path_mut(path));
    let has_elided: bool = namer.0.params.len() > block.generics.params.len();
    // A named lifetime may need bounds that the `impl` only implies, so it is a last resort.
    if has_elided
        && !block
            .items
            .iter()
            .any(|item| matches!(item, ImplItem::Type(_)))
    {
        return (None, block.generics.clone());
    }
    (implemented, namer.0)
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

pub(super) fn assemble(block: &ItemImpl, lowered: Vec<Lowered>) -> TokenStream {
    let (entries, steps): (Vec<ItemFn>, Vec<Option<ItemFn>>) = lowered
        .into_iter()
        .map(|member| (member.entry, member.step))
        .unzip();
    let mut entries = entries.into_iter();
    let implementation: TokenStream = Target::Impl(block.clone()).map_functions(|_| {
        let entry: Option<ItemFn> = entries.next();
        quote!(#entry)
    });
    let declarations = steps.iter().flatten().map(|step| {
        let (conditions, signature) = (cfgs(&step.attrs), without_mut_self(step.sig.clone()));
        quote!(#(#conditions)* #[allow(clippy::too_many_arguments)] #signature;)
    });
    let (implemented, _): &(Path, _) = block.trait_.as_ref().expect("it implements a trait");
    let (supertrait, generics): (Option<Path>, Generics) = supertrait(block);
    let supertrait = supertrait.into_iter();
    let sized: Option<TokenStream> = is_sized(block).then(|| quote!(::core::marker::Sized));
    let (generics, arguments, conditions) = generics.split_for_impl();
    let self_type: &Type = &block.self_ty;
    let import: Path = importable(implemented);
    let lints: Vec<Attribute> = attributes::for_step(&block.attrs);
    quote! {
        #(#lints)*
        const _: () = {
            use #import as _;

            trait CpsSteps #generics: #(#supertrait +)* #sized #conditions {
                #(#declarations)*
            }

            // A step is less generic than its method may be, so it may coerce where that does not.
            #[allow(clippy::explicit_auto_deref)]
            impl #generics CpsSteps #arguments for #self_type #conditions {
                #(#steps)*
            }

            #implementation
        };
    }
}

/// The path for a `use`, which keeps the trait's methods in scope in the bodies.
fn importable(implemented: &Path) -> Path {
    let mut path: Path = implemented.clone();
    for segment in &mut path.segments {
        segment.arguments = PathArguments::None;
        // In edition 2015, a `use` would start at the crate's root.
        if implemented.leading_colon.is_none() && segment.ident != "$crate" {
            segment.ident.set_span(Span::call_site());
        }
    }
    path
}

/// Whether `Self` is sized, as far as the syntax shows.
fn is_sized(block: &ItemImpl) -> bool {
    let (generics, _, conditions) = block.generics.split_for_impl();
    match bare_type(&block.self_ty) {
        Type::Slice(_) | Type::TraitObject(_) => false,
        Type::Path(named) if named.path.is_ident("str") => false,
        Type::Path(named)
            if block
                .generics
                .type_params()
                .any(|it| named.path.is_ident(&it.ident)) =>
        {
            !quote!(#generics #conditions).to_string().contains('?')
        }
        _ => true,
    }
}

/// A check, for a generic method of a trait, that no inherent one has its name. A call site cannot
/// ask, since it cannot name the instance. `forward` calls a function with the method's parameters.
pub(super) fn refuse_inherent(
    plan: &Plan<'_>,
    signature: &Signature,
    forward: impl Fn(&Ident) -> TokenStream,
) -> Option<TokenStream> {
    let owner: &Owner = plan.analysis.owner();
    let is_open = |(_, call): (usize, &Call)| {
        plan.function(call.callee).sig.ident == signature.ident && !names_trait(plan, call)
    };
    if !matches!(owner, Owner::TraitImpl(_))
        || !is_generic(signature)
        || !plan.calls_with(Treatment::Step).any(is_open)
    {
        return None;
    }
    let runtime: &Path = &plan.options.runtime;
    let (name, own_path) = (
        identity::instance_name(signature),
        identity::own_path(owner, signature),
    );
    let functions: [Ident; 2] = ["__found", "__own"].map(hygienic);
    let ([found, own], calls) = (&functions, functions.iter().map(forward));
    let message: &str = "this type has an inherent method of the same name, and `#[cps]` cannot tell \
        which of two generic methods a call means; write `<Self as Trait>::name(…)`, or use `#[deep]`";
    let values: [(Span, TokenStream); 1] = [(signature.ident.span(), same(runtime, found, own))];
    let check: TokenStream = expect_type(
        quote!(#runtime::__tailrec::Recursive),
        message,
        "this method",
        &[],
        &values,
    );
    Some(never_run(quote! {
        let (#found, #own) = (Self::#name, #own_path);
        #(let _ = #calls;)*
        #check
    }))
}
