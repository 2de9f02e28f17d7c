//! Witnesses of the types of the values that a frame holds.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, Ident, Pat, Path, Stmt};

use super::callee::has_own_type;
use super::{by_edition, never_run};
use crate::analysis::shapes::{self, bare, is_capitalized, mentions};
use crate::analysis::temporaries::extended_by_let;
use crate::analysis::{Call, Held, HeldKind, Leftover, Member};
use crate::emit::{hygienic, in_place_of, parameters};

/// The values of one function whose types some check needs. A rewriter passes its hooks on to this.
pub struct LiveValues<'a> {
    runtime: &'a Path,
    caller: usize,
    member: &'a Member,
    /// By held value.
    watched: Vec<bool>,
}

impl<'a> LiveValues<'a> {
    pub fn new(runtime: &'a Path, caller: usize, member: &'a Member) -> Self {
        Self {
            runtime,
            caller,
            member,
            watched: vec![false; member.held.len()],
        }
    }

    /// The witness of a held value. For a macro, which has none, this ends its temporaries with its
    /// statement, so that the borrow checker shows that no `let` has kept one.
    pub fn watch(&mut self, held: usize) -> Ident {
        self.watched[held] = true;
        if let HeldKind::Leftover(part) = &self.member.held[held].kind {
            self.watched[part.of] = true;
        }
        self.witness(held)
    }

