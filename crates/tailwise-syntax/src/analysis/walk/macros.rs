//! Macro invocations.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Macro};

use super::Walker;
use crate::analysis::macros::{self, Arguments, Kind};
use crate::analysis::resolve::Resolution;
use crate::analysis::scope::Snapshot;
use crate::analysis::shapes::leaves;
use crate::analysis::written::{Prefix, WrittenCall, calls_in};
use crate::analysis::{CallForm, Pending, Position, TemporaryScope, Within};
use crate::checks::never_run;

impl Walker<'_> {
    /// Visits a macro's arguments. If the rewriter edits those of an unknown macro, this leaves the
    /// invocation as it is and returns a statement that type-checks the edited copy.
    pub(super) fn invocation(&mut self, invocation: &mut Macro) -> Option<TokenStream> {
        let kind: Kind = macros::kind(invocation);
        if kind == Kind::Inert {
            return None;
        }
        let name: String = macros::name(invocation);
        let mut arguments: Arguments = Arguments::of(invocation);
        let before: String = arguments.to_token_stream().to_string();
        let outer: Within = self.within.clone();
        let pending: Pending = Pending::Argument(format!("{name}!"));
        if kind == Kind::Unknown {
            self.within.unknown_macro = Some(name.clone());
        }
        let leaves_temporaries: bool = kind == Kind::Unknown
            || ["format_args", "matches", "write", "writeln"].contains(&name.as_str());
        // The macro may skip an argument, and most of std's end its temporaries.
        let borrow = |walker: &mut Self, argument: &mut Expr| {
            let (skipped, depth): (Snapshot, usize) =
                (walker.scope.snapshot(), walker.scope.depth());
            walker.place(argument, pending.clone());
            if !leaves_temporaries {
                walker.scope.leave(depth);
            }
            walker.scope.join(&skipped);
        };
        for (argument, _) in &mut arguments.exprs {
            if name.starts_with("addr_of") {
                self.note_address(argument, true);
            }
            match (kind, argument) {
                // What is pinned lives on in the frame.
                (Kind::Vec, argument) if name == "pin" => _ = self.place(argument, pending.clone()),
                (Kind::Vec, argument) => self.value(argument, pending.clone()),
                (
                    Kind::Formatting,
                    Expr::Assign(syn::ExprAssign {
                        right: argument, ..
                    }),
                ) => borrow(self, argument),
                (_, argument) => borrow(self, argument),
            }
        }
        self.within = outer;
        self.note_reads(&invocation.tokens);
        self.opaque_tokens(invocation, &arguments.rest);
        let edited: TokenStream = arguments.into_token_stream();
        if edited.to_string() == before {
            return None;
        }
        if kind != Kind::Unknown {
            macros::replace_tokens(invocation, edited);
            return None;
        }
        let copy: Macro = Macro {
            tokens: edited,
            ..invocation.clone()
        };
        Some(never_run(quote!(let _ = { #copy };)))
    }

    /// Counts every name in `tokens` as read, and those in format strings too.
    fn note_reads(&mut self, tokens: &TokenStream) {
        for token in leaves(tokens) {
            match token {
                TokenTree::Ident(name) => _ = self.scope.read(&name),
                TokenTree::Literal(literal) => {
                    let text: String = literal.to_string();
                    for held in &mut self.scope.held {
                        held.read |= held
                            .name
                            .as_ref()
                            .is_some_and(|name| text.contains(&format!("{{{name}")));
                    }
                }
                _ => {}
            }
        }
    }

    /// Records `name(…)`, `self.name(…)` and `Self::name(…)` among tokens that are not expressions.
    pub(super) fn opaque_tokens(&mut self, invocation: &Macro, tokens: &TokenStream) {
        for WrittenCall {
            prefix,
            name,
            arguments,
        } in calls_in(tokens.clone())
        {
            let points_at_member: bool = match prefix {
                Prefix::None => self.names.may_be_free() && !self.is_shadowed(&name),
                _ => !self.names.may_be_free() && prefix.is_self(),
            };
            let Some(callee) = self
                .names
                .member(self.caller, &name)
                .filter(|_| points_at_member)
            else {
                continue;
            };
            let found: Resolution = Resolution {
                callee,
                form: CallForm::Tokens,
                certain: true,
                other_instance: false,
            };
            let position: Position = Position::Pending(Pending::Macro(macros::name(invocation)));
            let expr: Expr = Expr::Verbatim(quote!(#name #arguments));
            self.record(found, position, TemporaryScope::Outer, name.span(), expr);
        }
    }
}
