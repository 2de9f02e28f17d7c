//! Tells the closure around a body what the function's return type told the body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Block, Expr, Ident, Path, PathArguments, ReturnType, Stmt, TraitBound, Type, TypeParamBound,
    parse_quote,
};

use crate::emit::hygienic;
use crate::visit_mut::{self, VisitMut};

/// The return type as a closure can state it, which is with `_` for each `impl Trait`.
pub(super) fn closure_type(output: &ReturnType) -> TokenStream {
    match output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, returned) => {
            let mut returned: Type = (**returned).clone();
            Opaque::default().visit_type_mut(&mut returned);
            returned.into_token_stream()
        }
    }
}

/// Gives a closure at the end of `body` the signature that `-> impl Fn(…)` would have given it.
pub(super) fn hint_returned_closure(runtime: &Path, output: &ReturnType, body: &mut Block) {
    let mut opaque: Opaque = Opaque::default();
    opaque.visit_return_type_mut(&mut output.clone());
    if let ([signature], Some(closure @ Expr::Closure(_))) =
        (opaque.signatures.as_mut_slice(), result_of(body))
    {
        Opaque::default().visit_trait_bound_mut(signature);
        let slot: Ident = hygienic("__slot");
        *closure = Expr::Verbatim(quote!({
            let mut #slot = ::core::option::Option::None;
            let _: *const dyn #signature = #runtime::__stack::keep(&mut #slot, #closure);
            #slot.unwrap()
        }));
    }
}

/// The last expression of `body`, without blocks, `return`, and wrappers such as `Ok(…)`,
/// `Box::pin(…)` and `.boxed()`.
pub(super) fn result_of(body: &mut Block) -> Option<&mut Expr> {
    match body.stmts.last_mut()? {
        Stmt::Expr(last, None) | Stmt::Expr(last @ Expr::Return(_), _) => unwrapped(last),
        _ => None,
    }
}

fn unwrapped(expression: &mut Expr) -> Option<&mut Expr> {
    let is_wrapper: bool = match expression {
        Expr::Call(call) => matches!(&*call.func, Expr::Path(callee)
            if call.args.len() == 1 && is_wrapper(&callee.path)),
        Expr::MethodCall(call) => call.method == "boxed" || call.method == "boxed_local",
        Expr::Block(_) | Expr::Group(_) | Expr::Paren(_) | Expr::Return(_) => true,
        _ => false,
    };
    if !is_wrapper {
        return Some(expression);
    }
    match expression {
        Expr::Block(inner) => result_of(&mut inner.block),
        Expr::Call(call) => unwrapped(call.args.first_mut()?),
        Expr::Group(inner) => unwrapped(&mut inner.expr),
        Expr::MethodCall(call) => unwrapped(&mut call.receiver),
        Expr::Paren(inner) => unwrapped(&mut inner.expr),
        Expr::Return(inner) => unwrapped(inner.expr.as_mut()?),
        _ => None,
    }
}

fn is_wrapper(callee: &Path) -> bool {
    let names: Vec<String> = callee
        .segments
        .iter()
        .map(|it| it.ident.to_string())
        .collect();
    match names.as_slice() {
        [.., name] if name == "Ok" || name == "Some" => true,
        [.., owner, name] => {
            ["Box", "Rc", "Arc"].contains(&owner.as_str()) && (name == "new" || name == "pin")
        }
        _ => false,
    }
}

/// Replaces each `impl Trait` with `_`, and keeps the bounds of the form `Fn(…)`.
#[derive(Default)]
struct Opaque {
    signatures: Vec<TraitBound>,
}

impl VisitMut for Opaque {
    fn visit_type_mut(&mut self, kind: &mut Type) {
        let Type::ImplTrait(opaque) = kind else {
            return visit_mut::visit_type_mut(self, kind);
        };
        for bound in &opaque.bounds {
            let TypeParamBound::Trait(bound) = bound else {
                continue;
            };
            if bound.path.segments.last().is_some_and(|last| {
                matches!(last.arguments, PathArguments::Parenthesized(_))
                    && last.ident.to_string().starts_with("Fn")
            }) {
                self.signatures.push(bound.clone());
            }
        }
        *kind = parse_quote!(_);
    }
}
