//! What the arguments of a jump visibly borrow, and which of them could hold a pointer.

use syn::{Expr, Path, Signature, Type};

use crate::analysis::shapes::{self, bare, bare_type};
use crate::analysis::{
    Access, Call, Held, HeldKind, Member, Passing, Use, parameter_types, without_lifetimes,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Borrow {
    /// As in `&x`, `&x[1..]` and `x.name()`.
    Lent,
    /// As in `Wrapper(&x[0])`, where it may become a pointer.
    Wrapped,
}

/// The parameters that a pointer could be in, by position. An `impl Trait` cannot have been made here.
pub fn may_hold_pointers(callee: &Signature) -> Vec<(usize, Type)> {
    let types = parameter_types(callee)
        .into_iter()
        .map(without_lifetimes)
        .enumerate();
    types
        .filter(|(_, ty)| !shapes::is_primitive(ty) && !shapes::mentions(ty, "impl"))
        .collect()
}

/// Whether `ty` is `&str`, `&[u8]` or the like, which rustc need not be asked about.
pub fn borrows_only_primitives(ty: &Type) -> bool {
    let Type::Reference(reference) = bare_type(ty) else {
        return false;
    };
    match bare_type(&reference.elem) {
        Type::Slice(slice) => shapes::is_primitive(&slice.elem),
        Type::Path(named) if named.path.is_ident("str") => true,
        other => shapes::is_primitive(other),
    }
}

/// The values that are borrowed on the way to a `usize`, in a function that could read through an address.
pub fn addressed<'a>(member: &'a Member, jump: &'a Call, callee: &Signature) -> Vec<&'a Use> {
    let is_word = |ty: &Type| shapes::primitive(ty).is_some_and(|name| name == "usize");
    let words = jump
        .uses
        .iter()
        .zip(parameter_types(callee))
        .filter(|(_, ty)| is_word(ty));
    let uses: Vec<&Use> = Held::sources(&member.held, words.flat_map(|(uses, _)| uses), &|held| {
        [&held.made_from, &[]]
    });
    let is_borrow = |used: &&Use| {
        matches!(used.access, Access::Part | Access::Whole)
            && shapes::mentions(&member.function, "unsafe")
    };
    uses.into_iter().filter(is_borrow).collect()
}

/// What the call visibly borrows.
pub fn lent_places<'a>(jump: &'a Call, callee: &Signature) -> Vec<(&'a Expr, Borrow)> {
    let mut places: Vec<(&Expr, Borrow)> = Vec::new();
    let mut parts: Vec<(&Expr, Borrow)> = jump
        .arguments()
        .into_iter()
        .map(|it| (it, Borrow::Lent))
        .collect();
    if let Expr::MethodCall(call) = &jump.expr {
        let borrows: bool = callee
            .receiver()
            .is_some_and(|it| Passing::of(it) != Passing::Value);
        places.extend(borrows.then_some((&*call.receiver, Borrow::Lent)));
    }
    while let Some((part, borrow)) = parts.pop() {
        match bare(part) {
            Expr::Reference(reference) => places.push(match bare(&reference.expr) {
                Expr::Index(slice) if matches!(bare(&slice.index), Expr::Range(_)) => {
                    (&slice.expr, borrow)
                }
                Expr::Index(syn::ExprIndex { expr: base, .. })
                | Expr::Field(syn::ExprField { base, .. })
                    if borrow == Borrow::Wrapped =>
                {
                    (base, borrow)
                }
                whole => (whole, borrow),
            }),
            Expr::Call(call) if shapes::path_of(&call.func).is_some_and(is_own_constructor) => {
                parts.extend(call.args.iter().map(|it| (it, Borrow::Wrapped)));
            }
            Expr::Struct(literal) => {
                parts.extend(literal.fields.iter().map(|it| (&it.expr, Borrow::Wrapped)))
            }
            _ => {}
        }
    }
    places
}

fn is_own_constructor(path: &Path) -> bool {
    shapes::is_constructor(path) && !path.is_ident("Some")
}

pub fn is_place_of(member: &Member, jump: &Call, held: &Held, place: &Expr) -> bool {
    match (&held.kind, shapes::name_of(place)) {
        // `&[1, 2]` may become a constant, which outlives the frame.
        (HeldKind::Temporary(made), _) => {
            !shapes::is_built_in_place(made) && shapes::text(made) == shapes::text(bare(place))
        }
        (_, name) => name
            .and_then(|name| member.local_at(jump, name))
            .is_some_and(|local| std::ptr::eq(local, held)),
    }
}
