//! Past its base cases, a recurrence must make each of its calls, whatever its argument.

use quote::ToTokens;
use syn::{Block, Expr, Macro, Stmt};

use super::Unproved;
use crate::analysis::macros::{self, Kind};
use crate::analysis::shapes::{self, bare};
use crate::lower::tailrec::hole::{has_hole, is_hole};
use crate::visit_mut::{self, VisitMut};

const PANICKING: [&str; 4] = ["panic", "todo", "unimplemented", "unreachable"];

/// Refuses a call that may be skipped or repeated, and a way out before the last call.
pub fn require_all_calls(mut statements: Vec<Stmt>) -> Result<(), Unproved> {
    let mut search: Search = Search::default();
    statements
        .iter_mut()
        .for_each(|statement| search.visit_stmt_mut(statement));
    search.found.map_or(Ok(()), Err)
}

pub fn require_no_exit(statement: &Stmt) -> Result<(), Unproved> {
    let mut search: Search = Search::default();
    search.visit_stmt_mut(&mut statement.clone());
    search.exit.map_or(Ok(()), Err)
}

/// Whether `expr` ends by returning or panicking.
pub fn leaves(mut expr: &Expr) -> bool {
    loop {
        expr = match bare(expr) {
            Expr::Return(_) => return true,
            Expr::Macro(invocation) => return panics(&invocation.mac),
            Expr::Block(inner) if inner.label.is_none() => match inner.block.stmts.last() {
                Some(Stmt::Expr(last, _)) => last,
                Some(Stmt::Macro(last)) => return panics(&last.mac),
                _ => return false,
            },
            _ => return false,
        };
    }
}

pub fn block_leaves(block: &Block) -> bool {
    leaves(&syn::parse_quote!(#block))
}

fn panics(invocation: &Macro) -> bool {
    PANICKING.contains(&macros::name(invocation).as_str())
}

/// Visits in the order of evaluation.
#[derive(Default)]
struct Search {
    /// The first way out so far.
    exit: Option<Unproved>,
    found: Option<Unproved>,
}

impl Search {
    fn note_exit(&mut self, tokens: impl ToTokens) {
        let reason: &str = "this may leave the function before a recursive call, and is no base case that \
                            compares the parameter with literals";
        self.exit
            .get_or_insert_with(|| Unproved::at(tokens, reason));
    }

    fn refuse_calls_in(&mut self, part: impl ToTokens, at: impl ToTokens) {
        if has_hole(&part) {
            let reason: &str = "a recursive call in here is not made on every run, and this is no base case that \
 compares the parameter with integer literals";
            self.found.get_or_insert_with(|| Unproved::at(at, reason));
        }
    }
}

impl VisitMut for Search {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if is_hole(expr) && self.found.is_none() {
            self.found = self.exit.take();
        }
        match &*expr {
            Expr::If(branch) => {
                self.refuse_calls_in(&branch.then_branch, branch.if_token);
                self.refuse_calls_in(
                    branch.else_branch.as_ref().map(|(_, other)| other),
                    branch.if_token,
                );
            }
            Expr::Match(choice) => choice
                .arms
                .iter()
                .for_each(|arm| self.refuse_calls_in(arm, choice.match_token)),
            Expr::Binary(lazy) if shapes::is_lazy(lazy.op) => {
                self.refuse_calls_in(&lazy.right, lazy.op)
            }
            Expr::ForLoop(repeat) => self.refuse_calls_in(&repeat.body, repeat.for_token),
            Expr::While(repeat) => self.refuse_calls_in(repeat, repeat.while_token),
            Expr::Loop(repeat) => self.refuse_calls_in(repeat, repeat.loop_token),
            Expr::Block(labelled) if labelled.label.is_some() => {
                self.refuse_calls_in(labelled, &labelled.label)
            }
            Expr::Closure(_) | Expr::Async(_) => return,
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Return(exit) => self.note_exit(exit.return_token),
            Expr::Try(attempt) => self.note_exit(attempt.question_token),
            _ => {}
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some((token, otherwise)) = local.init.as_ref().and_then(|init| init.diverge.as_ref())
        {
            self.refuse_calls_in(otherwise, token);
        }
        if shapes::has_attribute(&local.attrs, "cfg") {
            self.refuse_calls_in(&local, &local.attrs[0]);
        }
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let name: String = macros::name(invocation);
        let is_check: bool = name.contains("assert") || name == "matches" || panics(invocation);
        if is_check {
            self.refuse_calls_in(&invocation.tokens, &invocation.path);
        }
        for (argument, _) in &mut macros::Arguments::of(invocation).exprs {
            self.visit_expr_mut(argument);
        }
        if macros::kind(invocation) == Kind::Unknown || (is_check && name != "matches") {
            self.note_exit(&invocation.path);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
