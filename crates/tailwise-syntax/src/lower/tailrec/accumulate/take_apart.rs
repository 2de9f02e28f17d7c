//! Undoes a cell after a failure, since the plain function would never have built it.
//!
//! For `Fork(label(n), Box::new(f(n - 1)?), Box::new(End), note)`, the plain frame drops the value of `label(n)`
//! and then the variable `note`. So the fields move into variables that are declared in the frame's order, the
//! boxes are freed, and `End` and the cell itself are forgotten.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, ExprStruct, Ident, Path};

use super::constructors::is_pointer;
use crate::analysis::shapes::{self, bare};
use crate::analysis::{Call, Member};
use crate::checks::expect_type;
use crate::checks::never_run;
use crate::emit::hygienic;
use crate::lower::tailrec::hole::has_hole;
use crate::visit_mut::{self, VisitMut};

enum Piece {
    /// The placeholder, or a literal or constant after the call.
    NeverBuilt,
    /// The index of an [`Owned`].
    Owned(usize),
    Pointer(Box<Piece>),
    Tuple(Vec<Piece>),
    Built(Path, Vec<(syn::Member, Piece)>, Option<Rest>),
}

/// The fields that a struct takes from those of the same names in one value, by `..base` or one by one. They
/// drop in the order of their declaration, which only the struct's own drop knows.
struct Rest {
    owned: usize,
    /// Those that are written out, as `key: base.key` is.
    fields: Vec<(syn::Member, Expr)>,
}

/// What the plain frame owns at the call, and the cell has taken.
struct Owned {
    /// Its place among the frame's declarations. Operands come after all variables.
    rank: usize,
    expr: Expr,
}

/// Two parts of one variable whose order is not known, and the constructor and base of their [`Rest`].
type Pair = (Expr, Expr, Option<(Path, Expr)>);

pub struct Dismantling {
    whole: Piece,
    owned: Vec<Owned>,
    pairs: Vec<Pair>,
}

struct Planner<'a> {
    member: &'a Member,
    call: &'a Call,
    is_past_call: bool,
    owned: Vec<Owned>,
    pairs: Vec<Pair>,
}

impl Planner<'_> {
    fn piece(&mut self, expr: &Expr) -> Piece {
        if !self.is_past_call && !has_hole(expr) {
            return Piece::Owned(self.own(self.call.scope.len() + self.owned.len(), expr));
        }
        match bare(expr) {
            Expr::Call(built) => {
                let mut pieces: Vec<Piece> = built.args.iter().map(|it| self.piece(it)).collect();
                match shapes::path_of(&built.func) {
                    Some(path) if is_pointer(path) && pieces.len() == 1 => {
                        Piece::Pointer(Box::new(pieces.remove(0)))
                    }
                    Some(path) => {
                        let fields = (0usize..).map(syn::Member::from).zip(pieces);
                        Piece::Built(path.clone(), fields.collect(), None)
                    }
                    None => Piece::NeverBuilt,
                }
            }
            Expr::Tuple(tuple) => {
                Piece::Tuple(tuple.elems.iter().map(|it| self.piece(it)).collect())
            }
            Expr::Struct(literal) => self.struct_piece(literal),
            _ if has_hole(expr) => {
                self.is_past_call = true;
                Piece::NeverBuilt
            }
            _ => self.own_late(expr).map_or(Piece::NeverBuilt, Piece::Owned),
        }
    }

    fn struct_piece(&mut self, literal: &ExprStruct) -> Piece {
        let late = (literal
            .fields
            .iter()
            .skip_while(|field| !has_hole(&field.expr)))
        .skip(1);
        let bases: Vec<(&syn::Member, &Expr)> = late
            .filter_map(|field| match bare(&field.expr) {
                Expr::Field(access) if access.member == field.member => {
                    Some((&field.member, &*access.base))
                }
                _ => None,
            })
            .collect();
        let taken_from = |base: &Expr| -> Vec<&syn::Member> {
            let shares = |other: &Expr| {
                shapes::root_of(other) == shapes::root_of(base) && is_same_place(other, base)
            };
            (bases
                .iter()
                .filter(|(_, other)| shares(other))
                .map(|(name, _)| *name))
            .collect()
        };
        let shared: Option<&Expr> = bases
            .iter()
            .map(|(_, base)| *base)
            .find(|base| taken_from(base).len() > 1);
        let base: Option<&Expr> = literal.rest.as_deref().or(shared);
        let names: Vec<&syn::Member> = base.map(taken_from).unwrap_or_default();

        let mut pieces: Vec<(syn::Member, Piece)> = Vec::new();
        let mut fields: Vec<(syn::Member, Expr)> = Vec::new();
        for field in &literal.fields {
            match names.contains(&&field.member) {
                true => fields.push((field.member.clone(), field.expr.clone())),
                false => pieces.push((field.member.clone(), self.piece(&field.expr))),
            }
        }
        // The fields of a constant are forgotten with the struct.
        let Some((base, owned)) = base.and_then(|base| Some((base, self.own_late(base)?))) else {
            return Piece::Built(literal.path.clone(), pieces, None);
        };
        for (index, (_, second)) in fields.iter().enumerate().filter(|_| literal.rest.is_none()) {
            for (_, first) in &fields[..index] {
                let source: (Path, Expr) = (literal.path.clone(), base.clone());
                self.pairs
                    .push((first.clone(), second.clone(), Some(source)));
            }
        }
        Piece::Built(literal.path.clone(), pieces, Some(Rest { owned, fields }))
    }

    /// `None` unless `place` is a variable or a part of one.
    fn own_late(&mut self, place: &Expr) -> Option<usize> {
        let name: &Ident = shapes::root_of(place)?;
        let is_named = |&held: &usize| self.member.held[held].name.as_ref() == Some(name);
        let rank: usize = self.call.scope.iter().rposition(is_named)?;
        for other in self.owned.iter().filter(|other| other.rank == rank) {
            self.pairs.push((other.expr.clone(), place.clone(), None));
        }
        Some(self.own(rank, place))
    }

    fn own(&mut self, rank: usize, expr: &Expr) -> usize {
        self.owned.push(Owned {
            rank,
            expr: expr.clone(),
        });
        self.owned.len() - 1
    }
}

