//! What goes into each value, so that a lowering can ask what an argument may borrow.

use std::collections::BTreeSet;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Expr, Pat};

use super::{Flow, Usage, Walker};
use crate::analysis::shapes::{bare, is_projection, leaves};
use crate::analysis::{Access, Held, HeldKind, Pending, Use};

/// What a pattern is matched against.
#[derive(Default)]
pub(super) struct Matched {
    /// The held value that it is as a whole.
    pub held: Option<usize>,
    /// The variable that it is the target of.
    pub pointer: Option<usize>,
    pub uses: Vec<Use>,
    /// Whether it is a field, an element or a target.
    pub is_part: bool,
}

impl Matched {
    /// What goes into a variable of `pattern`.
    pub fn bound_by(&self, pattern: &Pat, is_by_ref: bool) -> Vec<Use> {
        let mut uses: Vec<Use> = self.uses.clone();
        if is_by_ref {
            let is_part: bool = self.is_part || !matches!(pattern, Pat::Ident(_) | Pat::Type(_));
            borrow_all(
                &mut uses,
                if is_part { Access::Part } else { Access::Whole },
            );
        }
        uses
    }
}

fn borrow_all(uses: &mut [Use], access: Access) {
    for used in uses.iter_mut().filter(|it| it.access == Access::Value) {
        used.access = access.clone();
    }
}

impl Walker<'_> {
    /// Runs `visit`, and takes what goes into its value.
    pub(super) fn uses_of(&mut self, visit: impl FnOnce(&mut Self)) -> Vec<Use> {
        let first: usize = self.uses.len();
        visit(self);
        self.uses.split_off(first)
    }

    /// Visits `expr`, which a pattern is then matched against.
    pub(super) fn matched(&mut self, expr: &mut Expr, usage: Usage, flow: Flow) -> Matched {
        let (is_part, pointer): (bool, Option<usize>) =
            (is_projection(expr), self.dereferenced(expr));
        let mut held: Option<usize> = None;
        let uses: Vec<Use> = self.uses_of(|walker| held = walker.expr(expr, usage, flow));
        Matched {
            held,
            pointer,
            uses,
            is_part,
        }
    }

    /// Visits `place`, to which `access` is applied as a whole.
    pub(super) fn borrow(
        &mut self,
        place: &mut Expr,
        access: Access,
        pending: Pending,
    ) -> Option<usize> {
        let access: Access = if is_projection(place) {
            Access::Part
        } else {
            access
        };
        if matches!(
            bare(place),
            Expr::Reference(_) | Expr::Binary(_) | Expr::Tuple(_)
        ) {
            self.uses.push(Use {
                held: None,
                access: Access::Whole,
            });
        }
        let first: usize = self.uses.len();
        let held: Option<usize> = self.place(place, pending);
        borrow_all(&mut self.uses[first..], access);
        self.note_capture(held, false);
        held
    }

    /// Takes each variable that `tokens` name to be borrowed.
    pub(super) fn borrow_all_named(&mut self, tokens: impl ToTokens) {
        let named: Vec<usize> = self.variables_in(tokens);
        let whole = |held: Option<usize>| Use {
            held,
            access: Access::Whole,
        };
        self.uses
            .extend(named.into_iter().map(Some).chain([None]).map(whole));
    }

    /// The variables in scope whose names stand in `tokens`, other than after a dot.
    pub(super) fn variables_in(&self, tokens: impl ToTokens) -> Vec<usize> {
        let mut dots: usize = 0;
        let variable = |token: TokenTree| -> Option<usize> {
            let is_dot: bool = matches!(&token, TokenTree::Punct(sign) if sign.as_char() == '.');
            let is_field: bool = dots == 1;
            dots = if is_dot { dots + 1 } else { 0 };
            match token {
                TokenTree::Ident(name) if !is_field => self.scope.find(&name),
                _ => None,
            }
        };
        leaves(tokens).filter_map(variable).collect()
    }

    /// Notes that a function gets `uses` together, and may store one in another.
    pub(super) fn pass_together(&mut self, uses: &[Use]) {
        for target in uses {
            let Some(index) = target.held else { continue };
            let others = uses.iter().filter(|it| it.held != target.held).cloned();
            // `target` may be another name for what a parameter leads to.
            for parameter in self.parameters_behind(index) {
                self.scope.held[parameter]
                    .passed_with
                    .extend(others.clone());
            }
            match target.access {
                Access::Whole => self.scope.held[index].made_from.extend(others),
                _ => self.scope.held[index].passed_with.extend(others),
            }
        }
    }

    /// The parameters that a held value is made from.
    fn parameters_behind(&self, held: usize) -> BTreeSet<usize> {
        let all: &[Held] = &self.scope.held;
        let sources: Vec<&Use> =
            Held::sources(all, &all[held].made_from, &|it| [&it.made_from, &[]]);
        (sources.iter().filter_map(|used| used.held))
            .filter(|&index| matches!(all[index].kind, HeldKind::Parameter(_)))
            .collect()
    }

    /// Notes that a pointer is made of what has been used since `first`. It keeps nothing alive.
    pub(super) fn expose(&mut self, first: usize) {
        let uses: Vec<&Use> = Held::sources(&self.scope.held, &self.uses[first..], &|it| {
            [&it.made_from, &it.passed_with]
        });
        let borrowed = uses.into_iter().filter(|used| used.access != Access::Value);
        let borrowed: Vec<(usize, bool)> = borrowed
            .filter_map(|used| Some((used.held?, used.access == Access::Whole)))
            .collect();
        for (held, is_whole) in borrowed {
            self.scope.held[held].exposed = true;
            self.scope.held[held].pointed_at |= is_whole;
        }
    }

    /// Notes that the closure around this place needs all of `held`, by value if `is_moved`.
    pub(super) fn note_capture(&mut self, held: Option<usize>, is_moved: bool) {
        let (taken, takes_all): &mut (Vec<usize>, bool) = &mut self.captures;
        let is_sure: bool = self.cfgs.is_empty() && self.within.unknown_macro.is_none();
        if self.within.closure && is_sure && (is_moved || *takes_all) {
            taken.extend(held);
        }
    }
}
