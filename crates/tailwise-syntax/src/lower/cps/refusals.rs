//! What cannot be lowered, and the way out.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Error, ItemFn, ReturnType, Type};

use super::attributes;
use super::plan::{Plan, Treatment};
use crate::analysis::shapes::{bare_type, mentions};
use crate::analysis::{Call, CallForm, is_generic};
use crate::errors::Errors;

pub(super) const NO_RECURSION: &str = "`#[cps]` sees no recursive call here; for mutual recursion, \
    put it on a `mod` or an `impl` that holds all the functions, and for recursion through trait \
    objects or other code, use `#[deep]`";

pub(super) fn validate(plan: &Plan<'_>) -> syn::Result<()> {
    let mut errors: Errors = Errors::default();
    let functions = || {
        plan.cycles
            .iter()
            .flatten()
            .map(|&member| plan.function(member))
    };
    functions()
        .filter_map(refusal)
        .for_each(|error| errors.add(error));
    for (_, call) in plan.calls_with(Treatment::Step) {
        if let Some(message) = obstacle(call) {
            errors.add(Error::new(call.span, message));
        }
        if call.form == CallForm::Bare && !call.certain && is_generic(plan.analysis.callee(call)) {
            let message: &str = "a glob import in this body may give this name another meaning; \
                import what you need by name, or use `#[deep]`";
            errors.add(Error::new(call.span, message));
        }
    }
    let counts_none: bool =
        !plan.cycles.is_empty() && !functions().any(|function| plan.counts(function));
    if let Some(limit) = plan.options.limit.as_ref().filter(|_| counts_none) {
        errors.at(
            &limit.error,
            "no recursive function here returns a `Result` to put this error in",
        );
    }
    errors.finish()
}

/// A call that may be recursive and cannot be lowered says more than that there is none.
pub(super) fn nothing_to_lower(plan: &Plan<'_>) -> Error {
    plan.calls_with(Treatment::Namesake)
        .filter(|(_, call)| call.form == CallForm::Method || plan.analysis.names_trait(call))
        .find_map(|(caller, call)| {
            let here: Option<Error> = obstacle(call).map(|message| Error::new(call.span, message));
            here.or_else(|| refusal(plan.function(caller)))
        })
        .unwrap_or_else(|| Error::new(Span::call_site(), NO_RECURSION))
}

/// The error for a call that cannot go to a step, if it turns out to be recursive.
pub(super) fn if_recursive(plan: &Plan<'_>, caller: usize, call: &Call) -> String {
    let of_functions = || {
        [caller, call.callee]
            .into_iter()
            .find_map(|member| refusal(plan.function(member)))
    };
    obstacle(call)
        .or_else(|| Some(of_functions()?.to_string()))
        .unwrap_or_else(|| {
            "`#[cps]` cannot rewrite a recursive call in this form or on this cycle; write it as a \
         method call or with `Self::`, outside closures, or use `#[deep]`"
                .to_owned()
        })
}

/// Why this call cannot suspend its function.
pub(super) fn obstacle(call: &Call) -> Option<String> {
    const LOOP: &str = "call it in a `for` loop, or use `#[deep]`";
    let place: String = match (&call.within.unknown_macro, call.form) {
        _ if call.within.closure => format!("in a closure or an `async` block; {LOOP}"),
        (Some(name), _) => format!(
            "in the arguments of `{name}!`, which may do anything with them; bind the result with \
             `let` first, or use `#[deep]`"
        ),
        (None, CallForm::Tokens) => {
            "in a macro's own syntax; write it in the function's body, or use `#[deep]`".to_owned()
        }
        (None, CallForm::Value) => format!("through a function that is passed as a value; {LOOP}"),
        (None, _) => return None,
    };
    Some(format!("`#[cps]` cannot rewrite a recursive call {place}"))
}

/// Why this function cannot have a step.
pub(super) fn refusal(function: &ItemFn) -> Option<Error> {
    let because = |tokens: &dyn ToTokens, what: &str, way_out: &str| -> Option<Error> {
        Some(Error::new_spanned(
            tokens,
            format_args!("`#[cps]` cannot lower {what}; {way_out}"),
        ))
    };
    if let Some(constness) = &function.sig.constness {
        let way_out: &str = "remove `const`, or use `#[tailrec]` if the calls are tail calls";
        return because(constness, "a `const fn`, which has no heap", way_out);
    }
    if let Some(asyncness) = &function.sig.asyncness {
        return because(asyncness, "an `async fn`", "use `#[deep]`");
    }
    match &function.sig.output {
        ReturnType::Type(_, output)
            if mentions(output, "impl") || matches!(bare_type(output), Type::Never(_)) =>
        {
            return because(
                output,
                "a function with this return type",
                "return a named type, or use `#[deep]`",
            );
        }
        _ => {}
    }
    if let Some(meta) = attributes::find(&function.attrs, "track_caller") {
        let way_out: &str = "move the recursion to a helper, and pass it `Location::caller()`";
        return because(&meta, "a `#[track_caller]` function", way_out);
    }
    because(
        &attributes::first_macro(&function.attrs)?,
        "a function of a block before this attribute has rewritten it",
        "put `#[cps]` on the function itself if it calls only itself, or use `#[deep]`",
    )
}
