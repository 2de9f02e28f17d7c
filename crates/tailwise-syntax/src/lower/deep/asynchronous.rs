//! The guard of an `async` body: it moves into an inner block, which is awaited through a wrapper.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Block, Expr, ExprAsync, Ident, Item, Path, ReturnType, Stmt, Type};

use super::Stack;
use super::count::Count;
use super::function::after;
use super::results::result_of;
use crate::emit::{hygienic, set_contents};
use crate::visit_mut::{self, VisitMut};

/// Guards the body of an `async fn`. `bindings` take over the parameters.
pub(super) fn guard_function(
    stack: Stack,
    runtime: &Path,
    returned: &ReturnType,
    body: &mut Block,
    bindings: TokenStream,
    count: Option<&Count<'_>>,
) {
    let output: Ident = hygienic("__output");
    let value: Ident = hygienic("__value");
    // For `!` there is nothing to coerce, and the hint would be unreachable code.
    let never: bool =
        matches!(returned, ReturnType::Type(_, kind) if matches!(**kind, Type::Never(_)));
    let hint: Option<TokenStream> = (!never).then(|| {
        quote! {
            if let ::core::option::Option::Some(#value) = #output.none() {
                return #value;
            }
        }
    });
    let declaration: Option<TokenStream> =
        (!never).then(|| quote!(let #output = #runtime::__stack::Output::UNKNOWN;));
    let check: Option<TokenStream> = count.map(Count::check);
    let inner: TokenStream = after(quote!(#hint #bindings #check), body);
    let result: TokenStream = awaited(stack, runtime, quote!(async move #inner), count);
    set_contents(body, quote!(#declaration #hint #result));
}

/// Guards an `async` block. The inner one has the user's tokens, whose edition decides what is
/// captured.
fn guard_block(stack: Stack, runtime: &Path, outer: &mut ExprAsync, count: Option<&Count<'_>>) {
    let mut inner: ExprAsync = outer.clone();
    inner.attrs.clear();
    let check = count.map(|count| Stmt::Item(Item::Verbatim(count.check())));
    inner.block.stmts.splice(..0, check);
    set_contents(
        &mut outer.block,
        awaited(stack, runtime, quote!(#inner), count),
    );
}

fn awaited(
    stack: Stack,
    runtime: &Path,
    future: TokenStream,
    count: Option<&Count<'_>>,
) -> TokenStream {
    let guarded: TokenStream = match stack {
        Stack::WhenLow => quote!(#runtime::__stack::Guarded::new(#future)),
        Stack::AtOnce => quote!(#runtime::__stack::Grown::new(#future)),
    };
    match count {
        Some(Count { calls, .. }) => quote!(#calls.during(#guarded).await),
        None => quote!(#guarded.await),
    }
}

/// Guards the `async` blocks in the body of a plain function. If one of them is the function's
/// result, it takes over `count`.
pub(super) fn guard_blocks(
    stack: Stack,
    runtime: &Path,
    body: &mut Block,
    count: &mut Option<&Count<'_>>,
) {
    let result: Option<*const ExprAsync> = returned_future(body).map(|block| &raw const *block);
    let mut blocks: Blocks<'_> = Blocks {
        stack,
        runtime,
        counted: result.and_then(|result| Some((result, count.take()?))),
    };
    blocks.visit_block_mut(body);
}

/// The `async` block at the end of `body`, bare or boxed.
pub(super) fn returned_future(body: &mut Block) -> Option<&mut ExprAsync> {
    match result_of(body)? {
        Expr::Async(block) => Some(block),
        _ => None,
    }
}

/// Whether `body` only wraps up an `async` block, and so cannot recurse when it is called.
pub(super) fn is_only_a_future(body: &Block) -> bool {
    let is_block = |expression: &Expr| matches!(expression, Expr::Async(_));
    match body.stmts.as_slice() {
        [Stmt::Expr(Expr::Call(call), None)] => {
            matches!(&*call.func, Expr::Path(callee)
                if callee.path.segments.last().is_some_and(|last| last.ident == "pin"))
                && call.args.iter().all(is_block)
        }
        [Stmt::Expr(expression, None)] => is_block(expression),
        _ => false,
    }
}

struct Blocks<'a> {
    stack: Stack,
    runtime: &'a Path,
    /// The address of the block that counts as the function's call.
    counted: Option<(*const ExprAsync, &'a Count<'a>)>,
}

impl VisitMut for Blocks<'_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let Expr::Async(block) = expression else {
            return visit_mut::visit_expr_mut(self, expression);
        };
        let count: Option<&Count<'_>> = (self.counted)
            .filter(|(counted, _)| std::ptr::eq(*counted, block))
            .map(|(_, count)| count);
        guard_block(self.stack, self.runtime, block, count);
    }
}
