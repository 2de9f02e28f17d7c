//! The expressions that a function returns, as text with holes for values.
//!
//! In `n * fact(n - 1)`, `n` is a *leaf* and the call is a *site*. Reading an expression also wraps
//! these in the scratch copy, so that a run reports their values.

use std::ops::Range;

use syn::{BinOp, Expr, UnOp};
use tailwise_program::edits::{Edits, bytes, encloses};
use tailwise_syntax::analysis::shapes::{self, bare};

use crate::inspect::recursion::{Located, Recursive, Site};
use crate::scratch::PROBE;
use crate::scratch::program::shown;

/// One returned expression that has recursive calls in it.
pub struct Template {
    pub pieces: Vec<Piece>,
    /// The indices of its sites among those of the function.
    pub sites: Vec<usize>,
    /// Whether it needs parentheses to be an operand.
    pub is_compound: bool,
}

pub enum Piece {
    Text(String),
    Leaf {
        index: usize,
        written: String,
    },
    Call {
        site: usize,
        callee: usize,
        is_operand: bool,
        /// The receiver comes first.
        arguments: Vec<Argument>,
    },
}

pub enum Argument {
    /// The callee reports its value. This is its text.
    Plain(String),
    /// It has a recursive call in it.
    Nested(Vec<Piece>),
}

/// How an expression uses a part of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Argument,
    Operand,
    /// An operand that is borrowed, not moved.
    Compared,
    Receiver,
    /// `field` for `field: field`.
    Shorthand,
}

/// A function's templates, unless one of its recursive calls is not in a simple returned expression.
pub fn read(text: &str, member: &Recursive, edits: &mut Edits<'_>) -> Option<Vec<Template>> {
    let mut reader: Reader<'_, '_> = Reader {
        text,
        sites: &member.sites,
        edits: edits.clone(),
        leaves: 0,
        found: Vec::new(),
    };
    let mut templates: Vec<Template> = Vec::new();
    for outcome in &member.analysis.outcomes {
        let whole: Range<usize> = bytes(&outcome.expr);
        let within = || {
            member
                .sites
                .iter()
                .filter(|site| encloses(&whole, &site.bytes()))
        };
        // Of `Ok(f(x)?)`, which is a tail call, only the call is shown.
        let shown: &Expr = match within().find(|site| site.is_tail()) {
            Some(site) => &site.call.expr,
            None if within().count() == 0 => continue,
            None if outcome.discarded => return None,
            None => &outcome.expr,
        };
        templates.push(Template {
            pieces: reader.pieces(shown)?,
            sites: std::mem::take(&mut reader.found),
            is_compound: matches!(
                bare(shown),
                Expr::Binary(_) | Expr::Unary(_) | Expr::Cast(_) | Expr::Reference(_)
            ),
        });
    }
    let is_complete: bool =
        templates.iter().map(|it| it.sites.len()).sum::<usize>() == member.sites.len();
    is_complete.then(|| {
        *edits = reader.edits;
        templates
    })
}

struct Reader<'a, 'e> {
    text: &'a str,
    sites: &'a [Site],
    edits: Edits<'e>,
    leaves: usize,
    found: Vec<usize>,
}

type Holes = Vec<(Range<usize>, Piece)>;

impl Reader<'_, '_> {
    fn pieces(&mut self, expr: &Expr) -> Option<Vec<Piece>> {
        let mut holes: Holes = Vec::new();
        self.find_holes(expr, Role::Argument, &mut holes)?;
        let mut pieces: Vec<Piece> = Vec::new();
        let mut done: usize = bytes(expr).start;
        for (range, hole) in holes {
            pieces.extend([
                Piece::Text(on_one_line(&self.text[done..range.start])),
                hole,
            ]);
            done = range.end;
        }
        pieces.push(Piece::Text(on_one_line(&self.text[done..bytes(expr).end])));
        Some(pieces)
    }

    fn has_site(&self, expr: &Expr) -> bool {
        let whole: Range<usize> = bytes(expr);
        self.sites
            .iter()
            .any(|site| encloses(&whole, &site.bytes()))
    }

    fn find_holes(&mut self, expr: &Expr, role: Role, holes: &mut Holes) -> Option<()> {
        let whole: Range<usize> = bytes(expr);
        if let Some(site) = self.sites.iter().position(|site| site.bytes() == whole) {
            holes.push((whole, self.call(site, expr, role)?));
            return Some(());
        }
        let mut closing: String = String::new();
        for (part, role) in parts(expr)? {
            if self.has_site(part) {
                self.find_holes(part, role, holes)?;
            } else if !is_constant(part) {
                let range: Range<usize> = bytes(part);
                let written: String = on_one_line(&self.text[range.clone()]);
                if role == Role::Shorthand {
                    self.edits.insert(range.start, format!("{written}: "));
                    holes.push((
                        range.start..range.start,
                        Piece::Text(format!("{written}: ")),
                    ));
                }
                let (before, after): (String, String) = wrapping(self.leaves, part, role, &written);
                self.edits.insert(range.start, before);
                // A receiver has to stay a place, so its whole call is wrapped.
                if role == Role::Receiver && is_place(part) {
                    closing = after;
                } else {
                    self.edits.insert(range.end, after);
                }
                holes.push((
                    range,
                    Piece::Leaf {
                        index: self.leaves,
                        written,
                    },
                ));
                self.leaves += 1;
            }
        }
        self.edits.insert(whole.end, closing);
        Some(())
    }

