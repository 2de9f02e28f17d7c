//! The values of the counter for which a recurrence makes no call.

use std::ops::RangeInclusive;

use quote::ToTokens;
use syn::{Arm, BinOp, Block, Expr, ExprIf, ExprMatch, Ident, Lit, Pat, RangeLimits, Stmt, UnOp};

use super::{Unproved, steady};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Analysis, Call, Rewriter};
use crate::lower::tailrec::hole::{has_hole, hole};

/// A set of values of the counter. The ends of `i128` stand for no bound.
type Values = Vec<RangeInclusive<i128>>;

pub struct Bases {
    values: Values,
    /// The counter, and the names that arms of a `match` on it give it.
    names: Vec<Ident>,
}

struct Holes;

impl Rewriter for Holes {
    fn call(&mut self, _: &Call, expr: &mut Expr) {
        *expr = hole();
    }
}

impl Bases {
    /// Follows the body through its tests of `counter`, to the code that makes the calls.
    pub fn of(analysis: &Analysis, counter: &Ident) -> Result<Self, Unproved> {
        let body: Block = analysis.rewrite(0, &mut Holes);
        let mut bases: Self = Self {
            values: Vec::new(),
            names: vec![counter.clone()],
        };
        let mut rest: Vec<Stmt> = body.stmts;
        while let Some(first) = (!rest.is_empty()).then(|| rest.remove(0)) {
            if let Some(inner) = bases.enter(&first, &rest)? {
                rest.splice(0..0, inner);
            } else if has_hole(&first) {
                return steady::require_all_calls(std::iter::once(first).chain(rest).collect())
                    .map(|()| bases);
            } else {
                steady::require_no_exit(&first)?;
                bases.forget_shadowed(&first);
            }
        }
        Ok(bases)
    }

    /// If `statement` tests the counter, notes its base cases and returns what runs for other values.
    fn enter(&mut self, statement: &Stmt, later: &[Stmt]) -> Result<Option<Vec<Stmt>>, Unproved> {
        let expr: &Expr = match statement {
            Stmt::Expr(
                Expr::Return(syn::ExprReturn {
                    expr: Some(value), ..
                }),
                _,
            ) if later.is_empty() => bare(value),
            Stmt::Expr(expr, _) => bare(expr),
            _ => return Ok(None),
        };
        // A base case that does not return goes on to the calls after it.
        let is_base = |tokens: &dyn ToTokens, leaves: bool| {
            !has_hole(tokens) && (leaves || !later.iter().any(has_hole))
        };
        Ok(match expr {
            Expr::Block(inner) if inner.label.is_none() && later.is_empty() => {
                Some(inner.block.stmts.clone())
            }
            Expr::If(branch) => self.enter_if(branch, is_base),
            Expr::Match(choice) if self.is_counter(&choice.expr) => {
                self.enter_match(choice, is_base)?
            }
            _ => None,
        })
    }

    fn enter_if(
        &mut self,
        branch: &ExprIf,
        is_base: impl Fn(&dyn ToTokens, bool) -> bool,
    ) -> Option<Vec<Stmt>> {
        let values: Values = self.values_where(&branch.cond)?;
        let otherwise: Option<&Expr> = branch.else_branch.as_ref().map(|(_, other)| &**other);
        if is_base(
            &branch.then_branch,
            steady::block_leaves(&branch.then_branch),
        ) {
            self.values.extend(values);
            return Some(
                otherwise
                    .map(|other| Stmt::Expr(other.clone(), None))
                    .into_iter()
                    .collect(),
            );
        }
        if !is_base(&otherwise, otherwise.is_some_and(steady::leaves)) {
            return None;
        }
        self.values.extend(complement(values));
        Some(branch.then_branch.stmts.clone())
    }

    fn enter_match(
        &mut self,
        choice: &ExprMatch,
        is_base: impl Fn(&dyn ToTokens, bool) -> bool,
    ) -> Result<Option<Vec<Stmt>>, Unproved> {
        let mut recursive = choice
            .arms
            .iter()
            .enumerate()
            .filter(|(_, arm)| !is_base(&arm.body, steady::leaves(&arm.body)));
        let (Some((position, arm)), None) = (recursive.next(), recursive.next()) else {
            return Ok(None);
        };
        for earlier in &choice.arms[..position] {
            let values: Values = self.values_of_arm(earlier)?;
            self.values.extend(values);
        }
        let values: Values = self.values_of_arm(arm)?;
        self.values.extend(complement(values));
        self.names.extend(alias_of(&arm.pat).cloned());
        Ok(Some(vec![Stmt::Expr((*arm.body).clone(), None)]))
    }

    fn values_of_arm(&mut self, arm: &Arm) -> Result<Values, Unproved> {
        let known: usize = self.names.len();
        self.names.extend(alias_of(&arm.pat).cloned());
        let values: Option<Values> = match &arm.pat {
            Pat::Guard(guarded) => values_of(&guarded.pat)
                .zip(self.values_where(&guarded.guard))
                .map(|(a, b)| both(a, b)),
            pattern => values_of(pattern),
        };
        self.names.truncate(known);
        values.ok_or_else(|| {
            Unproved::at(&arm.pat, "this arm is not chosen by integer literals alone")
        })
    }

    fn is_counter(&self, expr: &Expr) -> bool {
        shapes::name_of(expr).is_some_and(|name| self.names.contains(name))
    }

    fn forget_shadowed(&mut self, statement: &Stmt) {
        if let Stmt::Local(local) = statement {
            self.names
                .retain(|name| !shapes::mentions(&local.pat, &name.to_string()));
        }
    }

