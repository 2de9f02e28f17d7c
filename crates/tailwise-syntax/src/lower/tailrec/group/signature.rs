//! One signature for the driver of members whose own signatures differ.
//!
//! Parameters of the same type share a type parameter of the state, a *slot*. That ties their
//! lifetimes together, hidden ones too, so a `&mut Parser` can go from one member to the next.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{GenericParam, Generics, Ident, ItemFn, Lifetime, Signature, Type, parse_quote};

use super::lifetimes::{Renaming, Types, erased, lifetimes_in};
use crate::analysis::shapes::{self, mentions};
use crate::errors::Errors;
use crate::lower::tailrec::state::{self, State};
use crate::visit_mut::VisitMut;

pub struct Shared {
    /// By member: the slot of each parameter.
    pub slots: Vec<Vec<usize>>,
    /// By member: the new names of its lifetimes.
    pub renamings: Vec<Renaming>,
    slot_types: Vec<Type>,
    lifetimes: Vec<Ident>,
    predicates: Vec<TokenStream>,
    output: Option<Type>,
}

impl Shared {
    pub fn of(functions: &[&ItemFn]) -> syn::Result<Self> {
        let mut all_types: Vec<Types> = functions
            .iter()
            .map(|function| Types::of(function))
            .collect::<syn::Result<_>>()?;
        let mut shared: Self = Self {
            slots: Vec::new(),
            renamings: all_types
                .iter()
                .map(|types| types.renaming_to(&all_types[0]))
                .collect(),
            slot_types: Vec::new(),
            lifetimes: Vec::new(),
            predicates: Vec::new(),
            output: all_types[0].output.clone(),
        };
        for ((types, renaming), function) in all_types
            .iter_mut()
            .zip(&mut shared.renamings)
            .zip(functions)
        {
            types.rename(renaming);
            let mut generics: Generics = function.sig.generics.clone();
            renaming.visit_generics_mut(&mut generics);
            add_new(&mut shared.predicates, predicates(&generics));
            add_new(&mut shared.lifetimes, types.own.clone());
        }
        shared.assign_slots(&all_types);
        shared.refuse_unshared_impl_traits(functions)?;
        Ok(shared)
    }

    /// Types that name a lifetime go first, so that a member which elides it can join them.
    fn assign_slots(&mut self, all_types: &[Types]) {
        let mut by_type: HashMap<String, Vec<usize>> = HashMap::new();
        let mut slots: Vec<Vec<Option<usize>>> = all_types
            .iter()
            .map(|types| vec![None; types.inputs.len()])
            .collect();
        for with_names in [true, false] {
            for (types, taken) in all_types.iter().zip(&mut slots) {
                for (index, ty) in types
                    .inputs
                    .iter()
                    .enumerate()
                    .filter(|(_, ty)| named(ty).is_empty() != with_names)
                {
                    let alike: &mut Vec<usize> = by_type.entry(erased(ty)).or_default();
                    let fits = |slot: &usize| {
                        !taken.contains(&Some(*slot)) && self.can_share(*slot, ty, types)
                    };
                    taken[index] = Some(alike.iter().copied().find(fits).unwrap_or_else(|| {
                        alike.push(self.slot_types.len());
                        self.slot_types.push(ty.clone());
                        self.slot_types.len() - 1
                    }));
                }
            }
        }
        self.slots = slots
            .into_iter()
            .map(|taken| taken.into_iter().flatten().collect())
            .collect();
    }

    /// Whether the slot names the lifetimes that `ty` does, or only such as mean nothing to its member.
    fn can_share(&self, slot: usize, ty: &Type, member: &Types) -> bool {
        let (theirs, ours): (&Type, Vec<Ident>) = (&self.slot_types[slot], named(ty));
        let is_free = |name: &Ident| self.lifetimes.contains(name) && !member.own.contains(name);
        if ours.is_empty() {
            let names: Vec<Ident> = named(theirs);
            // One name in two places would tie together what this member keeps apart.
            let is_once = |name: &Ident| {
                self.slot_types
                    .iter()
                    .flat_map(named)
                    .filter(|other| other == name)
                    .count()
                    == 1
            };
            names
                .iter()
                .all(|name| is_free(name) && (is_once(name) || shapes::mentions(theirs, "mut")))
        } else {
            lifetimes_in(theirs) == lifetimes_in(ty)
        }
    }

    /// An entry could not say what an `impl Trait` stands for that only other members take.
    fn refuse_unshared_impl_traits(&self, functions: &[&ItemFn]) -> syn::Result<()> {
        let mut errors: Errors = Errors::default();
        for (slot, ty) in self
            .slot_types
            .iter()
            .enumerate()
            .filter(|(_, ty)| mentions(ty, "impl"))
        {
            if let Some(member) = self.slots.iter().position(|slots| !slots.contains(&slot)) {
                let name: &Ident = &functions[member].sig.ident;
                errors.at(ty, format_args!(
                    "`{name}` shares a loop with this function, so it needs a parameter of this type too\n\
                     help: take a `&dyn` or a function pointer here, or use `#[deep]`"
                ));
            }
        }
        errors.finish()
    }

    pub fn driver(&self, functions: &[&ItemFn], state: &State) -> Signature {
        let first: &Signature = &functions[0].sig;
        let constness: Option<TokenStream> = functions
            .iter()
            .all(|function| function.sig.constness.is_some())
            .then(|| quote!(const));
        let asyncness: &Option<syn::token::Async> = &first.asyncness;
        let name: Ident = format_ident!("__tailrec_{}", first.ident, span = Span::call_site());
        let lifetimes = self
            .lifetimes
            .iter()
            .map(|name| Lifetime::new(&format!("'{name}"), name.span()));
        let generics = first
            .generics
            .params
            .iter()
            .filter_map(|parameter| match parameter {
                GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(#ident)),
                GenericParam::Const(parameter) => Some(quote!(#parameter)),
                GenericParam::Lifetime(_) => None,
            });
        let (variable, state): (Ident, TokenStream) =
            (state::variable(), state.type_of(&self.slot_types));
        let (predicates, output) = (&self.predicates, self.output.iter());
        parse_quote! {
            #constness #asyncness fn #name<#(#lifetimes,)* #(#generics),*>(#variable: #state) #(-> #output)*
            where #(#predicates),*
        }
    }
}

fn add_new<T: ToString>(known: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if known
            .iter()
            .all(|other| other.to_string() != item.to_string())
        {
            known.push(item);
        }
    }
}

fn named(ty: &Type) -> Vec<Ident> {
    lifetimes_in(ty)
        .into_iter()
        .filter(|name| name != "_")
        .collect()
}

/// Every bound of `generics`, as a `where` clause would have it.
fn predicates(generics: &Generics) -> Vec<TokenStream> {
    let inline = generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(syn::TypeParam { ident, bounds, .. }) if !bounds.is_empty() => {
                Some(quote!(#ident: #bounds))
            }
            GenericParam::Lifetime(syn::LifetimeParam {
                lifetime, bounds, ..
            }) if !bounds.is_empty() => Some(quote!(#lifetime: #bounds)),
            _ => None,
        });
    let written = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    inline
        .chain(written.map(|predicate| quote!(#predicate)))
        .collect()
}
