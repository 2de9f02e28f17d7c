//! Where the [shadows](crate::checks::shadow) of a cycle's free functions stand.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Expr, Ident, Path, parse_quote};

use super::paths::path_of;
use super::plan::Plan;
use crate::analysis::Call;
use crate::checks::never_run;
use crate::checks::shadow::shadow;

/// The items for a body of this cycle.
pub(super) fn in_body(plan: &Plan<'_>, cycle: usize) -> Option<TokenStream> {
    plan.is_free.then(|| match plan.cycles[cycle][..] {
        [only] => shadow_of(plan, only),
        _ => {
            let module: Ident = module(plan, cycle);
            quote!(use self::#module::*;)
        }
    })
}

/// The items for the annotated module. Each body imports them, which keeps a large group linear.
pub(super) fn in_module(plan: &Plan<'_>) -> TokenStream {
    let groups = plan
        .cycles
        .iter()
        .enumerate()
        .filter(|(_, members)| members.len() > 1);
    let modules = groups.map(|(cycle, members)| {
        let (module, shadows) = (
            module(plan, cycle),
            members.iter().map(|&member| shadow_of(plan, member)),
        );
        quote!(mod #module { use super::*; #(#shadows)* })
    });
    quote!(#(#modules)*)
}

/// `value`, after a check that no glob import in the body has taken the name that `call` uses.
pub(super) fn confirm(plan: &Plan<'_>, call: &Call, value: &Expr) -> Expr {
    let (runtime, name) = (&plan.options.runtime, path_of(call));
    let arguments = plan
        .function(call.callee)
        .sig
        .inputs
        .iter()
        .map(|_| quote!(#runtime::__cps::Seen));
    let check: TokenStream = never_run(quote!(let #runtime::__cps::Seen = #name(#(#arguments),*);));
    parse_quote!(#runtime::__checks::after({ #check }, #value))
}

fn module(plan: &Plan<'_>, cycle: usize) -> Ident {
    let first: &Ident = &plan.function(plan.cycles[cycle][0]).sig.ident;
    format_ident!(
        "__shadows_of_{}_and_its_cycle",
        first,
        span = Span::call_site()
    )
}

fn shadow_of(plan: &Plan<'_>, member: usize) -> TokenStream {
    let runtime: &Path = &plan.options.runtime;
    shadow(
        runtime,
        plan.function(member),
        &|ty| quote!(#ty: #runtime::__cps::HiddenCall),
    )
}