    /// The witness of what `call` holds of this value.
    pub fn watch_at(&mut self, call: &Call, held: usize) -> TokenStream {
        let witness: Ident = self.watch(held);
        let witness: TokenStream = match &self.member.held[held].kind {
            HeldKind::Leftover(part) if part.is_of_target => {
                let whole: Ident = self.witness(part.of);
                quote!(#whole.look().if_boxed(#witness))
            }
            _ => witness.into_token_stream(),
        };
        self.unless_ended(call, held, witness)
    }

    /// `witness`, or one of nothing in an edition that ends `held` before `call`.
    pub fn unless_ended(&self, call: &Call, held: usize, witness: TokenStream) -> TokenStream {
        let runtime: &Path = self.runtime;
        match call
            .ended_since_2024
            .iter()
            .find(|(index, _)| *index == held)
        {
            Some(&(_, span)) => by_edition(
                runtime,
                span,
                &witness,
                &quote!(#runtime::__checks::Witness::NOTHING),
            ),
            None => witness,
        }
    }

    /// Whether a witness of `held` is sure to compile, in every build and however often its code is written.
    pub fn can_watch(&self, held: usize) -> bool {
        let held: &Held = &self.member.held[held];
        held.cfgs.is_empty()
            && match &held.kind {
                HeldKind::Macro(..) => false,
                HeldKind::Temporary(value) if self.must_stay_in_place(held, value) => false,
                HeldKind::Temporary(value) | HeldKind::Iterator(value) => !has_own_type(value),
                // Away from its use, nothing would infer the type in `Trait::NAME` or `Generic::NAME`.
                HeldKind::Constant(path) => (path.path.segments.iter().rev().skip(1))
                    .all(|parent| parent.ident == "Self" || !is_capitalized(&parent.ident)),
                _ => true,
            }
    }

    /// Statements for before the parameters are bound.
    pub fn declarations(&self) -> TokenStream {
        let runtime: &Path = self.runtime;
        let declare = |(index, held): (usize, &Held)| -> Option<TokenStream> {
            let (cfgs, witness): (&[Attribute], Ident) = (&held.cfgs, self.witness(index));
            (self.watched[index] && !matches!(held.kind, HeldKind::Macro(..)))
                .then(|| quote!(#(#cfgs)* let #witness = #runtime::__checks::Witness::NEW;))
        };
        self.member
            .held
            .iter()
            .enumerate()
            .filter_map(declare)
            .collect()
    }

    /// Statements for just before `call`. A constant is named again there, since a wrapper where it stands
    /// would move a `static`. `more` makes a statement from the constant's witness and its path.
    pub fn constants(
        &self,
        call: &Call,
        more: &dyn Fn(&Ident, &dyn ToTokens) -> TokenStream,
    ) -> TokenStream {
        let tie = |&index: &usize| -> Option<TokenStream> {
            let held: &Held = &self.member.held[index];
            let HeldKind::Constant(path) = &held.kind else {
                return None;
            };
            let (cfgs, witness): (&[Attribute], Ident) = (&held.cfgs, self.witness(index));
            let (tie, more): (TokenStream, TokenStream) = (
                never_run(quote!(#witness.tie(&#path);)),
                more(&witness, path),
            );
            // It may be a `static mut`.
            let safety: Option<TokenStream> = mentions(&self.member.function, "unsafe")
                .then(|| quote!(#[allow(unused_unsafe, static_mut_refs)] unsafe));
            self.watched[index].then(|| quote!(#(#cfgs)* #safety { #tie #more }))
        };
        call.scope.iter().filter_map(tie).collect()
    }

    /// For [`Rewriter::temporary`](crate::analysis::Rewriter::temporary).
    pub fn temporary(&self, index: usize, expr: &mut Expr) {
        if !self.watched[index] {
            return;
        }
        let (runtime, held, witness): (&Path, &Held, Ident) =
            (self.runtime, &self.member.held[index], self.witness(index));
        // The witness outlives the value, and so would the borrows in its type. The borrow checker sees only a twin.
        let twin: Ident = hygienic("twin");
        let same: TokenStream = never_run(quote!(let _ = [#witness, #twin];));
        let passing: TokenStream =
            quote!(({ let #twin = #runtime::__checks::Witness::NEW; #same #twin }));
        let value: TokenStream = match &held.kind {
            HeldKind::Macro(..) => quote!(#runtime::__checks::after((), #expr)),
            HeldKind::Iterator(_) => {
                quote!(#passing.pass(::core::iter::IntoIterator::into_iter(#expr)))
            }
            HeldKind::Temporary(original) if self.must_stay_in_place(held, original) => {
                let tie: TokenStream = never_run(quote!(#witness.tie(&(#original));));
                quote!({ #tie #expr })
            }
            _ => quote!(#passing.pass((#expr))),
        };
        *expr = in_place_of(expr, value);
    }

    /// For [`Rewriter::binding`](crate::analysis::Rewriter::binding). The statement never runs, since a
    /// variable that is borrowed takes room in a frame on the heap.
    pub fn binding(&self, index: usize) -> Option<Stmt> {
        let held: &Held = self.watched[index].then_some(&self.member.held[index])?;
        let (cfgs, witness): (&[Attribute], Ident) = (&held.cfgs, self.witness(index));
        let tie = |name: &Ident| quote!(#witness.tie(&#name));
        let statement: TokenStream = match (&held.name, &held.kind) {
            (None, HeldKind::Leftover(part)) => {
                let (whole, pattern, tie): (Ident, &Pat, TokenStream) =
                    (self.witness(part.of), &part.pattern, tie(&Leftover::name()));
                let target: Option<TokenStream> = part.is_of_target.then(|| quote!(*));
                quote!(match #target #whole.value() { #pattern => #tie, #[allow(unreachable_patterns)] _ => {} })
            }
            (None, HeldKind::Parameter(position)) => tie(&parameters::whole_argument(*position)),
            (name, _) => tie(name.as_ref()?),
        };
        let statement: TokenStream = never_run(quote!(#statement;));
        Some(Stmt::Expr(
            Expr::Verbatim(quote!(#(#cfgs)* #statement)),
            None,
        ))
    }

    /// Whether a call around `value` would keep it from becoming a constant, or end a temporary in it
    /// that a `let` extends.
    fn must_stay_in_place(&self, held: &Held, value: &Expr) -> bool {
        let all: &[Held] = &self.member.held;
        let mut parts = held
            .made_from
            .iter()
            .filter_map(|used| Some(&all[used.held?]));
        let extended: Vec<String> = extended_by_let(value);
        let is_extended = |part: &Held| matches!(&part.kind, HeldKind::Temporary(it) if extended.contains(&shapes::text(bare(it))));
        parts.clone().any(is_extended)
            || (shapes::is_built_in_place(value) && parts.all(|part| part.name.is_none()))
    }

    fn witness(&self, held: usize) -> Ident {
        hygienic(format!("__held_{}_{held}", self.caller))
    }
}
