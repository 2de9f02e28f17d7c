//! `#[tailrec(accumulate)]`: the work around a call is done before it, so the call can be a jump.
//!
//! In `n * fact(n - 1)`, the jump folds `n` into an accumulator, and the loop's result is folded in
//! last. In `Cons(x, Box::new(map(rest)))`, it builds the cell with a placeholder for the call, and
//! the loop's result takes the place of the last one.

mod constructors;
mod exits;
mod late_fields;
mod operators;
mod placeholder;
mod take_apart;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Expr, Ident, Signature};

use super::hole::{HOLE, has_hole, hole, is_hole};
use super::refusal;

use crate::analysis::shapes::{self, bare};
use crate::analysis::{Analysis, Call, Member, Pending, Position, Rewriter};
use crate::emit::hygienic;
use crate::errors::Errors;
use constructors::{Cell, Cells};
use operators::Fold;

/// Whether `expr` is the hole, with a `?` after it if `is_wrapped`.
fn is_call(expr: &Expr, is_wrapped: bool) -> bool {
    let inner: Option<&Expr> = if is_wrapped {
        shapes::tried(expr)
    } else {
        Some(expr)
    };
    inner.is_some_and(is_hole)
}

/// `around` without the `Ok` or `Some` that answers a `?` on the call, and whether there was one.
fn unwrapped(around: &Expr) -> (&Expr, bool) {
    let tokens: Vec<String> = shapes::leaves(around)
        .map(|token| token.to_string())
        .collect();
    let is_tried: bool = tokens
        .windows(2)
        .any(|pair| pair[0] == HOLE && pair[1] == "?");
    match shapes::success_of(around) {
        Some(inner) if is_tried => (inner, true),
        _ => (around, false),
    }
}

/// Why a call does not fit, as the end of a sentence.
type Unfit = String;

enum Work {
    Fold(Fold),
    Cell(Cell),
}

impl Work {
    fn of(around: &Expr) -> Result<Self, Unfit> {
        let (inner, is_wrapped): (&Expr, bool) = unwrapped(around);
        match bare(inner) {
            Expr::Struct(_) => Cell::of(inner, is_wrapped).map(Self::Cell),
            Expr::Call(call)
                if shapes::path_of(&call.func).is_some_and(constructors::is_constructor) =>
            {
                Cell::of(inner, is_wrapped).map(Self::Cell)
            }
            _ => Fold::of(inner, is_wrapped).map(Self::Fold),
        }
    }
}

enum Accumulator {
    /// Every call is a plain tail call, or may be a namesake's.
    Unused,
    Integer(Fold),
    Cells(Cells),
}

pub struct Accumulation {
    accumulator: Accumulator,
    is_wrapped: bool,
    is_const: bool,
    /// By call, unless it is a tail call: `Ok` if it is taken, else the error.
    calls: Vec<Option<Result<(), String>>>,
}

impl Accumulation {
    pub fn fits(analysis: &Analysis) -> bool {
        let (plan, errors): (Self, Errors) = Self::attempt(analysis, "");
        errors.finish().is_ok() && !matches!(plan.accumulator, Accumulator::Unused)
    }

    pub fn plan(analysis: &Analysis) -> syn::Result<Self> {
        let help: String = refusal::beyond_accumulate(analysis);
        let (plan, errors): (Self, Errors) = Self::attempt(analysis, &help);
        errors.finish().map(|()| plan)
    }

