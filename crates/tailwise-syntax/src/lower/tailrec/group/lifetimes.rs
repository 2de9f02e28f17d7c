//! Gives the lifetimes that the members of a group return the same names.

use syn::{Error, Ident, ItemFn, Lifetime, ReturnType, Type, TypeReference};

use crate::analysis::shapes;
use crate::analysis::{Passing, parameter_types};
use crate::visit_mut::{self, VisitMut};

/// A member's parameter and return types, with every lifetime that it returns named.
pub struct Types {
    pub inputs: Vec<Type>,
    pub output: Option<Type>,
    /// Its lifetime parameters, with the one that stands for the elided.
    pub own: Vec<Ident>,
}

impl Types {
    pub fn of(function: &ItemFn) -> syn::Result<Self> {
        let mut types: Self = Self {
            inputs: parameter_types(&function.sig),
            output: match &function.sig.output {
                ReturnType::Type(_, ty) => Some((**ty).clone()),
                ReturnType::Default => None,
            },
            own: function
                .sig
                .generics
                .lifetimes()
                .map(|parameter| parameter.lifetime.ident.clone())
                .collect(),
        };
        types
            .inputs
            .iter_mut()
            .chain(&mut types.output)
            .for_each(|ty| each_lifetime(ty, |_| {}));
        if types
            .output
            .iter()
            .flat_map(lifetimes_in)
            .any(|name| name == "_")
        {
            let borrows_self: bool = function
                .sig
                .receiver()
                .is_some_and(|receiver| Passing::of(receiver) != Passing::Value);
            let source: Ident = types.name_first_input_lifetime(borrows_self, function)?;
            if let Some(output) = &mut types.output {
                each_lifetime(output, |name| {
                    if name == "_" {
                        *name = source.clone()
                    }
                });
            }
        }
        Ok(types)
    }

    /// By the rules of elision, the result borrows from `self`, or else from the only lifetime.
    fn name_first_input_lifetime(
        &mut self,
        borrows_self: bool,
        function: &ItemFn,
    ) -> syn::Result<Ident> {
        let mut source: Option<Ident> = None;
        let skipped: usize = usize::from(function.sig.receiver().is_some() && !borrows_self);
        for input in self.inputs.iter_mut().skip(skipped) {
            each_lifetime(input, |name| {
                if source.is_none() && name == "_" {
                    *name = Ident::new("returned", proc_macro2::Span::call_site());
                    self.own.push(name.clone());
                }
                source.get_or_insert_with(|| name.clone());
            });
        }
        let message: &str = "`#[tailrec]` must see the lifetime that this result borrows from: write it in the \
                             parameter's type, as in `Name<'_>`";
        source.ok_or_else(|| Error::new_spanned(&function.sig.output, message))
    }

    /// The renaming that makes this member's result borrow under the names that `first`'s does.
    pub fn renaming_to(&self, first: &Self) -> Renaming {
        let (ours, theirs) = (
            self.output.iter().flat_map(lifetimes_in),
            first.output.iter().flat_map(lifetimes_in),
        );
        let mut pairs: Vec<(Ident, Ident)> = ours
            .zip(theirs)
            .filter(|(our, their)| self.own.contains(our) && first.own.contains(their))
            .collect();
        // A name that is now taken must move out of the way.
        for name in &self.own {
            if pairs.iter().any(|(_, new)| new == name) && pairs.iter().all(|(old, _)| old != name)
            {
                pairs.push((name.clone(), quote::format_ident!("{name}_not_returned")));
            }
        }
        Renaming(pairs)
    }

    pub fn rename(&mut self, renaming: &mut Renaming) {
        self.inputs
            .iter_mut()
            .chain(&mut self.output)
            .for_each(|ty| renaming.visit_type_mut(ty));
        self.own.iter_mut().for_each(|name| renaming.apply(name));
    }
}

/// Old and new names of lifetimes.
pub struct Renaming(Vec<(Ident, Ident)>);

impl Renaming {
    fn apply(&self, name: &mut Ident) {
        if let Some((_, new)) = self.0.iter().find(|(old, _)| old == name) {
            *name = new.clone();
        }
    }
}

impl VisitMut for Renaming {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        self.apply(&mut lifetime.ident);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// The lifetimes of `ty` in order, with `_` for an elided one.
pub fn lifetimes_in(ty: &Type) -> Vec<Ident> {
    let mut names: Vec<Ident> = Vec::new();
    each_lifetime(&mut ty.clone(), |name| names.push(name.clone()));
    names
}

/// `ty` as text without its lifetimes, the same whether they are named, elided or hidden.
pub fn erased(ty: &Type) -> String {
    let mut ty: Type = ty.clone();
    each_lifetime(&mut ty, |name| *name = Ident::new("_", name.span()));
    shapes::text(ty)
        .replace(' ', "")
        .replace("'_,", "")
        .replace("'_", "")
        .replace("<>", "")
}

/// Visits the lifetimes of `ty`, and writes `&T` as `&'_ T`. Those of a function type are its own.
fn each_lifetime(ty: &mut Type, mut visit: impl FnMut(&mut Ident)) {
    struct Each<'a>(&'a mut dyn FnMut(&mut Ident));

    impl VisitMut for Each<'_> {
        fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
            reference
                .lifetime
                .get_or_insert_with(|| Lifetime::new("'_", proc_macro2::Span::call_site()));
            visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            self.0(&mut lifetime.ident);
        }

        fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}

        fn visit_parenthesized_generic_arguments_mut(
            &mut self,
            _: &mut syn::ParenthesizedGenericArguments,
        ) {
        }
    }

    Each(&mut visit).visit_type_mut(ty);
}
