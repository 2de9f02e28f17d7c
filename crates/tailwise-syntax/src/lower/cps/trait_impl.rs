//! A trait's `impl` has no room for steps, so they go in a private trait beside it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Ident, ItemFn, ItemImpl, Path, Signature};

use super::attributes;
use super::function::{Lowered, without_mut_self};
use super::plan::{Plan, Treatment};
use crate::Target;
use crate::analysis::shapes::cfgs;
use crate::analysis::{Call, Owner, is_generic};
use crate::checks::{callee, expect_type, never_run};
use crate::emit::hygienic;
use crate::emit::private_trait::PrivateTrait;

pub(super) fn steps_trait(block: &ItemImpl) -> PrivateTrait<'_> {
    PrivateTrait::new(format_ident!("__Steps"), block)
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
    // A step is less generic than its method may be, so it may coerce where that does not.
    let items: TokenStream = steps_trait(block).items(
        declarations.collect(),
        quote!(#[allow(clippy::explicit_auto_deref)]),
        quote!(#(#steps)*),
    );
    let lints: Vec<Attribute> = attributes::for_step(&block.attrs);
    quote!(#(#lints)* const _: () = { #items #implementation };)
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
        plan.function(call.callee).sig.ident == signature.ident && !plan.analysis.names_trait(call)
    };
    if !matches!(owner, Owner::TraitImpl(_))
        || !is_generic(signature)
        || !plan.calls_with(Treatment::Step).any(is_open)
    {
        return None;
    }
    let runtime: &Path = &plan.options.runtime;
    let (name, own_path) = (
        callee::instance_name(signature),
        callee::own_path(owner, signature),
    );
    let functions: [Ident; 2] = ["__found", "__own"].map(hygienic);
    let ([found, own], calls) = (&functions, functions.iter().map(forward));
    let message: &str = "this type has an inherent method of the same name, and `#[cps]` cannot tell \
        which of two generic methods a call means; write `<Self as Trait>::name(…)`, or use `#[deep]`";
    let is_same: TokenStream = callee::same_values(runtime, found, own);
    let check: TokenStream = expect_type(
        quote!(#runtime::__checks::Recursive),
        is_same,
        signature.ident.span(),
        message,
    );
    Some(never_run(quote! {
        let (#found, #own) = (Self::#name, #own_path);
        #(let _ = #calls;)*
        #check
    }))
}