/// Whether the two differ only by a `*`, which a field access does not need.
fn is_same_place(first: &Expr, second: &Expr) -> bool {
    let words = |expr: &Expr| shapes::text(bare(expr)).replace(['*', ' '], "");
    words(first) == words(second)
}

impl Dismantling {
    /// `cell` is constructors around a hole, and each of its fields after the hole is settled.
    pub fn of(member: &Member, call: &Call, cell: &Expr) -> Self {
        let mut planner: Planner<'_> = Planner {
            member,
            call,
            is_past_call: false,
            owned: Vec::new(),
            pairs: Vec::new(),
        };
        Self {
            whole: planner.piece(cell),
            owned: planner.owned,
            pairs: planner.pairs,
        }
    }

    /// A block that consumes the variable `cell`.
    pub fn emit(&self, support: &TokenStream, cell: &Ident) -> TokenStream {
        let mut order: Vec<usize> = Vec::new();
        for (index, owned) in self.owned.iter().enumerate() {
            order.insert(
                order.partition_point(|&it| self.owned[it].rank <= owned.rank),
                index,
            );
        }
        let mut writer: Writer<'_> = Writer {
            support,
            declarations: vec![TokenStream::new(); self.owned.len()],
            fields: 0,
        };
        let statements: TokenStream = writer.take_apart(&self.whole, cell);
        let declarations = order.iter().map(|&index| &writer.declarations[index]);
        quote!({ #(#declarations)* #statements })
    }

    /// Checks for the place where `built`, the cell with its placeholder, is evaluated.
    pub fn refuse_unknown_order(&self, support: &TokenStream, built: &Expr) -> TokenStream {
        let check = |(first, second, source): &Pair| {
            let (source, cell): (TokenStream, TokenStream) = match source {
                Some((constructor, base)) => {
                    let mut search: Literal<'_> = Literal(constructor, TokenStream::new());
                    search.visit_expr_mut(&mut built.clone());
                    (base.to_token_stream(), search.1)
                }
                None => (quote!(()), quote!(false)),
            };
            let message: String = format!(
                "`accumulate` cannot take this recursive call: after a failure, it could not tell whether `{}` \
                 or `{}` drops first\nhelp: bind them with `let` before the call",
                shapes::text(first),
                shapes::text(second),
            );
            let verdict: TokenStream = quote! {
                #support::Witness::of(&(&#first, &#second, &#source, &#cell)).look().keeps_order().verdict()
            };
            never_run(expect_type(
                quote!(#support::Passes),
                verdict,
                second.span(),
                &message,
            ))
        };
        self.pairs.iter().map(check).collect()
    }
}

/// Finds the outermost struct literal of this constructor.
struct Literal<'a>(&'a Path, TokenStream);

