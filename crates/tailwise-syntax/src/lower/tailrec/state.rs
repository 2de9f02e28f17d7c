//! The value that holds the next call: which function of a loop it goes to, and its arguments.
//!
//! It is an enum with a variant for each function, whose fields are type parameters, so that it needs
//! none of the user's types or lifetimes. A variant is built as a function is called, so the arguments
//! coerce and reborrow as they did. The functions of a table share its variant, which has the index.
//!
//! Arguments that are alike for all functions stand beside the variant, in a tuple. rustc builds that in
//! place, where a debug build copies an enum through a temporary.

use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, Index, Signature, Type};

use super::Context;
use crate::analysis::Analysis;
use crate::checks::callee::Parameters;
use crate::emit::hygienic;

pub struct State {
    name: Ident,
    variants: Vec<Variant>,
    /// By member, a table included: the variants that call it, each with its index in that table.
    seats: BTreeMap<usize, Vec<(usize, Option<usize>)>>,
    /// Whether the arguments stand beside the variant.
    is_tuple: bool,
    /// A `const fn` may not leave a partly moved value that could need a drop.
    pub is_const: bool,
    /// Whether `self` never changes, so that it is no field and keeps its name.
    pub keeps_self: bool,
}

struct Variant {
    name: Ident,
    /// The type parameter of each argument.
    slots: Vec<usize>,
    is_table: bool,
}

/// The variable that holds the next call.
pub fn variable() -> Ident {
    hygienic("call")
}

impl State {
    /// `is_alike` says whether all `members` have the same slots.
    pub fn new(
        context: Context<'_>,
        members: &[usize],
        name: Ident,
        is_alike: bool,
        keeps_self: bool,
    ) -> Self {
        let analysis: &Analysis = context.analysis;
        let mut jumps = members
            .iter()
            .flat_map(|&member| context.plan.jumps(analysis, member));
        let is_const = |&member: &usize| {
            analysis.members[member].function.sig.constness.is_some()
                && analysis.table(member).is_none()
        };
        Self {
            name,
            variants: Vec::new(),
            seats: BTreeMap::new(),
            // A tuple borrows nothing in two phases.
            is_tuple: is_alike
                && jumps.all(|(jump, _)| analysis.two_phase_arguments(jump).is_empty()),
            is_const: members.iter().all(is_const),
            keeps_self,
        }
    }

    /// Adds a function, or a table with the index and the member of each entry that is in the loop.
    pub fn add(
        &mut self,
        member: usize,
        name: &Ident,
        slots: Vec<usize>,
        entries: &[(usize, usize)],
    ) {
        let (mut name, variant): (Ident, usize) = (name.clone(), self.variants.len());
        // Lints leave a macro's own names alone.
        name.set_span(Span::call_site());
        self.variants.push(Variant {
            name,
            slots,
            is_table: !entries.is_empty(),
        });
        self.seats.insert(member, vec![(variant, None)]);
        for &(index, listed) in entries {
            self.seats
                .entry(listed)
                .or_default()
                .push((variant, Some(index)));
        }
    }

