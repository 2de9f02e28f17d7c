//! Which `impl` of a generic trait the arguments of a call choose.
//!
//! `self.visit(child)` in `impl Visit<Term>` goes to `impl Visit<Box<Term>>` if there is one and `child`
//! is a `&Box<Term>`. As an argument of the member it would be coerced, and that `impl` skipped. So a
//! copy of the call, never run, shows the types that its arguments really have.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Path, Signature, Token, Type, parse_quote};

use super::function::same;
use crate::analysis::shapes::{self, bare, leaves, mentions};
use crate::analysis::temporaries::{is_constant, owns_nothing};
use crate::analysis::{Call, generic_names, parameter_types, without_lifetimes};
use crate::emit::hygienic;

/// The route `found`, unless the arguments choose another `impl`. `None` if none of them could.
pub(super) fn narrow(
    runtime: &Path,
    callee: &Signature,
    call: &Call,
    found: Option<&TokenStream>,
    statement: &dyn Fn(&Expr) -> TokenStream,
) -> Option<TokenStream> {
    let mut copy: Expr = call.expr.clone();
    let receivers: usize = usize::from(callee.receiver().is_some());
    let pairs = after_receiver(&mut copy, callee)
        // After one that a `cfg` may remove, the positions are unknown.
        .take_while(|argument| !shapes::text(&**argument).starts_with('#'))
        .zip(parameter_types(callee).into_iter().skip(receivers));
    let route: Ident = hygienic("__so_far");
    let (mut witnesses, mut answers): (Vec<Ident>, Vec<TokenStream>) = Default::default();
    for (argument, ty) in pairs {
        // A closure needs its callee in sight, for the types of its parameters.
        let is_closure: bool = matches!(bare(shapes::without_borrow(argument)), Expr::Closure(_));
        if may_choose(callee, &ty) && !is_closure {
            let (witness, ty): (Ident, Type) = (
                hygienic(format!("__given_{}", witnesses.len())),
                without_lifetimes(ty),
            );
            *argument = parse_quote!(#witness.pass(#argument));
            // `next_call` hides the types of a namesake's arguments, which a comparison might settle.
            let declared: TokenStream = quote!(#runtime::__checks::Witness::<#ty>::NEW);
            answers.push(same(
                runtime,
                &quote!(#route.next_call(#witness)),
                &declared,
            ));
            witnesses.push(witness);
        }
    }
    let found: TokenStream = found
        .cloned()
        .unwrap_or(quote!(#runtime::__checks::Recursive));
    let statement: TokenStream = (!witnesses.is_empty()).then(|| statement(&copy))?;
    Some(quote! {
        (match (#found) {
            #route => {
                #(let #witnesses = #runtime::__checks::Witness::NEW;)*
                #statement
                #route #(.and(#answers))*
            }
        })
    })
}

/// Whether the type of `parameter` may be what tells one `impl` from another. The trait's arguments cannot
/// depend on the method's own.
pub fn may_choose(callee: &Signature, parameter: &Type) -> bool {
    let ty: Type = without_lifetimes(parameter.clone());
    let lifetimes = callee.generics.lifetimes().map(|it| &it.lifetime.ident);
    let mut own = generic_names(callee).chain(lifetimes);
    !mentions(&ty, "impl") && !own.any(|name| mentions(&ty, &name.to_string()))
}

/// Passes arguments such as `x.into()` through witnesses, or all of them, and returns the declarations.
/// Then they have one type in each copy of `call`, though only a namesake's own signature implies it.
pub fn share_argument_types(
    runtime: &Path,
    callee: &Signature,
    call: &Call,
    copy: &mut Expr,
    shares_all: bool,
) -> TokenStream {
    let mut declarations: TokenStream = TokenStream::new();
    let written = call
        .arguments()
        .into_iter()
        .skip(usize::from(callee.receiver().is_some()));
    for (index, (argument, written)) in after_receiver(copy, callee).zip(written).enumerate() {
        let is_open: bool = !owns_nothing(written) || is_constant(written);
        if shares_all || (is_open && !has_own_type(written)) {
            let witness: Ident = hygienic(format!("__argument_{index}"));
            *argument = parse_quote!(#witness.pass(#argument));
            declarations.extend(quote!(let #witness = #runtime::__checks::Witness::NEW;));
        }
    }
    declarations
}

/// Whether two copies of `expr` may differ in type, as closures do, or be compiled out.
pub fn has_own_type(expr: &Expr) -> bool {
    leaves(expr).any(|token| ["|", "async", "cfg"].contains(&token.to_string().as_str()))
}

fn after_receiver<'a>(
    call: &'a mut Expr,
    callee: &Signature,
) -> impl Iterator<Item = &'a mut Expr> + use<'a> {
    let (arguments, receivers): (Option<&mut Punctuated<Expr, Token![,]>>, usize) = match call {
        Expr::MethodCall(method) => (Some(&mut method.args), 0),
        Expr::Call(function) => (
            Some(&mut function.args),
            usize::from(callee.receiver().is_some()),
        ),
        _ => (None, 0),
    };
    arguments.into_iter().flatten().skip(receivers)
}
