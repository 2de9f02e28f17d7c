//! Blocks and statements: which of them ends the function, and what each leaves in scope.

use proc_macro2::Span;
use syn::{Block, Expr, Ident, Item, Local, Stmt, UseTree};

use super::uses::Matched;
use super::{Flow, Usage, Walker};
use crate::analysis::live_values::{Moved, Snapshot};
use crate::analysis::patterns::whole_binding;
use crate::analysis::shapes;
use crate::analysis::temporaries::extended_by_let;
use crate::analysis::{HeldKind, Pending, TemporaryScope};

impl Walker<'_> {
    pub(super) fn block(&mut self, block: &mut Block, flow: Flow) {
        let outer_items: usize = self.items.len();
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                declared_names(item, &mut self.items);
            }
        }
        let flows: Vec<Flow> = (0..block.stmts.len())
            .map(|index| self.flow_of(&block.stmts[index..], &flow))
            .collect();
        let depth: usize = self.scope.depth();
        let (mut before_last, first_use): (usize, usize) = (depth, self.uses.len());
        let braces: Span = block.brace_token.span.join();
        let has_value: bool = match block.stmts.last() {
            Some(Stmt::Macro(last)) => last.semi_token.is_none(),
            last => matches!(last, Some(Stmt::Expr(_, None))),
        };
        for (statement, flow) in std::mem::take(&mut block.stmts).into_iter().zip(flows) {
            before_last = self.scope.depth();
            self.uses.truncate(first_use);
            self.statement(statement, flow, braces, &mut block.stmts);
        }
        if !has_value {
            self.uses.truncate(first_use);
        }
        // Before edition 2024, the temporaries of a block's value outlive the block.
        self.scope.leave_between(
            depth,
            if has_value {
                before_last
            } else {
                self.scope.depth()
            },
        );
        self.scope.leave_since_2024(depth, braces);
        self.items.truncate(outer_items);
    }

    /// What happens to the value of the first of `statements`, in a block that has `flow`.
    fn flow_of(&self, statements: &[Stmt], flow: &Flow) -> Flow {
        let goes_on: Pending = if self.within.repeated {
            Pending::Loop
        } else {
            Pending::Statements
        };
        let mut later = statements[1..]
            .iter()
            .filter(|statement| !matches!(statement, Stmt::Item(_)));
        let next: Option<&Stmt> = later.next();
        let ends_function: bool = matches!(flow, Flow::Returned | Flow::Discarded);
        // `Some(None)` if the function now returns `()`, `Some(value)` if it returns a value.
        let returned_next: Option<Option<&Expr>> = match next {
            Some(Stmt::Expr(Expr::Return(exit), _))
                if exit.attrs.is_empty() && self.can_return() =>
            {
                Some(exit.expr.as_deref())
            }
            Some(Stmt::Expr(last, None)) if ends_function && later.next().is_none() => {
                Some(Some(last))
            }
            None if ends_function => Some(None),
            _ => None,
        };
        match (&statements[0], returned_next) {
            (Stmt::Expr(_, None), _) if next.is_none() => flow.clone(),
            (Stmt::Expr(..), _)
                if next.is_none() && matches!(flow, Flow::DiscardedBeforeSuccess) =>
            {
                flow.clone()
            }
            (Stmt::Expr(..), Some(value))
                if self.returns_unit && value.is_none_or(shapes::is_unit) =>
            {
                Flow::Discarded
            }
            (Stmt::Expr(..), Some(Some(value)))
                if shapes::success_of(value).is_some_and(shapes::is_unit) =>
            {
                Flow::DiscardedBeforeSuccess
            }
            (Stmt::Local(local), Some(Some(value))) if is_only_named(local, value) => {
                Flow::Returned
            }
            _ => Flow::Then(goes_on),
        }
    }

    fn statement(&mut self, mut statement: Stmt, flow: Flow, braces: Span, out: &mut Vec<Stmt>) {
        let mut after: Vec<Stmt> = Vec::new();
        match &mut statement {
            Stmt::Local(local) => {
                after = self.under(&local.attrs.clone(), |walker| walker.local(local, flow))
            }
            Stmt::Expr(expr, Some(_)) => {
                _ = self.scoped(|walker| walker.expr(expr, Usage::Value, flow))
            }
            Stmt::Expr(expr, None) => {
                let before: usize = self.scope.depth();
                let is_followed: bool =
                    matches!(flow, Flow::Then(Pending::Statements | Pending::Loop));
                self.expr_in(
                    TemporaryScope::OwnSince2024(braces),
                    expr,
                    Usage::Value,
                    flow,
                );
                if is_followed {
                    self.scope.leave(before);
                }
            }
            Stmt::Macro(statement) => self.under(&statement.attrs, |walker| {
                if let Some(check) = walker.scoped(|walker| walker.invocation(&mut statement.mac)) {
                    let cfgs = shapes::cfgs(&statement.attrs);
                    out.push(syn::parse_quote!(#(#cfgs)* { #check }));
                }
                walker.hold_hidden(&statement.mac);
            }),
            Stmt::Item(Item::Macro(definition)) => {
                self.opaque_tokens(&definition.mac, &definition.mac.tokens)
            }
            Stmt::Item(_) => {}
        }
        out.push(statement);
        out.extend(after);
    }

    fn local(&mut self, local: &mut Local, flow: Flow) -> Vec<Stmt> {
        let depth: usize = self.scope.depth();
        let is_whole: bool = whole_binding(&local.pat).is_some();
        let mut matched: Matched = Matched::default();
        let mut macros: Vec<usize> = Vec::new();
        if let Some(init) = &mut local.init {
            let (extended, first): (Vec<String>, usize) =
                (extended_by_let(&init.expr), self.scope.held.len());
            let returned: Option<String> =
                matches!(flow, Flow::Returned).then(|| shapes::text(&init.expr));
            let usage: Usage = if is_whole { Usage::Value } else { Usage::Place };
            matched = self.matched(&mut init.expr, usage, flow);
            if returned.is_some_and(|before| before != shapes::text(&init.expr)) {
                // The rewriter may have put a jump there, after which the name is never read.
                local
                    .attrs
                    .push(syn::parse_quote!(#[allow(unused_variables)]));
            }
            let borrows: bool = !is_whole && shapes::mentions(&local.pat, "ref");
            if !borrows {
                self.scope.leave(depth);
            }
            for index in first..self.scope.held.len() {
                let made: String = match &self.scope.held[index].kind {
                    HeldKind::Temporary(value) => shapes::text(value),
                    HeldKind::Constant(path) => shapes::text(path),
                    HeldKind::Macro(invocation, _) => shapes::text(invocation),
                    _ => continue,
                };
                if extended.contains(&made) {
                    self.scope.extend(index);
                    macros.push(index);
                }
            }
            if let Some((_, otherwise)) = &mut init.diverge {
                let start: Snapshot = self.scope.snapshot();
                self.value(otherwise, Pending::Statements);
                self.scope.restart(&start);
            }
        }
        let Some((name, ty)) = whole_binding(&local.pat) else {
            return self.bind(&local.pat, &matched);
        };
        let held: usize = self.hold(HeldKind::Let, Some(name.clone()), name.span());
        self.scope.held[held].ty = ty.cloned();
        if ty.is_some_and(|ty| matches!(shapes::bare_type(ty), syn::Type::Ptr(_))) {
            let first_use: usize = self.uses.len();
            self.uses.extend_from_slice(&matched.uses);
            self.expose(first_use);
        }
        self.scope.held[held].made_from = matched.uses;
        if local.init.is_none() {
            self.scope.set_moved(held, Moved::Yes);
        }
        for index in macros {
            if let HeldKind::Macro(_, variable) = &mut self.scope.held[index].kind {
                *variable = Some(held);
            }
        }
        self.rewriter.binding(held).into_iter().collect()
    }
}

/// Whether `local` is `let name = …;` and `value` is that name.
fn is_only_named(local: &Local, value: &Expr) -> bool {
    let bound: Option<&Ident> = whole_binding(&local.pat).map(|(name, _)| name);
    let is_allow = |attribute: &syn::Attribute| attribute.path().is_ident("allow");
    local.attrs.iter().all(is_allow) && bound.is_some() && bound == shapes::name_of(value)
}

/// Adds the values that `item` declares; `None` for a glob that may import functions.
fn declared_names(item: &Item, names: &mut Vec<Option<Ident>>) {
    let mut trees: Vec<(&UseTree, bool)> = Vec::new();
    match item {
        Item::Fn(function) => names.push(Some(function.sig.ident.clone())),
        Item::Const(constant) => names.push(Some(constant.ident.clone())),
        Item::Static(variable) => names.push(Some(variable.ident.clone())),
        Item::Use(import) => trees.push((&import.tree, false)),
        _ => {}
    }
    while let Some((tree, under_enum)) = trees.pop() {
        match tree {
            UseTree::Path(path) => trees.push((&path.tree, shapes::is_capitalized(&path.ident))),
            UseTree::Group(group) => {
                trees.extend(group.items.iter().map(|tree| (tree, under_enum)))
            }
            UseTree::Name(name) => names.push(Some(name.ident.clone())),
            UseTree::Rename(rename) => names.push(Some(rename.rename.clone())),
            UseTree::Glob(_) if under_enum => {}
            UseTree::Glob(_) => names.push(None),
        }
    }
}
