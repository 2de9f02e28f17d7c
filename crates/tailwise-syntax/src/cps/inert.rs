//! The methods of std whose results, going by their names, have no destructor.

use syn::Expr;

use crate::analysis::shapes::bare;

/// Methods of std that give a view of their receiver: a reference, or an `Option` of references.
const VIEWS: [&str; 14] = [
    "as_bytes",
    "as_deref",
    "as_deref_mut",
    "as_mut",
    "as_mut_slice",
    "as_ref",
    "as_slice",
    "as_str",
    "split_first",
    "split_first_mut",
    "split_last",
    "split_last_mut",
    "strip_prefix",
    "strip_suffix",
];

/// Others whose result has no destructor.
const BORROWING: &[&str] = &[
    "bytes",
    "chars",
    "first",
    "first_mut",
    "get",
    "get_mut",
    "iter",
    "iter_mut",
    "keys",
    "last",
    "last_mut",
    "len",
    "lines",
    "split",
    "split_whitespace",
    "trim",
    "trim_end",
    "trim_start",
    "values",
];

/// Adaptors that add no destructor to an iterator.
const ADAPTORS: &[&str] = &[
    "cloned",
    "copied",
    "enumerate",
    "filter",
    "filter_map",
    "map",
    "rev",
    "skip",
    "skip_while",
    "take",
    "take_while",
];

pub(super) fn is_view(method: &syn::Ident) -> bool {
    VIEWS.iter().any(|name| method == name)
}

/// `inner` in `inner?`, `inner.unwrap()` or `inner.expect(…)`.
pub(super) fn unwrapped(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Try(attempt) => Some(&attempt.expr),
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
            Some(&call.receiver)
        }
        _ => None,
    }
}

/// Whether this value, by its looks, has no destructor.
pub(super) fn looks_inert(mut value: &Expr) -> bool {
    while let Expr::MethodCall(call) = bare(value)
        && ADAPTORS.iter().any(|name| call.method == name)
    {
        value = &call.receiver;
    }
    while let Some(inner) = unwrapped(value) {
        value = inner;
    }
    match bare(value) {
        Expr::MethodCall(call) => {
            is_view(&call.method) || BORROWING.iter().any(|name| call.method == name)
        }
        Expr::Binary(_) | Expr::Unary(_) | Expr::Cast(_) | Expr::Range(_) => true,
        _ => false,
    }
}
