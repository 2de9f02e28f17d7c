//! Control flow: it passes a position on to its branches, and joins their moves.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{
    Arm, BinOp, Block, Expr, ExprAssign, ExprBreak, ExprIf, ExprMatch, Ident, Label, Macro, Pat,
    Stmt,
};

use super::uses::Matched;
use super::{Breakable, Flow, Usage, Walker};
use crate::analysis::live_values::{Moved, Snapshot};
use crate::analysis::shapes::{bare, is_lazy};
use crate::analysis::temporaries::makes_a_value;
use crate::analysis::{HeldKind, Leftover, Pending, TemporaryScope, Use, Within, patterns};
use crate::visit_mut::VisitMut;

impl Walker<'_> {
    /// Visits `expr` if it is control flow, and says whether it was.
    pub(super) fn control(&mut self, expr: &mut Expr, usage: Usage, flow: &Flow) -> bool {
        match expr {
            Expr::Block(block) if block.label.is_some() => {
                self.breakable(&block.label, false, flow, |walker| {
                    walker.block(&mut block.block, flow.clone())
                });
            }
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                self.block(block, flow.clone());
            }
            Expr::If(branch) => self.branch(branch, flow),
            Expr::Match(choice) => self.choice(choice, flow),
            Expr::Binary(binary) if is_lazy(binary.op) => {
                self.test(&mut binary.left);
                // The function does not return a `bool` that it discards.
                let right: Flow = match flow {
                    Flow::Returned | Flow::Then(_) => flow.clone(),
                    _ => Flow::Then(Pending::Statements),
                };
                self.maybe(|walker| {
                    _ = walker.expr_in(TemporaryScope::Own, &mut binary.right, Usage::Value, right)
                });
            }
            Expr::Loop(repeat) => self.repeat(&repeat.label, flow, |walker| {
                walker.forget_moves(assigned_in(&repeat.body));
                walker.block(&mut repeat.body, Flow::Then(Pending::Loop));
            }),
            Expr::While(repeat) => self.repeat(&repeat.label, flow, |walker| {
                walker.forget_moves(assigned_in(&repeat.body));
                let on_entry: Vec<Stmt> = walker.condition(&mut repeat.cond);
                walker.block_after(on_entry, &mut repeat.body, Flow::Then(Pending::Loop));
            }),
            Expr::ForLoop(repeat) => self.scoped(|walker| {
                let items: Matched = walker.iterator(&mut repeat.expr);
                walker.repeat(&repeat.label, flow, |walker| {
                    walker.forget_moves(assigned_in(&repeat.body));
                    let on_entry: Vec<Stmt> = walker.bind(&repeat.pat, &items);
                    walker.block_after(on_entry, &mut repeat.body, Flow::Then(Pending::Loop));
                });
            }),
            Expr::Return(exit) => {
                let flow: Flow = if self.can_return() {
                    Flow::Returned
                } else {
                    Flow::Then(Pending::Closure)
                };
                if let Some(value) = &mut exit.expr {
                    self.uses_of(|walker| _ = walker.expr(value, Usage::Value, flow));
                }
            }
            Expr::Break(exit) => self.exit(exit),
            Expr::Closure(closure) => {
                self.borrow_all_named(&closure.body);
                self.deferred(usage, closure.capture.is_some(), |walker| {
                    for input in &closure.inputs {
                        walker.bind(input, &Matched::default());
                    }
                    walker.value(&mut closure.body, Pending::Closure);
                });
            }
            Expr::Async(future) => {
                self.borrow_all_named(&future.block);
                self.deferred(usage, future.capture.is_some(), |walker| {
                    walker.block(&mut future.block, Flow::Then(Pending::Closure));
                });
            }
            Expr::Const(constant) => self.deferred(usage, false, |walker| {
                walker.block(&mut constant.block, Flow::Then(Pending::Closure));
            }),
            _ => return false,
        }
        true
    }

    /// Whether `return` here is known to leave the function.
    pub(super) fn can_return(&self) -> bool {
        !self.within.closure && self.within.unknown_macro.is_none()
    }

    /// Runs `visit` for code that may be skipped.
    pub(super) fn maybe(&mut self, visit: impl FnOnce(&mut Self)) {
        let skipped: Snapshot = self.scope.snapshot();
        self.scoped(visit);
        self.scope.join(&skipped);
    }

    /// Runs `visit` for the body of a closure, which moves what it captures when it is made. If it is
    /// a temporary, the frame holds those values still.
    fn deferred(&mut self, usage: Usage, is_move: bool, visit: impl FnOnce(&mut Self)) {
        let (outer, start): (Within, Snapshot) = (self.within.clone(), self.scope.snapshot());
        let breakable: Vec<Breakable> = std::mem::take(&mut self.breakable);
        let captures: (Vec<usize>, bool) =
            std::mem::replace(&mut self.captures, (Vec::new(), is_move));
        self.within.closure = true;
        self.uses_of(visit);
        self.scope.restart(&start);
        (self.within, self.breakable) = (outer, breakable);
        for held in std::mem::replace(&mut self.captures, captures).0 {
            if usage == Usage::Value {
                self.scope.set_moved(held, Moved::Yes);
            }
            self.note_capture(Some(held), true);
        }
    }

    fn block_after(&mut self, on_entry: Vec<Stmt>, block: &mut Block, flow: Flow) {
        self.block(block, flow);
        block.stmts.splice(0..0, on_entry);
    }

    fn branch(&mut self, branch: &mut ExprIf, flow: &Flow) {
        let outer: usize = self.scope.depth();
        let start: Snapshot = self.scope.snapshot();
        let tried: Option<Pat> = match &*branch.cond {
            Expr::Let(test) if makes_a_value(&test.expr) && !self.is_arithmetic(&test.expr) => {
                Some((*test.pat).clone())
            }
            _ => None,
        };
        let mut on_entry: Vec<Stmt> = self.condition(&mut branch.cond);

        // Before edition 2024, the temporaries of `if let` live through `else`, and on to the end of the statement.
        let matched: Snapshot = self
            .scope
            .restart(&self.scope.with_temporaries_since(start));
        on_entry.extend(tried.and_then(|pattern| self.unmatched(&pattern)));
        self.scope.leave_since_2024(outer, branch.if_token.span);
        let with_temporaries: usize = self.scope.depth();
        let otherwise: Snapshot = self.scope.restart(&matched);

        self.block_after(on_entry, &mut branch.then_branch, flow.clone());
        let taken: Snapshot = self.scope.restart(&otherwise);
        if let Some((_, other)) = &mut branch.else_branch {
            self.expr(other, Usage::Value, flow.clone());
        }
        self.scope.leave(with_temporaries);
        self.scope.join(&taken);
    }

    /// Holds again what the latest temporary has in it if `pattern`, which would take it all, fails.
    fn unmatched(&mut self, pattern: &Pat) -> Option<Stmt> {
        let whole: usize = self.scope.last_moved()?;
        let variant: Option<&Ident> = patterns::covered_variant(pattern);
        if variant.is_none_or(|name| name != "Some") {
            self.scope.set_moved(whole, Moved::No);
        }
        let other: TokenStream = match variant?.to_string().as_str() {
            "Ok" => quote!(Err),
            "Err" => quote!(Ok),
            _ => return None,
        };
        let name: Ident = Leftover::name();
        let rest: Leftover = Leftover {
            of: whole,
            pattern: syn::parse_quote!(::core::result::Result::#other(#name)),
            is_emptied: false,
            is_of_target: false,
        };
        let held: usize = self.hold(HeldKind::Leftover(Box::new(rest)), None, pattern.span());
        self.rewriter.binding(held)
    }

    /// Visits a condition, and leaves what its `let`s bind in scope.
    fn condition(&mut self, condition: &mut Expr) -> Vec<Stmt> {
        match condition {
            Expr::Let(test) => {
                let matched: Matched =
                    self.matched(&mut test.expr, Usage::Place, Flow::Then(Pending::Branch));
                self.bind(&test.pat, &matched)
            }
            Expr::Binary(chain) if matches!(chain.op, BinOp::And(_)) => {
                let mut on_entry: Vec<Stmt> = self.condition(&mut chain.left);
                on_entry.extend(self.condition(&mut chain.right));
                on_entry
            }
            _ => {
                self.test(condition);
                Vec::new()
            }
        }
    }

    /// Visits a `bool` that decides a branch.
    fn test(&mut self, test: &mut Expr) {
        let flow: Flow = Flow::Then(Pending::Branch);
        self.uses_of(|walker| {
            _ = walker
                .scoped(|walker| walker.expr_in(TemporaryScope::Own, test, Usage::Value, flow))
        });
    }

    fn choice(&mut self, choice: &mut ExprMatch, flow: &Flow) {
        let matched: Matched =
            self.matched(&mut choice.expr, Usage::Place, Flow::Then(Pending::Branch));
        let start: Snapshot = self.scope.snapshot();
        let mut ends: Vec<Snapshot> = Vec::new();
        for arm in &mut choice.arms {
            self.under(&arm.attrs.clone(), |walker| {
                walker.scoped(|walker| walker.arm(arm, &matched, flow))
            });
            ends.push(self.scope.restart(&start));
        }
        if let Some(last) = ends.pop() {
            self.scope.restart(&last);
        }
        ends.iter().for_each(|end| self.scope.join(end));
    }

    fn arm(&mut self, arm: &mut Arm, matched: &Matched, flow: &Flow) {
        let mut on_entry: Vec<Stmt> = self.bind(&arm.pat, matched);
        if let Pat::Guard(guarded) = &mut arm.pat {
            on_entry.extend(self.condition(&mut guarded.guard));
        }
        self.expr(&mut arm.body, Usage::Value, flow.clone());
        if on_entry.is_empty() {
            return;
        }
        if !matches!(&*arm.body, Expr::Block(block) if block.label.is_none()) {
            let body: &Expr = &arm.body;
            *arm.body = syn::parse_quote!({ #body });
        }
        if let Expr::Block(body) = &mut *arm.body {
            body.block.stmts.splice(0..0, on_entry);
        }
    }

    /// The iterator of a `for` is held for the whole loop. Returns what its items are made from.
    fn iterator(&mut self, iterated: &mut Expr) -> Matched {
        let (original, first_use): (Expr, usize) = (iterated.clone(), self.uses.len());
        self.value(iterated, Pending::Loop);
        if !matches!(bare(&original), Expr::Range(_)) {
            self.temporary(HeldKind::Iterator, original, first_use, iterated);
        }
        Matched {
            uses: self.uses.split_off(first_use),
            ..Matched::default()
        }
    }

    fn repeat(&mut self, label: &Option<Label>, flow: &Flow, visit: impl FnOnce(&mut Self)) {
        let outer: bool = std::mem::replace(&mut self.within.repeated, true);
        self.breakable(label, true, flow, |walker| walker.scoped(visit));
        self.within.repeated = outer;
    }

    fn breakable(
        &mut self,
        label: &Option<Label>,
        is_loop: bool,
        flow: &Flow,
        visit: impl FnOnce(&mut Self),
    ) {
        let label: Option<syn::Lifetime> = label.as_ref().map(|label| label.name.clone());
        self.breakable.push(Breakable {
            label,
            is_loop,
            flow: flow.clone(),
            uses: Vec::new(),
        });
        // A `break` may skip any move, but the temporaries of a labelled block's value outlive it.
        let skipped: Snapshot = self.scope.snapshot();
        visit(self);
        self.scope.join(&skipped);
        self.uses
            .extend(self.breakable.pop().into_iter().flat_map(|it| it.uses));
    }

    fn exit(&mut self, exit: &mut ExprBreak) {
        let is_target = |target: &Breakable| match &exit.label {
            Some(label) => target.label.as_ref() == Some(label),
            None => target.is_loop,
        };
        let target: Option<usize> = self.breakable.iter().rposition(is_target);
        let flow: Flow = match target {
            Some(target) if self.within.unknown_macro.is_none() => {
                self.breakable[target].flow.clone()
            }
            _ => Flow::Then(Pending::Statements),
        };
        let Some(value) = &mut exit.expr else { return };
        let uses: Vec<Use> = self.uses_of(|walker| _ = walker.expr(value, Usage::Value, flow));
        if let Some(target) = target {
            self.breakable[target].uses.extend(uses);
        }
    }

    /// A macro, or an earlier round of a loop, may have given each variable in `names` a new value.
    pub(super) fn forget_moves(&mut self, names: impl ToTokens) {
        for held in self.variables_in(names) {
            self.scope.set_moved(held, Moved::No);
        }
    }
}

/// The left of each assignment in `body`, and the tokens of each macro, which may hold one.
fn assigned_in(body: &Block) -> TokenStream {
    struct Targets(TokenStream);

    impl VisitMut for Targets {
        fn visit_expr_assign_mut(&mut self, assignment: &mut ExprAssign) {
            assignment.left.to_tokens(&mut self.0);
            self.visit_expr_mut(&mut assignment.right);
        }

        fn visit_macro_mut(&mut self, invocation: &mut Macro) {
            invocation.tokens.to_tokens(&mut self.0);
        }
    }

    let mut targets: Targets = Targets(TokenStream::new());
    targets.visit_block_mut(&mut body.clone());
    targets.0
}