    /// Whether `name`, which `bindings` variables in scope have, was only ever bound to the counter.
    pub fn is_alias(&self, name: &Ident, bindings: usize) -> bool {
        self.names.iter().filter(|known| *known == name).count() == bindings && bindings > 0
    }

    /// The values for which `condition` holds, if it only compares the counter with literals.
    fn values_where(&self, condition: &Expr) -> Option<Values> {
        let Expr::Binary(binary) = bare(condition) else {
            return None;
        };
        let (left, right): (&Expr, &Expr) = (&binary.left, &binary.right);
        let is_flipped: bool = self.is_counter(right);
        let bound: i128 = match binary.op {
            BinOp::Or(_) => {
                return Some([self.values_where(left)?, self.values_where(right)?].concat());
            }
            BinOp::And(_) => {
                return Some(both(self.values_where(left)?, self.values_where(right)?));
            }
            _ if is_flipped => integer(left)?,
            _ => integer(right).filter(|_| self.is_counter(left))?,
        };
        let (up_to, from): (Values, Values) = (vec![i128::MIN..=bound], vec![bound..=i128::MAX]);
        Some(match (binary.op, is_flipped) {
            (BinOp::Eq(_), _) => vec![bound..=bound],
            (BinOp::Ne(_), _) => complement(vec![bound..=bound]),
            (BinOp::Le(_), false) | (BinOp::Ge(_), true) => up_to,
            (BinOp::Ge(_), false) | (BinOp::Le(_), true) => from,
            (BinOp::Lt(_), false) | (BinOp::Gt(_), true) => complement(from),
            (BinOp::Gt(_), false) | (BinOp::Lt(_), true) => complement(up_to),
            _ => return None,
        })
    }

    /// The largest base case, if the base cases catch every call from above it.
    pub fn last_covering(&self, largest_offset: usize, is_unsigned: bool) -> Result<i128, String> {
        let possible: Values = vec![if is_unsigned { 0 } else { i128::MIN }..=i128::MAX];
        match both(self.values.clone(), possible).as_slice() {
            [] => Err("it needs a leading base case that compares this parameter with literals, as `if n < 2` does".to_owned()),
            [only] if *only.end() != i128::MAX => {
                let lowest: i128 = only.end().saturating_sub(largest_offset as i128 - 1);
                match only.contains(&lowest) {
                    true => Ok(*only.end()),
                    false => Err(format!("from {}, a call goes to {lowest}, which is no base case", only.end() + 1)),
                }
            }
            _ => Err("it returns early for large values of this parameter, where the base cases must be one range at the bottom".to_owned()),
        }
    }
}

fn alias_of(pattern: &Pat) -> Option<&Ident> {
    match if let Pat::Guard(guarded) = pattern {
        &*guarded.pat
    } else {
        pattern
    } {
        Pat::Ident(name)
            if !shapes::is_capitalized(&name.ident)
                && name.mutability.is_none()
                && name.by_ref.is_none() =>
        {
            Some(&name.ident)
        }
        _ => None,
    }
}

fn values_of(pattern: &Pat) -> Option<Values> {
    let mut values: Values = Vec::new();
    let mut patterns: Vec<&Pat> = vec![pattern];
    while let Some(pattern) = patterns.pop() {
        match pattern {
            Pat::Or(cases) => patterns.extend(&cases.cases),
            Pat::Paren(inner) => patterns.push(&inner.pat),
            Pat::Ident(syn::PatIdent {
                subpat: Some((_, inner)),
                ..
            }) => patterns.push(inner),
            Pat::Ident(name) if !shapes::is_capitalized(&name.ident) => {
                values.push(i128::MIN..=i128::MAX)
            }
            Pat::Wild(_) => values.push(i128::MIN..=i128::MAX),
            Pat::Lit(literal) => values
                .extend(Some(integer(&Expr::Lit(literal.clone()))?).map(|value| value..=value)),
            Pat::Range(range) => {
                let start: i128 = range.start.as_deref().map_or(Some(i128::MIN), integer)?;
                let end: i128 = range.end.as_deref().map_or(Some(i128::MAX), integer)?;
                let is_excluded: bool =
                    range.end.is_some() && matches!(range.limits, RangeLimits::HalfOpen(_));
                values.push(start..=end.checked_sub(i128::from(is_excluded))?);
            }
            _ => return None,
        }
    }
    Some(values)
}

fn integer(expr: &Expr) -> Option<i128> {
    let literal = |expr: &Expr| match bare(expr) {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(literal),
            ..
        }) => literal.base10_parse::<i128>().ok(),
        _ => None,
    };
    match bare(expr) {
        Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => {
            literal(&negated.expr).map(|value| -value)
        }
        other => literal(other),
    }
}

/// The other values, as ranges in order that do not touch.
fn complement(values: Values) -> Values {
    // There are few, and std's sort would add to the time that every user waits for this crate to compile.
    let mut sorted: Values = Vec::new();
    for range in values.into_iter().filter(|range| !range.is_empty()) {
        let position: usize = sorted.partition_point(|earlier| earlier.start() <= range.start());
        sorted.insert(position, range);
    }
    let mut gaps: Values = Vec::new();
    let mut next: i128 = i128::MIN;
    for range in sorted {
        if *range.start() > next {
            gaps.push(next..=range.start() - 1);
        }
        let Some(after) = range.end().checked_add(1) else {
            return gaps;
        };
        next = next.max(after);
    }
    gaps.push(next..=i128::MAX);
    gaps
}

fn both(first: Values, second: Values) -> Values {
    complement([complement(first), complement(second)].concat())
}
