//! Gives a closure the signature that the bounds of an `impl Trait` imply.
//!
//! rustc takes a closure's signature from the type that is expected where it is written. For
//! `Fn(…)`, a trait object says that, and may name every generic in scope. Any other trait may have no
//! trait objects, so it becomes the bound of a nested function.

use std::mem;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{
    ExprClosure, GenericParam, Generics, Ident, Lifetime, ParenthesizedGenericArguments, Pat, Path,
    PathArguments, TraitBound, Type, TypeFnPtr, TypeImplTrait, TypeParamBound, TypeReference,
    parse_quote,
};

use super::output::InferOpaque;
use crate::analysis::shapes::{leaves, mentions};
use crate::emit::hygienic;
use crate::visit_mut::{self, VisitMut};

/// `closure`, in an expression that tells it its signature, if it needs telling.
pub(super) fn apply(
    runtime: &Path,
    generics: &Generics,
    opaque: &TypeImplTrait,
    closure: &ExprClosure,
) -> Option<TokenStream> {
    let mut bounds: Vec<TraitBound> = (opaque.bounds.iter())
        .filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) => Some(bound.clone()),
            _ => None,
        })
        .collect();
    if let Some(signature) = bounds.iter_mut().find(|bound| is_fn(bound)) {
        InferOpaque.visit_trait_bound_mut(signature);
        let slot: Ident = hygienic("__slot");
        return Some(quote!({
            let mut #slot = ::core::option::Option::None;
            let _: *const dyn #signature = #runtime::__stack::keep(&mut #slot, #closure);
            #slot.unwrap()
        }));
    }
    // Only an input with no type, or with a lifetime, has anything to learn.
    let borrows =
        |token: TokenTree| matches!(token, TokenTree::Punct(it) if "&'".contains(it.as_char()));
    let is_plain =
        |input: &Pat| matches!(input, Pat::Type(typed) if !leaves(&typed.ty).any(borrows));
    if closure.inputs.iter().all(is_plain) {
        return None;
    }

    let mut nested: Nested = Nested::new(generics, opaque);
    let mut generics: Generics = generics.clone();
    nested.visit_generics_mut(&mut generics);
    (bounds.iter_mut()).for_each(|bound| nested.visit_trait_bound_mut(bound));
    let (lifetimes, conditions) = (generics.lifetimes(), &generics.where_clause);
    let own = (generics.params.iter()).filter(|it| !matches!(it, GenericParam::Lifetime(_)));
    let Nested {
        names,
        outer_lifetimes,
        outer_types,
        borrows,
        ..
    } = &nested;
    let parameters = (0..outer_types.len()).map(stand_in);
    Some(quote!({
        #[inline(always)]
        fn tailwise_bound<
            #(#outer_lifetimes,)* #(#lifetimes,)* #(#own,)* #(#parameters,)* __Closure: #(#bounds)+*
        >(__closure: __Closure, _: ::core::marker::PhantomData<(#(#borrows,)*)>) -> __Closure #conditions {
            __closure
        }
        tailwise_bound::<#(#names,)* #(#outer_types,)* _>(#closure, ::core::marker::PhantomData)
    }))
}

fn is_fn(bound: &TraitBound) -> bool {
    bound.path.segments.last().is_some_and(|last| {
        matches!(last.arguments, PathArguments::Parenthesized(_))
            && last.ident.to_string().starts_with("Fn")
    })
}

fn stand_in(index: usize) -> Ident {
    format_ident!("__Outer{index}")
}

/// Turns what a nested function cannot name into generics of its own: `Self`, an inner `impl Trait`,
/// elided lifetimes, and the generics of an `impl` around the function.
struct Nested {
    /// The function's own type and const parameters.
    names: Vec<Ident>,
    /// Its own lifetimes.
    declared: Vec<Ident>,
    /// Those that a `for<…>` declares.
    bound: Vec<Ident>,
    /// The references in the bounds. As parameters they imply that their targets live long enough.
    borrows: Vec<TypeReference>,
    outer_lifetimes: Vec<Lifetime>,
    outer_types: Vec<Type>,
    /// Whether this is inside `Fn(…)` or `fn(…)`, where an elided lifetime belongs to the call.
    is_in_signature: bool,
}

impl Nested {
    fn new(generics: &Generics, opaque: &TypeImplTrait) -> Self {
        let mut declared: Vec<Ident> = vec![format_ident!("static")];
        declared.extend(generics.lifetimes().map(|it| it.lifetime.ident.clone()));
        let conditions = &generics.where_clause;
        let mut bound: Vec<Ident> = Vec::new();
        let mut is_in_binder: bool = false;
        for token in leaves(quote!(#generics #conditions #opaque)) {
            match token {
                TokenTree::Ident(word) if word == "for" => is_in_binder = true,
                TokenTree::Ident(name) if is_in_binder => bound.push(name),
                TokenTree::Punct(sign) if sign.as_char() == '>' => is_in_binder = false,
                _ => {}
            }
        }
        let names = generics
            .params
            .iter()
            .filter_map(|parameter| match parameter {
                GenericParam::Type(kind) => Some(kind.ident.clone()),
                GenericParam::Const(constant) => Some(constant.ident.clone()),
                GenericParam::Lifetime(_) => None,
            });
        Self {
            names: names.collect(),
            declared,
            bound,
            borrows: Vec::new(),
            outer_lifetimes: Vec::new(),
            outer_types: Vec::new(),
            is_in_signature: false,
        }
    }

    /// The `impl` is out of sight, so its generics are told by their short names. To take a type for
    /// one does no harm, unless the trait asks something of it.
    fn is_outer(&self, path: &Path) -> bool {
        let first: &Ident = &path.segments[0].ident;
        let name: String = first.to_string();
        let is_short: bool = name.len() <= 3 && name.starts_with(char::is_uppercase);
        name == "Self"
            || is_short && path.segments[0].arguments.is_none() && !self.names.contains(first)
    }
}

impl VisitMut for Nested {
    fn visit_type_mut(&mut self, kind: &mut Type) {
        let outer: Type = match kind {
            Type::ImplTrait(_) => parse_quote!(_),
            Type::Path(named) if named.qself.is_none() && self.is_outer(&named.path) => {
                kind.clone()
            }
            _ => return visit_mut::visit_type_mut(self, kind),
        };
        let name: Ident = stand_in(self.outer_types.len());
        self.outer_types.push(outer);
        *kind = parse_quote!(#name);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            if self.is_in_signature {
                return;
            }
            let name: String = format!("'__outer{}", self.outer_lifetimes.len());
            *lifetime = Lifetime::new(&name, Span::call_site());
        }
        let is_known: bool =
            (self.declared.iter().chain(&self.bound)).any(|name| *name == lifetime.ident);
        if !is_known && !self.outer_lifetimes.contains(lifetime) {
            self.outer_lifetimes.push(lifetime.clone());
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        reference.lifetime.get_or_insert_with(|| parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
        if !(self.bound.iter()).any(|name| mentions(&*reference, &name.to_string())) {
            self.borrows.push(reference.clone());
        }
    }

    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        list: &mut ParenthesizedGenericArguments,
    ) {
        let was: bool = mem::replace(&mut self.is_in_signature, true);
        visit_mut::visit_parenthesized_generic_arguments_mut(self, list);
        self.is_in_signature = was;
    }

    fn visit_type_fn_ptr_mut(&mut self, pointer: &mut TypeFnPtr) {
        let was: bool = mem::replace(&mut self.is_in_signature, true);
        visit_mut::visit_type_fn_ptr_mut(self, pointer);
        self.is_in_signature = was;
    }
}
