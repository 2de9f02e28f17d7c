//! The enum that holds the next call: a variant for each function of a loop, with its arguments.
//!
//! Its fields are type parameters, so that it needs none of the user's types or lifetimes. A variant
//! is built as a function is called, so the arguments coerce and reborrow as they did.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, Index, Lifetime, Signature};

use crate::checks::callee::Parameters;
use crate::emit::hygienic;

pub struct State {
    name: Ident,
    /// In the order of their members.
    variants: Vec<Variant>,
    /// A `const fn` may not leave a partly moved value that could need a drop.
    is_const: bool,
    /// Whether `self` never changes, so that it is no field and keeps its name.
    pub keeps_self: bool,
}

struct Variant {
    member: usize,
    name: Ident,
    /// The type parameter of each field.
    slots: Vec<usize>,
}

/// The variable that holds the next call.
pub fn variable() -> Ident {
    hygienic("call")
}

pub fn label() -> Lifetime {
    Lifetime::new("'tailrec", Span::mixed_site())
}

impl State {
    pub fn new(name: Ident, is_const: bool, keeps_self: bool) -> Self {
        Self {
            name,
            variants: Vec::new(),
            is_const,
            keeps_self,
        }
    }

    pub fn add(&mut self, member: usize, name: &Ident, slots: Vec<usize>) {
        let mut name: Ident = name.clone();
        // Lints leave a macro's own names alone.
        name.set_span(Span::call_site());
        self.variants.push(Variant {
            member,
            name,
            slots,
        });
    }

    pub fn name(&self) -> &Ident {
        &self.name
    }

    pub fn has(&self, member: usize) -> bool {
        self.position(member).is_ok()
    }

    fn position(&self, member: usize) -> Result<usize, usize> {
        self.variants
            .binary_search_by_key(&member, |variant| variant.member)
    }

    fn of(&self, member: usize) -> &Variant {
        &self.variants[self
            .position(member)
            .expect("only a member of the loop is called")]
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.variants.iter().map(|variant| variant.member)
    }

    pub fn definition(&self) -> TokenStream {
        let parameter = |slot: usize| format_ident!("T{slot}");
        let slots = self.variants.iter().flat_map(|variant| &variant.slots);
        let parameters = (0..slots.max().map_or(0, |last| last + 1)).map(parameter);
        let variants = self.variants.iter().map(|Variant { name, slots, .. }| {
            let fields = slots.iter().map(|&slot| parameter(slot));
            match self.is_const {
                true => quote!(#name(#(::core::mem::ManuallyDrop<#fields>),*)),
                false => quote!(#name(#(#fields),*)),
            }
        });
        let name: &Ident = &self.name;
        quote!(enum #name<#(#parameters),*> { #(#variants),* })
    }

    fn variant(&self, member: usize) -> TokenStream {
        let (name, variant): (&Ident, &Ident) = (&self.name, &self.of(member).name);
        quote!(#name::#variant)
    }

    fn field(&self, argument: &TokenStream) -> TokenStream {
        if self.is_const {
            quote!(::core::mem::ManuallyDrop::new(#argument))
        } else {
            argument.clone()
        }
    }

    /// The argument in the field that `name` is bound to.
    pub fn argument(&self, name: &Ident) -> TokenStream {
        if self.is_const {
            quote!(::core::mem::ManuallyDrop::into_inner(#name))
        } else {
            quote!(#name)
        }
    }

    /// A call to `member`.
    pub fn call(&self, member: usize, arguments: &[TokenStream]) -> TokenStream {
        let variant: TokenStream = self.variant(member);
        let fields = arguments.iter().map(|argument| self.field(argument));
        quote!(#variant(#(#fields),*))
    }

    /// The same call, but with its first argument evaluated last.
    pub fn call_with_late_receiver(&self, member: usize, arguments: &[TokenStream]) -> TokenStream {
        let variant: TokenStream = self.variant(member);
        let fields = (1..arguments.len()).chain([0]).map(|index| {
            let (field, value): (Index, TokenStream) =
                (Index::from(index), self.field(&arguments[index]));
            quote!(#field: #value)
        });
        quote!(#variant { #(#fields),* })
    }

    /// For each type parameter that `member` does not use, a pattern that binds a value of it to `name`.
    pub fn other_slots(&self, member: usize, name: &Ident) -> impl Iterator<Item = TokenStream> {
        let mut seen: Vec<usize> = self.of(member).slots.clone();
        let fields = self.variants.iter().flat_map(|variant| {
            variant
                .slots
                .iter()
                .enumerate()
                .map(move |field| (variant, field))
        });
        fields.filter_map(move |(variant, (index, slot))| {
            if seen.contains(slot) {
                return None;
            }
            seen.push(*slot);
            let (path, index): (TokenStream, Index) =
                (self.variant(variant.member), Index::from(index));
            Some(quote!(#path { #index: #name, .. }))
        })
    }

    /// Values of the parameter types of `member`, for code that never runs.
    pub fn parameters(&self, member: usize, signature: &Signature) -> Parameters {
        let (pattern, mut arguments): (TokenStream, Vec<TokenStream>) = self.pattern(member);
        if let Some(receiver) = signature.receiver().filter(|_| self.keeps_self) {
            arguments.insert(0, receiver.self_token.to_token_stream());
        }
        let variable: Ident = variable();
        (
            quote!(let #pattern = #variable else { loop {} };),
            arguments,
        )
    }

    /// A pattern for a call to `member`, and the arguments that it binds.
    pub fn pattern(&self, member: usize) -> (TokenStream, Vec<TokenStream>) {
        let variant: TokenStream = self.variant(member);
        let names: Vec<Ident> = (0..self.of(member).slots.len())
            .map(|index| hygienic(format!("next_{index}")))
            .collect();

        (
            quote!(#variant(#(#names),*)),
            names.iter().map(|name| self.argument(name)).collect(),
        )
    }
}
