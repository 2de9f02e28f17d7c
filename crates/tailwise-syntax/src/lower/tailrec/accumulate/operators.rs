//! A call under one associative and commutative operator on integers.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Path, ReturnType, Signature, UnOp};

use super::{Unfit, accumulator, is_call, operand};
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, Member};
use crate::checks::never_run;
use crate::emit::hygienic;
use crate::lower::tailrec::hole::has_hole;

/// Each operator as it is written, and the runtime's name for it.
const OPERATORS: [Operator; 9] = [
    Operator("+", "Add"),
    Operator("*", "Mul"),
    Operator("&", "And"),
    Operator("|", "Or"),
    Operator("^", "Xor"),
    Operator("min", "Min"),
    Operator("max", "Max"),
    Operator("wrapping_add", "WrappingAdd"),
    Operator("wrapping_mul", "WrappingMul"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operator(&'static str, &'static str);

impl Operator {
    fn named(written: &str) -> Result<Self, Unfit> {
        OPERATORS.into_iter().find(|operator| operator.0 == written).ok_or_else(|| {
            format!(
                "`{written}` is applied to its result, and only `+`, `*`, `&`, `|`, `^`, `min`, `max`, \
                 `wrapping_add` and `wrapping_mul` give the same value in any order"
            )
        })
    }

    pub fn agrees_with(self, other: Self) -> Result<(), Unfit> {
        if self == other {
            return Ok(());
        }
        Err(format!(
            "the function mixes `{}` and `{}`, and one accumulator keeps the value only for one operator",
            self.0, other.0
        ))
    }
}

pub struct Fold {
    pub operator: Operator,
    span: Span,
    /// The operands that are evaluated before the call, in order.
    pub before: Vec<Expr>,
    /// All operands, from the outermost operation in.
    operands: Vec<Operand>,
    /// The paths that stand for `core::cmp::min` or `max`.
    functions: Vec<Path>,
}

enum Operand {
    /// Its index in [`Fold::before`].
    Before(usize),
    After(Box<Expr>),
}

/// One operator applied to two operands.
struct Application<'a> {
    operator: Operator,
    span: Span,
    left: &'a Expr,
    right: &'a Expr,
    function: Option<&'a Path>,
}

impl<'a> Application<'a> {
    fn of(expr: &'a Expr) -> Result<Self, Unfit> {
        let (name, span, left, right, function): (String, Span, &Expr, &Expr, Option<&Path>) =
            match bare(expr) {
                Expr::Binary(binary) => (
                    shapes::text(binary.op),
                    binary.op.span(),
                    &binary.left,
                    &binary.right,
                    None,
                ),
                Expr::MethodCall(call) => {
                    let right: &Expr = call
                        .args
                        .first()
                        .filter(|_| call.args.len() == 1)
                        .ok_or_else(|| not_an_operator(&call.method))?;
                    (
                        call.method.to_string(),
                        call.method.span(),
                        &call.receiver,
                        right,
                        None,
                    )
                }
                Expr::Call(call) => {
                    let is_extreme = |path: &&Path| {
                        ["min", "max"].iter().any(|name| {
                            path.is_ident(name)
                                || shapes::ends_with(path, &["cmp", name])
                                || is_method_of_integer(path, name)
                        })
                    };
                    let path: Option<&Path> = shapes::path_of(&call.func)
                        .filter(is_extreme)
                        .filter(|_| call.args.len() == 2);
                    let name: &Ident = &path
                        .and_then(|path| path.segments.last())
                        .ok_or_else(|| not_an_operator(&call.func))?
                        .ident;
                    (
                        name.to_string(),
                        name.span(),
                        &call.args[0],
                        &call.args[1],
                        path.filter(|path| !is_method_of_integer(path, &name.to_string())),
                    )
                }
                _ => return Err("it is not directly under an operator or a constructor".to_owned()),
            };
        Ok(Self {
            operator: Operator::named(&name)?,
            span,
            left,
            right,
            function,
        })
    }
}

/// Whether `path` is like `u8::name`.
fn is_method_of_integer(path: &Path, name: &str) -> bool {
    path.segments.len() == 2
        && shapes::INTEGERS
            .iter()
            .any(|integer| shapes::ends_with(path, &[integer, name]))
}

fn not_an_operator(name: impl ToTokens) -> Unfit {
    Operator::named(&shapes::text(name))
        .err()
        .unwrap_or_else(|| "it is not one of two operands".to_owned())
}

impl Fold {
    pub fn of(mut expr: &Expr, is_wrapped: bool) -> Result<Self, Unfit> {
        let outermost: Application<'_> = Application::of(expr)?;
        let (operator, span): (Operator, Span) = (outermost.operator, outermost.span);
        let mut fold: Self = Self {
            operator,
            span,
            before: Vec::new(),
            operands: Vec::new(),
            functions: Vec::new(),
        };
        while !is_call(expr, is_wrapped) {
            let application: Application<'_> = Application::of(expr)?;
            operator.agrees_with(application.operator)?;
            fold.functions.extend(application.function.cloned());
            if has_hole(application.left) {
                fold.operands
                    .push(Operand::After(Box::new(application.right.clone())));
                expr = application.left;
            } else {
                fold.operands.push(Operand::Before(fold.before.len()));
                fold.before.push(application.left.clone());
                expr = application.right;
            }
        }
        Ok(fold)
    }

    pub fn validate(&self, member: &Member, call: &Call) -> Result<(), Unfit> {
        let output: &ReturnType = &member.function.sig.output;
        let result: String = shapes::text(output);
        let first_type: &str = result
            .trim_start_matches("-> ")
            .split(',')
            .next()
            .unwrap_or_default();
        if first_type.contains("f32") || first_type.contains("f64") {
            return Err("floating-point arithmetic rounds differently in another order".to_owned());
        }
        if shapes::mentions(output, "impl") || shapes::returns_unit(&member.function.sig) {
            return Err("the function does not return a primitive integer".to_owned());
        }
        let unsettled: Option<&Expr> = self.operands.iter().find_map(|operand| match operand {
            Operand::After(late) if !is_settled(member, call, late) => Some(&**late),
            _ => None,
        });
        match unsettled {
            Some(late) => Err(format!(
                "`{}` is evaluated after the call, which could change it; if it cannot, put it to the left of the call",
                shapes::text(late),
            )),
            None => Ok(()),
        }
    }

    pub fn start(&self, support: &TokenStream, signature: &Signature) -> TokenStream {
        let (pending, operator): (Ident, Ident) =
            (accumulator(), format_ident!("{}", self.operator.1));
        let ReturnType::Type(_, result) = &signature.output else {
            return TokenStream::new();
        };
        quote!(let mut #pending = <#result as #support::Folded>::EMPTY.under(#support::Operator::#operator);)
    }

    pub fn push(&self, support: &TokenStream, is_const: bool) -> TokenStream {
        let pending: Ident = accumulator();
        let operands = self.operands.iter().map(|written| match written {
            Operand::Before(index) => operand(*index).into_token_stream(),
            Operand::After(late) => match bare(late) {
                // The runtime reads through `&`, and through no other pointer, whose target could change.
                Expr::Unary(target) if matches!(target.op, UnOp::Deref(_)) && !is_const => {
                    target.expr.to_token_stream()
                }
                other => other.to_token_stream(),
            },
        });
        let pushes = operands.map(|operand| match is_const {
            true => quote!(#pending.push(#operand);),
            false => quote_spanned!(self.span=> #pending.push(#support::operand(#operand));),
        });
        let (std_function, function): (Ident, Ident) = (
            format_ident!("{}", self.operator.1.to_lowercase()),
            hygienic("function"),
        );
        let checks = self.functions.iter().map(|path| {
            never_run(
                quote!(let mut #function = ::core::cmp::#std_function::<u8>; #function = #path;),
            )
        });
        checks.chain(pushes).collect()
    }

    /// The operation on `excess` overflows just when one of the plain function would. It stands in the
    /// user's crate, so it panics, or not, by that crate's overflow checks.
    pub fn finish(&self, value: &Ident) -> TokenStream {
        let (pending, excess): (Ident, Ident) = (accumulator(), hygienic("excess"));
        let span: Span = Span::mixed_site().located_at(self.span);
        let judge: Option<TokenStream> = match self.operator.0 {
            "+" => Some(
                quote_spanned!(span=> let #excess = #pending.excess(*#value); let _ = #excess + #excess;),
            ),
            "*" => Some(
                quote_spanned!(span=> let #excess = #pending.excess(*#value); let _ = #excess * #excess;),
            ),
            _ => None,
        };
        quote!(#judge *#value = #pending.applied_to(*#value);)
    }
}

/// Whether `operand` has the same value before the call as after it, and cannot panic.
fn is_settled(member: &Member, call: &Call, operand: &Expr) -> bool {
    let is_local = |expr: &Expr| {
        shapes::name_of(expr)
            .is_some_and(|name| name != "self" && member.local_at(call, name).is_some())
    };
    let mut expr: &Expr = bare(operand);
    if let Expr::Unary(syn::ExprUnary {
        op: UnOp::Deref(_),
        expr: pointer,
        ..
    }) = expr
    {
        return is_local(pointer);
    }
    while let Expr::Cast(cast) = expr {
        expr = bare(&cast.expr);
    }
    match expr {
        Expr::Lit(_) => true,
        Expr::Unary(negated) => matches!(bare(&negated.expr), Expr::Lit(_)),
        // Any other path is a constant, unless it can be a `static mut`.
        Expr::Path(_) => {
            is_local(expr)
                || !(shapes::mentions(&member.function, "unsafe") || shapes::mentions(expr, "self"))
        }
        _ => false,
    }
}