impl VisitMut for Literal<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Struct(literal) if shapes::text(&literal.path) == shapes::text(self.0) => {
                self.1 = literal.to_token_stream();
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

struct Writer<'a> {
    support: &'a TokenStream,
    /// By owned value.
    declarations: Vec<TokenStream>,
    fields: usize,
}

impl Writer<'_> {
    fn names(&mut self, count: usize) -> Vec<Ident> {
        self.fields += count;
        (self.fields - count..self.fields)
            .map(|index| hygienic(format!("field_{index}")))
            .collect()
    }

    fn declare(&mut self, owned: usize, prefix: &str) -> Ident {
        let name: Ident = hygienic(format!("_{prefix}_{owned}"));
        self.declarations[owned].extend(quote!(let #name;));
        name
    }

    fn take_apart(&mut self, piece: &Piece, value: &Ident) -> TokenStream {
        let support: &TokenStream = self.support;
        let (inner, names, taken): (Vec<&Piece>, Vec<Ident>, TokenStream) = match piece {
            Piece::NeverBuilt => return quote!(#support::never_built(#value);),
            Piece::Owned(index) => {
                let name: Ident = self.declare(*index, "owned");
                return quote!(#name = #value;);
            }
            Piece::Pointer(target) => {
                let rest: TokenStream = self.take_apart(target, value);
                return quote!(let #value = #support::Unique::into_target(#value); #rest);
            }
            Piece::Tuple(parts) => (
                parts.iter().collect(),
                self.names(parts.len()),
                quote!(#value),
            ),
            Piece::Built(constructor, fields, rest) => {
                let names: Vec<Ident> = self.names(fields.len());
                let members = fields.iter().map(|(member, _)| member);
                let pattern: TokenStream = quote!(#(#members: #names),*);
                let taken: TokenStream = match rest {
                    None => quote!(#support::take_fields!(#value, #constructor { #pattern })),
                    Some(rest) => self.beside(rest, value, constructor, &pattern, &names),
                };
                (
                    fields.iter().map(|(_, piece)| piece).collect(),
                    names,
                    taken,
                )
            }
        };
        let parts = inner
            .into_iter()
            .zip(&names)
            .map(|(piece, name)| self.take_apart(piece, name));
        let lints: Option<TokenStream> = matches!(piece, Piece::Built(_, _, Some(_))).then(
            || quote!(#[allow(irrefutable_let_patterns, unreachable_code, unreachable_patterns)]),
        );
        quote!(#lints let (#(#names,)*) = #taken; #(#parts)*)
    }

    /// Takes `names` out of `value` and leaves it to drop the rest. A type with a destructor cannot do that,
    /// but then no order is at stake: no field can have moved out of a base of that type either.
    fn beside(
        &mut self,
        rest: &Rest,
        value: &Ident,
        constructor: &Path,
        pattern: &TokenStream,
        names: &[Ident],
    ) -> TokenStream {
        let support: &TokenStream = self.support;
        let (whole, apart): (Ident, Ident) = (
            self.declare(rest.owned, "rest"),
            self.declare(rest.owned, "rest_apart"),
        );
        let others: Vec<Ident> = self.names(rest.fields.len());
        let members = rest.fields.iter().map(|(member, _)| member);
        let tie: TokenStream = never_run(quote!(if let #constructor { .. } = #value {}));
        quote! {{
            #tie
            if #support::Witness::of(&#value).look().lets_fields_go() {
                #support::Witness::of(&#value).look().before_moving_fields();
                #whole = #value;
                match #whole {
                    #constructor { #pattern, .. } => (#(#names,)*),
                    _ => #support::misshapen(),
                }
            } else {
                let (#(#names,)* #(#others,)*) =
                    #support::take_fields!(#value, #constructor { #pattern #(, #members: #others)* });
                #apart = (#(#others,)*);
                (#(#names,)*)
            }
        }}
    }
}