    fn call(&mut self, site: usize, expr: &Expr, role: Role) -> Option<Piece> {
        let given: Vec<&Expr> = match expr {
            Expr::Call(call) => call.args.iter().collect(),
            Expr::MethodCall(call) => std::iter::once(&*call.receiver).chain(&call.args).collect(),
            _ => return None,
        };
        let is_tail: bool = self.sites[site].is_tail();
        self.edits.insert(
            bytes(expr).start,
            format!("::{PROBE}::leave(::{PROBE}::site({site}, {is_tail}), "),
        );
        let mut arguments: Vec<Argument> = Vec::new();
        for argument in given {
            arguments.push(match self.has_site(argument) {
                true => Argument::Nested(self.pieces(argument)?),
                false => Argument::Plain(on_one_line(&self.text[bytes(argument)])),
            });
        }
        self.edits.insert(bytes(expr).end, ")");
        self.found.push(site);
        Some(Piece::Call {
            site,
            callee: *self.sites[site].callees.first()?,
            is_operand: !matches!(role, Role::Argument | Role::Shorthand),
            arguments,
        })
    }
}

/// What goes around a leaf to report it, so that it is still moved or borrowed as before.
fn wrapping(index: usize, leaf: &Expr, role: Role, written: &str) -> (String, String) {
    let report = |value: &str| format!("::{PROBE}::leaf({index}, {})", shown(&format!("&{value}")));
    let arm: String = format!(") {{ __leaf => {{ {}; __leaf }} }})", report("__leaf"));
    match role {
        Role::Compared => ("(*match &(".to_owned(), arm),
        _ if is_place(leaf) => (
            format!("::{PROBE}::then({}, ", report(written)),
            ")".to_owned(),
        ),
        _ => ("(match (".to_owned(), arm),
    }
}

/// The operands of an expression that evaluates them in order, and has no control flow of its own.
fn parts(expr: &Expr) -> Option<Vec<(&Expr, Role)>> {
    fn arguments<'a>(
        all: impl IntoIterator<Item = &'a Expr>,
    ) -> impl Iterator<Item = (&'a Expr, Role)> {
        all.into_iter().map(|argument| (argument, Role::Argument))
    }
    Some(match expr {
        Expr::Binary(binary) => {
            let role: Role = match binary.op {
                BinOp::Eq(_)
                | BinOp::Ne(_)
                | BinOp::Lt(_)
                | BinOp::Le(_)
                | BinOp::Gt(_)
                | BinOp::Ge(_) => Role::Compared,
                _ if shapes::text(binary.op).ends_with('=') => return None,
                _ => Role::Operand,
            };
            vec![(&binary.left, role), (&binary.right, role)]
        }
        Expr::Paren(syn::ExprParen { expr, .. }) => vec![(expr, Role::Argument)],
        Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Try(syn::ExprTry { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. }) => vec![(expr, Role::Operand)],
        Expr::Call(call) => arguments(&call.args).collect(),
        Expr::MethodCall(call) => [(&*call.receiver, Role::Receiver)]
            .into_iter()
            .chain(arguments(&call.args))
            .collect(),
        Expr::Tuple(tuple) => arguments(&tuple.elems).collect(),
        Expr::Array(array) => arguments(&array.elems).collect(),
        Expr::Struct(literal) => (literal.fields.iter())
            .map(|field| {
                (
                    &field.expr,
                    field
                        .colon_token
                        .map_or(Role::Shorthand, |_| Role::Argument),
                )
            })
            .collect(),
        _ => return None,
    })
}

/// Whether its text says as much as its value.
fn is_constant(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) | Expr::Closure(_) => true,
        Expr::Path(path) => path.path.segments.len() > 1 || shapes::is_constructor(&path.path),
        _ => false,
    }
}

/// Whether it names a place, and can be evaluated twice.
fn is_place(mut expr: &Expr) -> bool {
    loop {
        expr = match bare(expr) {
            Expr::Field(field) => &field.base,
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => &unary.expr,
            Expr::Index(index) if matches!(*index.index, Expr::Lit(_) | Expr::Path(_)) => {
                &index.expr
            }
            other => return matches!(other, Expr::Path(_)),
        };
    }
}

/// Source that rustfmt has spread over lines, as it would be written on one.
fn on_one_line(text: &str) -> String {
    let mut lines = text.split('\n').map(|line| match line.split_once("//") {
        Some((code, _)) if !code.contains('"') => code,
        _ => line,
    });
    let mut joined: String = lines.next().unwrap_or_default().to_owned();
    for line in lines.map(str::trim_start) {
        joined.truncate(joined.trim_end().len());
        if line.starts_with([')', ']', '}']) {
            joined.truncate(joined.trim_end_matches(',').len());
        }
        let is_tight: bool = joined.ends_with(['(', '[']) || line.starts_with([')', ']', '.']);
        joined += if is_tight { "" } else { " " };
        joined += line;
    }
    joined
}
