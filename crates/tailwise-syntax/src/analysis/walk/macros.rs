//! Macro invocations.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Macro};

use super::Walker;
use crate::analysis::live_values::Snapshot;
use crate::analysis::macros::{self, Arguments, Kind};
use crate::analysis::names::Resolution;
use crate::analysis::shapes::leaves;
use crate::analysis::written::{Prefix, WrittenCall, calls_in};
use crate::analysis::{Access, CallForm, HeldKind, Pending, Position, TemporaryScope, Use, Within};

impl Walker<'_> {
    /// Visits a macro's arguments. If the rewriter edits those of an unknown macro, this leaves the
    /// invocation as it is and returns the rewriter's statement for the edited copy.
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
            || ["format_args", "matches", "pin", "write", "writeln"].contains(&name.as_str());
        let (depth, first_use): (usize, usize) = (self.scope.depth(), self.uses.len());
        let operands = arguments.exprs.iter_mut().map(|(argument, _)| argument);
        let is_address: bool = name.starts_with("addr_of") && macros::is_std(invocation);
        if is_address {
            operands.for_each(|place| _ = self.borrow(place, Access::Whole, pending.clone()));
        } else if kind == Kind::Vec && name != "pin" {
            // Not `pin!`, whose value lives on in the frame, as a temporary does.
            let uses: Vec<Use> = self.operands(operands.collect(), &pending).concat();
            self.uses.extend(uses);
        } else {
            for argument in operands {
                let argument: &mut Expr = match argument {
                    Expr::Assign(named) if kind == Kind::Formatting => &mut named.right,
                    other => other,
                };
                // The macro may skip it.
                let skipped: Snapshot = self.scope.snapshot();
                self.uses_of(|walker| _ = walker.place(argument, pending.clone()));
                self.scope.join(&skipped);
            }
            if !leaves_temporaries {
                self.scope.leave(depth);
            }
        }
        self.within = outer;
        if kind == Kind::Unknown && !is_address || name == "pin" || name == "format_args" {
            self.borrow_all_named(&invocation.tokens);
        }
        if name.starts_with("addr_of") {
            self.expose(first_use);
        }
        if !macros::is_std(invocation) && !macros::is_logging(invocation) {
            let uses: Vec<Use> = self.uses[first_use..].into();
            self.pass_together(&uses);
            self.forget_moves(&invocation.tokens);
        }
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
        self.rewriter.edited_macro(copy)
    }

    /// Holds what a macro from outside std may hide.
    pub(super) fn hold_hidden(&mut self, invocation: &Macro) -> Option<usize> {
        let kind: HeldKind = HeldKind::Macro(Box::new(invocation.clone()), None);
        (!macros::is_std(invocation)).then(|| self.hold(kind, None, invocation.path.span()))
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
            self.record(
                found,
                position,
                TemporaryScope::Outer,
                name.span(),
                expr,
                Vec::new(),
            );
        }
    }
}
