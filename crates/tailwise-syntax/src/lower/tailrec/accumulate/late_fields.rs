//! The fields of a cell that stand after the call. The loop evaluates them before it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, UnOp};

use super::constructors::is_constructor;
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, Member, parameter_types};
use crate::checks::expect_type;
use crate::checks::never_run;

/// The values that `field` reads through, as `node` and `node.data` in `node.data.key`.
pub fn late_bases(field: &Expr) -> Vec<&Expr> {
    let (mut parts, mut bases): (Vec<&Expr>, Vec<&Expr>) = (vec![field], Vec::new());
    while let Some(part) = parts.pop() {
        match bare(part) {
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Unary(syn::ExprUnary { expr: base, .. }) => {
                bases.push(base);
                parts.push(base);
            }
            Expr::Call(syn::ExprCall { args: inner, .. })
            | Expr::Tuple(syn::ExprTuple { elems: inner, .. }) => parts.extend(inner),
            _ => {}
        }
    }
    bases
}

pub fn refuse_own_deref(support: &TokenStream, base: &Expr) -> TokenStream {
    let message: String = format!(
        "`accumulate` cannot take this recursive call: the `Deref` of `{}` runs after it\n\
         help: if it can run before, bind the field with `let` first",
        shapes::text(base),
    );
    let verdict: TokenStream = quote!(#support::Witness::of(&#base).look().past_deref().past_deref().past_deref().past_deref().verdict());
    never_run(expect_type(
        quote!(#support::Passes),
        verdict,
        base.span(),
        &message,
    ))
}

/// Whether `field` has the same value before the call as after it, and has no effect.
pub fn is_settled(member: &Member, call: &Call, field: &Expr) -> bool {
    let is_unsafe: bool = shapes::mentions(&member.function, "unsafe");
    let may_mutate: bool = is_unsafe
        || parameter_types(&member.function.sig)
            .iter()
            .any(|ty| shapes::mentions(ty, "mut"));
    let mut parts: Vec<&Expr> = vec![field];
    while let Some(part) = parts.pop() {
        match bare(part) {
            Expr::Lit(_) => {}
            Expr::Path(path)
                if !is_unsafe
                    || path
                        .path
                        .get_ident()
                        .is_some_and(|name| member.local_at(call, name).is_some()) => {}
            Expr::Field(access) if !may_mutate => parts.push(&access.base),
            Expr::Unary(target) if !may_mutate && matches!(target.op, UnOp::Deref(_)) => {
                parts.push(&target.expr)
            }
            Expr::Call(built) if shapes::path_of(&built.func).is_some_and(is_constructor) => {
                parts.extend(&built.args)
            }
            Expr::Tuple(tuple) => parts.extend(&tuple.elems),
            _ => return false,
        }
    }
    true
}
