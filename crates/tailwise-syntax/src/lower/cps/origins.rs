//! Which expressions borrow only what outlives the frame.
//!
//! This only chooses which tail calls to try. The borrow checker has the last word, so a mistake
//! here could not be unsound; it would be a compile error, which is why the rules are narrow.

use std::collections::HashMap;

use syn::{
    Block, Expr, FnArg, GenericArgument, Ident, Item, ItemFn, Local, Pat, PathArguments, Type,
    UnOp, parse_quote,
};

use crate::analysis::shapes::{self, bare, bare_type, leaves};
use crate::analysis::{Call, bindings, parameter_types};
use crate::visit_mut::{self, VisitMut};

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

/// What is known of a value, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// It may borrow from the frame.
    Unknown,
    /// It may be passed on, but a reference to a part of it would point into the frame.
    Passable,
    /// It is an `Option` or a tuple of outer references.
    References,
    /// It is a reference to memory that outlives the frame.
    Reference,
}

/// The names in scope at one place, each with its origin, innermost last.
#[derive(Clone)]
pub(super) struct Origins(Vec<(Ident, Origin)>);

/// Finds the [`Origins`] at calls, which it knows by their text.
struct Walker {
    scope: Origins,
    /// For each place where that text stands.
    at_calls: HashMap<String, Vec<Origins>>,
}

/// For the text of each of `calls`, the origins at each place where it stands in `function`.
pub(super) fn at_calls(function: &ItemFn, calls: &[&Call]) -> HashMap<String, Vec<Origins>> {
    let mut walker: Walker = Walker {
        scope: Origins(Vec::new()),
        at_calls: calls
            .iter()
            .map(|call| (shapes::text(&call.expr), Vec::new()))
            .collect(),
    };
    for (input, ty) in function
        .sig
        .inputs
        .iter()
        .zip(parameter_types(&function.sig))
    {
        let (scope, origin): (&mut Origins, Origin) = (&mut walker.scope, declared(&ty));
        match input {
            FnArg::Receiver(receiver) => scope.0.push((receiver.self_token.into(), origin)),
            FnArg::Typed(typed) => match &*typed.pat {
                // Its type keeps a parameter from borrowing a local, even if it is assigned.
                Pat::Ident(name) if name.by_ref.is_none() => {
                    scope.0.push((name.ident.clone(), origin))
                }
                pattern => scope.bind(pattern, origin, false),
            },
        }
    }
    walker.visit_block_mut(&mut function.block.clone());
    walker.at_calls
}

impl Origins {
    pub fn value(&self, expr: &Expr) -> Origin {
        if let Some(inner) = unwrapped(expr) {
            let is_view: bool = self.value(inner) >= Origin::References;
            return if is_view {
                Origin::Reference
            } else {
                Origin::Unknown
            };
        }
        if let Some(inner) = shapes::argument_of(expr, &["Some"]) {
            return self.together([inner]);
        }
        match bare(expr) {
            Expr::Reference(reference) if self.is_outer_place(&reference.expr) => Origin::Reference,
            Expr::MethodCall(call)
                if is_view(&call.method) && self.outer_place(&call.receiver).is_some() =>
            {
                let has_plain_arguments: bool =
                    call.args.iter().all(|it| matches!(bare(it), Expr::Lit(_)));
                if has_plain_arguments {
                    Origin::References
                } else {
                    Origin::Unknown
                }
            }
            Expr::Tuple(tuple) => self.together(&tuple.elems),
            Expr::Lit(_) => Origin::Passable,
            Expr::Path(path) => {
                let binding: Option<&(Ident, Origin)> =
                    self.0.iter().rfind(|(name, _)| path.path.is_ident(name));
                binding.map_or(Origin::Unknown, |(_, origin)| *origin)
            }
            place if self.is_outer_place(place) => Origin::Passable,
            _ => Origin::Unknown,
        }
    }