    /// The state's type, given that of each slot.
    pub fn type_of(&self, slots: &[Type]) -> TokenStream {
        let name: &Ident = &self.name;
        if !self.is_tuple {
            return quote!(#name<#(#slots),*>);
        }
        let fields = self.variants[0]
            .slots
            .iter()
            .map(|&slot| self.field_type(&slots[slot]));
        quote!((#name, #(#fields,)*))
    }

    fn field_type(&self, argument: &dyn ToTokens) -> TokenStream {
        match self.is_const {
            true => quote!(::core::mem::ManuallyDrop<#argument>),
            false => argument.to_token_stream(),
        }
    }

    pub fn has(&self, member: usize) -> bool {
        self.seats.contains_key(&member)
    }

    fn of(&self, member: usize) -> &Variant {
        &self.variants[self.seats[&member][0].0]
    }

    /// Whether `member` is a table, or in one.
    pub fn is_tabled(&self, member: usize) -> bool {
        self.of(member).is_table
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.seats.keys().copied()
    }

    pub fn definition(&self) -> TokenStream {
        let parameter = |slot: usize| format_ident!("T{slot}");
        let own = |variant: &Variant| {
            if self.is_tuple {
                Vec::new()
            } else {
                variant.slots.clone()
            }
        };
        let count: usize = self
            .variants
            .iter()
            .flat_map(own)
            .max()
            .map_or(0, |last| last + 1);
        let variants = self.variants.iter().map(|variant| {
            let (name, index) = (
                &variant.name,
                variant.is_table.then(|| quote!(::core::primitive::usize,)),
            );
            let fields = own(variant)
                .into_iter()
                .map(|slot| self.field_type(&parameter(slot)));
            quote!(#name(#index #(#fields),*))
        });
        let (name, parameters) = (&self.name, (0..count).map(parameter));
        quote!(enum #name<#(#parameters),*> { #(#variants),* })
    }

    fn path(&self, variant: &Variant) -> TokenStream {
        let (name, variant): (&Ident, &Ident) = (&self.name, &variant.name);
        quote!(#name::#variant)
    }

    /// A value or a pattern of the state.
    fn assemble(
        &self,
        variant: &Variant,
        index: Option<TokenStream>,
        fields: &[TokenStream],
    ) -> TokenStream {
        let (path, index) = (self.path(variant), index.into_iter());
        match self.is_tuple {
            true => quote!((#path(#(#index)*), #(#fields,)*)),
            false => quote!(#path(#(#index,)* #(#fields),*)),
        }
    }

    fn field(&self, argument: &TokenStream) -> TokenStream {
        match self.is_const {
            true => quote!(::core::mem::ManuallyDrop::new(#argument)),
            false => argument.clone(),
        }
    }

    /// The index of `member` in its table.
    fn index(&self, member: usize) -> Option<TokenStream> {
        self.seats[&member][0].1.map(|index| quote!(#index))
    }

    /// The argument in the field that `name` is bound to.
    pub fn argument(&self, name: &Ident) -> TokenStream {
        if self.is_const {
            quote!(::core::mem::ManuallyDrop::into_inner(#name))
        } else {
            quote!(#name)
        }
    }

    /// A call to `member`. A table needs an `index`.
    pub fn call(
        &self,
        member: usize,
        index: Option<TokenStream>,
        arguments: &[TokenStream],
    ) -> TokenStream {
        let fields: Vec<TokenStream> = arguments.iter().map(|it| self.field(it)).collect();
        self.assemble(self.of(member), index.or(self.index(member)), &fields)
    }

    /// A call to a function, with its first argument evaluated last.
    pub fn call_with_late_receiver(&self, member: usize, arguments: &[TokenStream]) -> TokenStream {
        if self.is_tuple {
            return self.call(member, None, arguments);
        }
        let values = self
            .index(member)
            .into_iter()
            .chain(arguments.iter().map(|it| self.field(it)));
        let numbered = |(index, value): (usize, TokenStream)| {
            let field: Index = Index::from(index);
            quote!(#field: #value)
        };
        let mut fields: Vec<TokenStream> = values.enumerate().map(numbered).collect();
        fields[usize::from(self.is_tabled(member))..].rotate_left(1);
        let variant: TokenStream = self.path(self.of(member));
        quote!(#variant { #(#fields),* })
    }

    /// For each type parameter that `member` does not use, a pattern that binds a value of it to `name`.
    pub fn other_slots(&self, member: usize, name: &Ident) -> Vec<TokenStream> {
        let mut seen: Vec<usize> = self.of(member).slots.clone();
        let mut patterns: Vec<TokenStream> = Vec::new();
        for variant in &self.variants {
            for (index, slot) in variant.slots.iter().enumerate() {
                if !seen.contains(slot) {
                    seen.push(*slot);
                    let (path, field): (TokenStream, Index) = (
                        self.path(variant),
                        Index::from(index + usize::from(variant.is_table)),
                    );
                    patterns.push(quote!(#path { #field: #name, .. }));
                }
            }
        }
        patterns
    }

    /// Values of the parameter types of `member`, for code that never runs.
    pub fn parameters(&self, member: usize, signature: &Signature) -> Parameters {
        let (pattern, mut arguments): (TokenStream, Vec<TokenStream>) = self.unpack(member, None);
        if let Some(receiver) = signature.receiver().filter(|_| self.keeps_self) {
            arguments.insert(0, receiver.self_token.to_token_stream());
        }
        let variable: Ident = variable();
        (
            quote!(let (#pattern) = #variable else { loop {} };),
            arguments,
        )
    }

    /// A pattern for a call to `member`, and the arguments that it binds. `indices` narrows a table down.
    pub fn unpack(
        &self,
        member: usize,
        indices: Option<TokenStream>,
    ) -> (TokenStream, Vec<TokenStream>) {
        let names: Vec<Ident> = (0..self.of(member).slots.len())
            .map(|index| hygienic(format!("next_{index}")))
            .collect();
        let fields: Vec<TokenStream> = names.iter().map(ToTokens::to_token_stream).collect();
        (
            self.pattern(member, indices, &fields),
            names.iter().map(|name| self.argument(name)).collect(),
        )
    }

    /// A pattern for every call to `member`, with `fields` for its arguments.
    pub fn pattern(
        &self,
        member: usize,
        indices: Option<TokenStream>,
        fields: &[TokenStream],
    ) -> TokenStream {
        let cases = self.seats[&member].iter().map(|&(variant, index)| {
            let variant: &Variant = &self.variants[variant];
            let any: Option<TokenStream> = variant
                .is_table
                .then(|| indices.clone().unwrap_or(quote!(_)));
            self.assemble(variant, index.map(|index| quote!(#index)).or(any), fields)
        });
        quote!(#(#cases)|*)
    }
}
