//! Two things that a free function's bare name must not hide.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Expr, Ident, Path};

use super::Context;
use super::plan::Role;
use super::state::State;
use crate::analysis::shapes::bare;
use crate::analysis::{Analysis, Call, CallForm, Member, Owner, Position};
use crate::checks::shadow::shadow;

pub fn has_bare_call(member: &Member) -> bool {
    member.calls.iter().any(|call| call.form == CallForm::Bare)
}

/// Proof that a lone function's calls do lead to where it stands.
///
/// In an `impl`, a bare name means some free namesake, and a `const fn` cannot ask at run time what a
/// path means. So an item is put beside the function, and named as the calls name the function.
#[derive(Default)]
pub struct Sibling {
    pub item: TokenStream,
    pub uses: TokenStream,
}

impl Sibling {
    pub fn of(analysis: &Analysis) -> Self {
        let member: &Member = &analysis.members[0];
        let first_bare: Option<&Call> =
            member.calls.iter().find(|call| call.form == CallForm::Bare);
        let is_const: bool = member.function.sig.constness.is_some();
        let calls: Vec<&Call> = match first_bare {
            _ if !matches!(analysis.owner(), Owner::Unknown) => Vec::new(),
            Some(call) => vec![call],
            None => {
                let ends_outcome = |call: &&Call| {
                    call.position == Position::Tail
                        || member
                            .outcomes
                            .iter()
                            .any(|outcome| outcome.last_call == Some(call.index))
                };
                member
                    .calls
                    .iter()
                    .filter(|_| is_const)
                    .filter(ends_outcome)
                    .collect()
            }
        };
        if calls.is_empty() {
            return Self::default();
        }
        // The name is all that rustc's message will show.
        let name: Ident = format_ident!(
            "__IN_AN_IMPL_WRITE_Self_BEFORE_{}",
            member.name(),
            span = Span::call_site()
        );
        let paths = calls.into_iter().filter_map(|call| {
            let Expr::Call(written) = &call.expr else {
                return None;
            };
            let Expr::Path(mut path) = bare(&written.func).clone() else {
                return None;
            };
            *path.path.segments.last_mut()? =
                Ident::new(&name.to_string(), Span::call_site().located_at(call.span)).into();
            Some(path)
        });
        Self {
            uses: quote!(#(let () = #paths;)*),
            item: quote!(const #name: () = ();),
        }
    }
}

/// Functions that shadow the loop's members, so that a call which a macro hides fails to compile.
pub fn shadows(context: Context<'_>, state: &State) -> TokenStream {
    let members: &[Member] = &context.analysis.members;
    let is_free: bool = match context.analysis.owner() {
        Owner::Module => true,
        Owner::Unknown => has_bare_call(&members[0]),
        _ => false,
    };
    let mut is_shadowed: Vec<bool> = vec![is_free; members.len()];
    for caller in state.members() {
        for (call, role) in members[caller]
            .calls
            .iter()
            .zip(&context.plan.roles[caller])
        {
            let stays: bool = !(call.certain && matches!(role, Role::Jump(_)));
            is_shadowed[call.callee] &= !(stays && call.form != CallForm::Qualified);
        }
    }
    let support: TokenStream = context.support();
    let runtime: &Path = &context.options.runtime;
    // With no type of the call in it, rustc reports it at the whole call.
    let never = |_: &Ident| quote!(for<'a> &'a (): #support::HiddenCall);
    state
        .members()
        .filter(|&member| is_shadowed[member])
        .map(|member| shadow(runtime, &members[member].function, &never))
        .collect()
}