    /// A place outside the frame at which to look for the methods and fields of `expr`.
    pub fn outer_place(&self, expr: &Expr) -> Option<Expr> {
        if self.is_outer_place(expr) {
            return Some(expr.clone());
        }
        (self.value(expr) == Origin::Reference).then(|| parse_quote!((*#expr)))
    }

    fn is_outer_place(&self, expr: &Expr) -> bool {
        let base: &Expr = match bare(expr) {
            Expr::Field(field) => &field.base,
            Expr::Index(index) => &index.expr,
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => &unary.expr,
            _ => return false,
        };
        self.is_outer_place(base) || self.value(base) == Origin::Reference
    }

    fn together<'a>(&self, parts: impl IntoIterator<Item = &'a Expr>) -> Origin {
        let origins = parts.into_iter().map(|part| self.value(part));
        origins.fold(Origin::References, Origin::min)
    }

    fn bind_to(&mut self, pattern: &Pat, matched: &Expr) {
        self.bind(pattern, self.value(matched), self.is_outer_place(matched));
    }

    fn bind(&mut self, pattern: &Pat, matched: Origin, is_outer_place: bool) {
        let copies_out: bool = leaves(pattern).any(|token| token.to_string() == "&");
        let is_whole: bool = matches!(pattern, Pat::Ident(_));
        for (binding, _) in bindings(pattern) {
            let origin: Origin = match (binding.by_ref, binding.mutability) {
                (Some(_), _) if is_outer_place || (matched == Origin::Reference && !is_whole) => {
                    Origin::Reference
                }
                (Some(_), _) | (None, Some(_)) => Origin::Unknown,
                _ if is_whole => matched,
                _ if copies_out => matched.min(Origin::Passable),
                _ if matched == Origin::References && binding.subpat.is_none() => Origin::Reference,
                _ => matched,
            };
            self.0.push((binding.ident, origin));
        }
    }
}

impl Walker {
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer: usize = self.scope.0.len();
        visit(self);
        self.scope.0.truncate(outer);
    }
}

impl VisitMut for Walker {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|walker| visit_mut::visit_block_mut(walker, block));
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if matches!(expr, Expr::Call(_) | Expr::MethodCall(_))
            && let Some(places) = self.at_calls.get_mut(&shapes::text(&expr))
        {
            places.push(self.scope.clone());
        }
        match expr {
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.scope.bind_to(&test.pat, &test.expr);
            }
            Expr::If(branch) => {
                self.scoped(|walker| {
                    walker.visit_expr_mut(&mut branch.cond);
                    walker.visit_block_mut(&mut branch.then_branch);
                });
                branch
                    .else_branch
                    .iter_mut()
                    .for_each(|(_, other)| self.visit_expr_mut(other));
            }
            Expr::Match(choice) => {
                self.visit_expr_mut(&mut choice.expr);
                for arm in &mut choice.arms {
                    self.scoped(|walker| {
                        let pattern: &Pat = if let Pat::Guard(guarded) = &arm.pat {
                            &guarded.pat
                        } else {
                            &arm.pat
                        };
                        walker.scope.bind_to(pattern, &choice.expr);
                        walker.visit_arm_mut(arm);
                    });
                }
            }
            Expr::ForLoop(repeat) => self.scoped(|walker| {
                walker.scope.bind(&repeat.pat, Origin::Unknown, false);
                visit_mut::visit_expr_for_loop_mut(walker, repeat);
            }),
            Expr::While(repeat) => {
                self.scoped(|walker| visit_mut::visit_expr_while_mut(walker, repeat))
            }
            // No call in these is rewritten.
            Expr::Closure(_) | Expr::Async(_) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        visit_mut::visit_local_mut(self, local);
        let pattern: &Pat = if let Pat::Type(typed) = &local.pat {
            &typed.pat
        } else {
            &local.pat
        };
        match &local.init {
            Some(init) => self.scope.bind_to(pattern, &init.expr),
            None => self.scope.bind(pattern, Origin::Unknown, false),
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

fn is_view(method: &Ident) -> bool {
    VIEWS.iter().any(|name| method == name)
}

/// `inner` in `inner?`, `inner.unwrap()` or `inner.expect(…)`.
fn unwrapped(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Try(attempt) => Some(&attempt.expr),
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
            Some(&call.receiver)
        }
        _ => None,
    }
}

/// The origin of a parameter of this type.
fn declared(ty: &Type) -> Origin {
    if let Type::Path(named) = bare_type(ty)
        && let Some(last) = named
            .path
            .segments
            .last()
            .filter(|last| last.ident == "Option")
        && let PathArguments::AngleBracketed(list) = &last.arguments
        && let Some(GenericArgument::Type(inner)) = list.args.first()
        && matches!(bare_type(inner), Type::Reference(_))
    {
        return Origin::References;
    }
    if matches!(bare_type(ty), Type::Reference(_)) {
        Origin::Reference
    } else {
        Origin::Passable
    }
}