    fn attempt(analysis: &Analysis, help: &str) -> (Self, Errors) {
        let member: &Member = &analysis.members[0];
        let is_const: bool = member.function.sig.constness.is_some();
        let mut plan: Self = Self {
            accumulator: Accumulator::Unused,
            is_wrapped: false,
            is_const,
            calls: vec![None; member.calls.len()],
        };
        let mut errors: Errors = Errors::default();
        let mut surroundings: Surroundings<'_> = Surroundings {
            member,
            found: vec![None; member.calls.len()],
        };
        analysis.rewrite(0, &mut surroundings);
        // Certain calls go first, so that it is they that choose the accumulator.
        let (certain, possible): (Vec<&Call>, Vec<&Call>) = member
            .calls
            .iter()
            .filter(|call| !call.other_instance)
            .partition(|call| call.certain);
        for call in certain.into_iter().chain(possible) {
            let Position::Pending(pending) = &call.position else {
                continue;
            };
            let taken: Result<(), Unfit> = match &surroundings.found[call.index] {
                Some(around) => plan.take(member, call, around),
                None => Err(pending.to_string()),
            };
            let taken: Result<(), String> = taken.map_err(|reason| {
                format!("`accumulate` cannot take this recursive call: {reason}\nhelp: {help}")
            });
            if let (Err(message), true) = (&taken, call.certain) {
                errors.add(Error::new(call.span, message));
            }
            plan.calls[call.index] = Some(taken);
        }
        let is_any_taken: bool = plan.calls.iter().flatten().any(Result::is_ok);
        let has_tail_call: bool = member
            .calls
            .iter()
            .any(|call| call.position == Position::Tail);
        for call in member
            .calls
            .iter()
            .filter(|call| !call.certain && !is_any_taken && !has_tail_call)
        {
            plan.refusal_of(call)
                .into_iter()
                .for_each(|message| errors.add(Error::new(call.span, message)));
        }
        errors.take(exits::validate(&member.function, is_any_taken));
        (plan, errors)
    }

    fn take(&mut self, member: &Member, call: &Call, around: &Expr) -> Result<(), Unfit> {
        match (Work::of(around)?, &mut self.accumulator) {
            (Work::Fold(fold), Accumulator::Unused) => {
                fold.validate(member, call)?;
                self.accumulator = Accumulator::Integer(fold);
            }
            (Work::Fold(fold), Accumulator::Integer(first)) => {
                fold.validate(member, call)?;
                first.operator.agrees_with(fold.operator)?;
            }
            (Work::Cell(cell), Accumulator::Unused) => {
                self.accumulator = Accumulator::Cells(Cells::new(member, call, cell)?)
            }
            (Work::Cell(cell), Accumulator::Cells(cells)) => cells.add(member, call, cell)?,
            _ => {
                return Err(
                    "one call is under an operator and another under a constructor".to_owned(),
                );
            }
        }
        self.is_wrapped = unwrapped(around).1;
        Ok(())
    }

    pub fn builds_cells(&self) -> bool {
        matches!(self.accumulator, Accumulator::Cells(_))
    }

    pub fn takes(&self, call: &Call) -> bool {
        matches!(self.calls[call.index], Some(Ok(())))
    }

    pub fn refusal_of(&self, call: &Call) -> Option<&str> {
        self.calls[call.index]
            .as_ref()?
            .as_ref()
            .err()
            .map(String::as_str)
    }

    /// A jump: the operands before the call, `assignment`, the pending work, and `leave`. The work is
    /// done after the arguments, since one of them may return from the function.
    pub fn jump(
        &self,
        support: &TokenStream,
        call: &Call,
        around: &Expr,
        assignment: TokenStream,
        leave: TokenStream,
    ) -> TokenStream {
        let (before, work): (Vec<Expr>, TokenStream) = match (Work::of(around), &self.accumulator) {
            (Ok(Work::Fold(fold)), _) => (fold.before.clone(), fold.push(support, self.is_const)),
            (Ok(Work::Cell(cell)), Accumulator::Cells(cells)) => {
                (cell.before.clone(), cells.push(support, call, &cell))
            }
            _ => return lost_track(),
        };
        // A `match` keeps an operand's temporaries alive, as the expression did.
        before.iter().enumerate().rfold(
            quote!(#assignment #work #leave),
            |inner, (index, value)| {
                let name: Ident = operand(index);
                quote!(match (#value) { #name => { #inner } })
            },
        )
    }

    /// The function's body: `the_loop`, and the work that is pending on its result.
    pub fn around(
        &self,
        support: &TokenStream,
        signature: &Signature,
        the_loop: TokenStream,
    ) -> TokenStream {
        let (result, value): (Ident, Ident) = (hygienic("result"), hygienic("value"));
        let (start, finish): (TokenStream, TokenStream) = match &self.accumulator {
            Accumulator::Unused => return the_loop,
            Accumulator::Integer(fold) => (fold.start(support, signature), fold.finish(&value)),
            Accumulator::Cells(cells) => (cells.start(support), cells.finish(&value)),
        };
        let caught: TokenStream = exits::caught(support, signature, the_loop);
        // The result is finished in place, since a debug build would keep each copy of a large one.
        let finish: TokenStream = match self.is_wrapped {
            true => quote! {
                if let ::core::option::Option::Some(#value) = #support::Success::value(&mut #result) {
                    #finish
                }
            },
            false => quote!(let #value = &mut #result; #finish),
        };
        quote!(#start let mut #result = #caught; #finish #result)
    }
}

fn lost_track() -> TokenStream {
    Error::new(Span::call_site(), "`accumulate` lost track of this call").into_compile_error()
}

/// The variable that holds the pending work.
fn accumulator() -> Ident {
    hygienic("pending")
}

/// The variable for an operand that is evaluated before the call.
fn operand(index: usize) -> Ident {
    hygienic(format!("operand_{index}"))
}

/// Collects, for the last call of each outcome, that outcome with a hole for the call.
struct Surroundings<'a> {
    member: &'a Member,
    found: Vec<Option<Expr>>,
}

impl Surroundings<'_> {
    fn is_candidate(&self, call: &Call) -> bool {
        let is_hidden: bool = matches!(
            call.position,
            Position::Pending(Pending::Closure | Pending::Macro(_) | Pending::Value)
        );
        !is_hidden
            && self
                .member
                .outcomes
                .iter()
                .any(|outcome| outcome.last_call == Some(call.index) && !outcome.discarded)
    }
}

impl Rewriter for Surroundings<'_> {
    fn call(&mut self, call: &Call, expr: &mut Expr) {
        if self.is_candidate(call) {
            *expr = hole();
        }
    }

    fn outcome(&mut self, index: usize, expr: &mut Expr) {
        let outcome: &crate::analysis::Outcome = &self.member.outcomes[index];
        let around: Expr = std::mem::replace(expr, outcome.expr.clone());
        if let Some(call) = outcome.last_call.filter(|_| has_hole(&around)) {
            self.found[call].get_or_insert(around);
        }
    }
}
