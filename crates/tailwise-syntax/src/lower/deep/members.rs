//! Finds the functions that an attribute covers: all that are written inside its item.

use std::mem;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Ident, ImplItemFn, Item, ItemFn, ItemImpl, ItemMod, ItemTrait, Path, Stmt,
    TraitItemFn, parse_quote,
};

use super::count::Count;
use super::function::Function;
use super::lints;
use super::{Stack, attributes};
use crate::analysis::written::{Prefix, calls_in};
use crate::attributes::{Claim, claim, is_unclaimed};
use crate::errors::Errors;
use crate::limit::returns_result;
use crate::options::Options;
use crate::visit_mut::{self, VisitMut};
use crate::{Lowering, Target};

pub(super) fn guard_all(
    stack: Stack,
    options: &Options,
    mut target: Target,
) -> syn::Result<TokenStream> {
    let runtime: &Path = &options.runtime;
    if let Target::Function(function) = &mut target {
        // Another attribute would not find the recursive calls in a closure, so it goes first.
        if (function.attrs.iter().filter_map(Lowering::of))
            .any(|other| other.name() != stack.attribute())
        {
            function
                .attrs
                .push(options.attribute_named(stack.attribute()));
            return Ok(target.into_token_stream());
        }
    }
    let counter: Ident = match &target {
        // It has to stand beside the trait, where other traits' counters may stand too.
        Target::Trait(block) => format_ident!(
            "__CALLS_IN_{}",
            block.ident.unraw().to_string().to_uppercase()
        ),
        _ => format_ident!("__CALLS"),
    };
    let mut members: Members<'_> = Members {
        stack,
        options,
        counter: options.limit.is_some().then(|| quote!(#counter)),
        counted: 0,
        errors: Errors::default(),
    };
    match &mut target {
        Target::Function(function) => members.guard_target(parts_of(function)),
        Target::Impl(block) => members.guard_impl(block),
        Target::Trait(block) => visit_mut::visit_item_trait_mut(&mut members, block),
        Target::Mod(block) => visit_mut::visit_item_mod_mut(&mut members, block),
    }
    members.errors.finish()?;
    if options.limit.is_none() {
        return Ok(target.into_token_stream());
    }
    if members.counted == 0 {
        let message: String = format!(
            "`limit` has nothing to count: no function here returns a type whose \
             name ends in `Result`; put `#[{}(limit = …, error = …)]` on the function itself",
            stack.attribute()
        );
        return Err(syn::Error::new(Span::call_site(), message));
    }
    let declaration: TokenStream = quote!(#runtime::__stack::calls!(#counter););
    Ok(declare(declaration, target))
}

/// Puts `declaration` where the target's functions see it.
fn declare(declaration: TokenStream, target: Target) -> TokenStream {
    match target {
        Target::Function(mut function) => {
            // Other attributes look for a future in the last statement, so this goes first.
            (function.block.stmts).insert(0, Stmt::Item(Item::Verbatim(declaration)));
            function.into_token_stream()
        }
        Target::Impl(block) => quote!(const _: () = { #declaration #block };),
        Target::Trait(block) => quote!(#declaration #block),
        Target::Mod(mut block) => {
            if let Some((_, items)) = &mut block.content {
                items.push(Item::Verbatim(declaration));
            }
            block.into_token_stream()
        }
    }
}

fn parts_of(function: &mut ItemFn) -> Function<'_> {
    Function {
        attributes: &mut function.attrs,
        signature: &mut function.sig,
        body: &mut function.block,
    }
}

struct Members<'a> {
    stack: Stack,
    options: &'a Options,
    /// The path of the limit's counter from here. Functions inside functions have none.
    counter: Option<TokenStream>,
    counted: usize,
    errors: Errors,
}

impl Members<'_> {
    /// Guards the function that the attribute itself stands on.
    fn guard_target(&mut self, function: Function<'_>) {
        match attributes::refusal(self.stack, function.attributes, function.signature) {
            Some(refusal) => self.errors.add(refusal),
            None => self.guard(function, true),
        }
    }

    fn guard_impl(&mut self, block: &mut ItemImpl) {
        block.attrs.extend(lints::for_impl(block));
        visit_mut::visit_item_impl_mut(self, block);
    }

    fn guard_member(&mut self, function: Function<'_>) {
        let name: &Ident = &function.signature.ident;
        let recurses = || calls(function.body.to_token_stream(), name);
        if let Some(refusal) =
            attributes::refusal(self.stack, function.attributes, function.signature)
        {
            let is_claimed: bool = !is_unclaimed(function.attributes);
            if function.signature.constness.is_none() && !is_claimed && recurses() {
                self.errors.add(refusal);
            }
            return self.guard_nested(function.body);
        }
        if self.yields(function.attributes) {
            return;
        }
        let is_counted: bool = returns_result(&function.signature.output);
        if self.counter.is_some() && !is_counted && recurses() {
            let message: String = format!(
                "`limit` cannot count `{name}`, since the name of its return type does not end in \
                 `Result`; give it a `#[deep]` of its own, with or without a limit"
            );
            self.errors.at(name, message);
        }
        self.guard(function, is_counted);
    }

    fn guard(&mut self, function: Function<'_>, is_counted: bool) {
        self.guard_nested(function.body);
        let count: Option<Count<'_>> = (self.options.limit.as_ref().zip(self.counter.clone()))
            .filter(|_| is_counted)
            .map(|(limit, calls)| Count {
                runtime: &self.options.runtime,
                limit,
                calls,
            });
        self.counted += usize::from(count.is_some());
        function.guard(self.stack, &self.options.runtime, count.as_ref());
    }

    fn guard_nested(&mut self, body: &mut syn::Block) {
        // What a grown function calls is on the large stack already.
        if self.stack == Stack::AtOnce {
            return;
        }
        let counter: Option<TokenStream> = self.counter.take();
        self.visit_block_mut(body);
        self.counter = counter;
    }

    /// Whether an item is left to its own attribute. Where that may be compiled out, the item gets
    /// a `#[deep]` for that case. A `#[grow]` only waits for its turn.
    fn yields(&self, attributes: &mut Vec<Attribute>) -> bool {
        let runtime: &Path = &self.options.runtime;
        match claim(attributes) {
            Claim::Never => return false,
            _ if self.stack == Stack::AtOnce => {
                attributes.push(parse_quote!(#[#runtime::grow(crate = #runtime)]));
            }
            Claim::Always => {}
            Claim::When(claimed) => {
                attributes.push(
                    parse_quote!(#[cfg_attr(not(#claimed), #runtime::deep(crate = #runtime))]),
                );
            }
        }
        true
    }
}

impl VisitMut for Members<'_> {
    fn visit_item_fn_mut(&mut self, function: &mut ItemFn) {
        self.guard_member(parts_of(function));
    }

    fn visit_impl_item_fn_mut(&mut self, method: &mut ImplItemFn) {
        self.guard_member(Function {
            attributes: &mut method.attrs,
            signature: &mut method.sig,
            body: &mut method.block,
        });
    }

    fn visit_trait_item_fn_mut(&mut self, method: &mut TraitItemFn) {
        if let Some(body) = &mut method.default {
            self.guard_member(Function {
                attributes: &mut method.attrs,
                signature: &mut method.sig,
                body,
            });
        }
    }

    fn visit_item_impl_mut(&mut self, block: &mut ItemImpl) {
        if !self.yields(&mut block.attrs) {
            self.guard_impl(block);
        }
    }

    fn visit_item_trait_mut(&mut self, block: &mut ItemTrait) {
        if !self.yields(&mut block.attrs) {
            visit_mut::visit_item_trait_mut(self, block);
        }
    }

    fn visit_item_mod_mut(&mut self, block: &mut ItemMod) {
        if !self.yields(&mut block.attrs) {
            let from_inside: Option<TokenStream> =
                self.counter.as_ref().map(|path| quote!(super::#path));
            let counter: Option<TokenStream> = mem::replace(&mut self.counter, from_inside);
            visit_mut::visit_item_mod_mut(self, block);
            self.counter = counter;
        }
    }
}

/// Whether `tokens` show a call `name(…)`, `self.name(…)` or `Self::name(…)`.
fn calls(tokens: TokenStream, name: &Ident) -> bool {
    let is_own = |prefix: &Prefix| matches!(prefix, Prefix::None) || prefix.is_self();
    (calls_in(tokens).iter()).any(|call| call.name == *name && is_own(&call.prefix))
}
