//! Finds the expressions that give a body its value.

use std::iter::{repeat, repeat_n};

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Block, Expr, GenericArgument, Item, Path, PathArguments, Stmt, Token, Type};

use crate::analysis::shapes::{bare_type, path_of};
use crate::visit_mut::{self, VisitMut};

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

/// Where a part of the function's result stands in the whole.
#[derive(Clone)]
pub(super) struct Place<'a> {
    /// The part of the return type.
    pub kind: &'a Type,
    /// What is around it, from the outside in.
    layers: Vec<Layer>,
}

#[derive(Clone)]
enum Layer {
    /// A wrapper such as `Ok`.
    Call(Path),
    /// A tuple or an array, with this many elements before and after.
    List(Delimiter, usize, usize),
}

impl<'a> Place<'a> {
    fn inside(&self, layer: Layer, kind: &'a Type) -> Self {
        let layers: Vec<Layer> = self.layers.iter().cloned().chain([layer]).collect();
        Self { kind, layers }
    }

    /// A whole result, with `part` in this place and `filler` in every other.
    pub fn whole(&self, part: TokenStream, filler: &TokenStream) -> TokenStream {
        self.layers
            .iter()
            .rev()
            .fold(part, |inner, layer| match layer {
                Layer::Call(wrapper) => quote!(#wrapper(#inner)),
                &Layer::List(delimiter, before, after) => {
                    let (before, after) = (repeat_n(filler, before), repeat_n(filler, after));
                    Group::new(delimiter, quote!(#(#before,)* #inner, #(#after,)*))
                        .into_token_stream()
                }
            })
    }
}

/// Calls `visit` with each part of each value that `body` may return, as far as both the value and
/// the type `returned` are written as tuples and wrappers.
pub(super) fn each_result<'a>(
    body: &mut Block,
    returned: &'a Type,
    visit: &mut dyn FnMut(&mut Expr, &Place<'a>),
) {
    let whole: Place<'a> = Place {
        kind: returned,
        layers: Vec::new(),
    };
    let mut results: Results<'a, '_> = Results {
        whole: whole.clone(),
        visit,
    };
    results.visit_block_mut(body);
    results.block(body, &whole);
}

struct Results<'a, 'b> {
    whole: Place<'a>,
    visit: &'b mut dyn FnMut(&mut Expr, &Place<'a>),
}

impl<'a> Results<'a, '_> {
    fn block(&mut self, block: &mut Block, place: &Place<'a>) {
        if let Some(Stmt::Expr(last, None)) = block.stmts.last_mut() {
            self.value(last, place);
        }
    }

    fn list(
        &mut self,
        delimiter: Delimiter,
        elements: &mut Punctuated<Expr, Token![,]>,
        kinds: &mut dyn Iterator<Item = &'a Type>,
        place: &Place<'a>,
    ) {
        let count: usize = elements.len();
        for (index, (element, kind)) in elements.iter_mut().zip(kinds).enumerate() {
            let layer: Layer = Layer::List(delimiter, index, count - index - 1);
            self.value(element, &place.inside(layer, kind));
        }
    }

    fn value(&mut self, value: &mut Expr, place: &Place<'a>) {
        match (&mut *value, bare_type(place.kind)) {
            (Expr::Block(inner), _) => self.block(&mut inner.block, place),
            (Expr::Unsafe(inner), _) => self.block(&mut inner.block, place),
            (Expr::Group(inner), _) => self.value(&mut inner.expr, place),
            (Expr::Paren(inner), _) => self.value(&mut inner.expr, place),
            (Expr::If(choice), _) => {
                self.block(&mut choice.then_branch, place);
                if let Some((_, otherwise)) = &mut choice.else_branch {
                    self.value(otherwise, place);
                }
            }
            (Expr::Match(choice), _) => {
                (choice.arms.iter_mut()).for_each(|arm| self.value(&mut arm.body, place));
            }
            (Expr::Tuple(tuple), Type::Tuple(kinds)) => {
                self.list(
                    Delimiter::Parenthesis,
                    &mut tuple.elems,
                    &mut kinds.elems.iter(),
                    place,
                );
            }
            (Expr::Array(array), Type::Array(kind)) => {
                self.list(
                    Delimiter::Bracket,
                    &mut array.elems,
                    &mut repeat(&*kind.elem),
                    place,
                );
            }
            (Expr::Call(call), Type::Path(named)) if call.args.len() == 1 => {
                let wrapper: Option<&Path> = path_of(&call.func).filter(|path| is_wrapper(path));
                let (Some(wrapper), Some(kind)) = (wrapper, first_argument(&named.path)) else {
                    return (self.visit)(value, place);
                };
                let inside: Place<'a> = place.inside(Layer::Call(wrapper.clone()), kind);
                self.value(&mut call.args[0], &inside);
            }
            _ => (self.visit)(value, place),
        }
    }
}

impl VisitMut for Results<'_, '_> {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if !matches!(expression, Expr::Async(_) | Expr::Closure(_)) {
            visit_mut::visit_expr_mut(self, expression);
        }
        if let Expr::Return(syn::ExprReturn {
            expr: Some(value), ..
        }) = expression
        {
            self.value(value, &self.whole.clone());
        }
    }
}

fn first_argument(path: &Path) -> Option<&Type> {
    let PathArguments::AngleBracketed(list) = &path.segments.last()?.arguments else {
        return None;
    };
    list.args.iter().find_map(|argument| match argument {
        GenericArgument::Type(kind) => Some(kind),
        _ => None,
    })
}
