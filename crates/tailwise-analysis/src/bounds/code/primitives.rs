//! What std's functions do, where a proof needs more than their types tell. std has no MIR here.
//!
//! A function that is not listed may do anything that its types allow.

use tailwise_program::model::types::{Shape, Type};

use super::function::integer_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// It gives a reference to what its argument holds or points at.
    Deref,
    /// It gives its argument again: copied, widened, or in a box.
    Same,
    /// MIR's operator of this name.
    Arithmetic(&'static str, Overflow),
    Min,
    Max,
    /// It gives zero, `None` or an empty collection.
    Empty,
    Length,
    IsEmpty,
    Push,
    Pop,
    /// It moves all items of its second argument to its first.
    Append,
    /// It moves all that its second argument yields to its first.
    Extend,
    /// It gives an iterator that takes a range of items away.
    Drain,
    /// It gives a slice of one item.
    Single,
    SplitAt,
    Index,
    NewCell,
    Get,
    /// It stores its second argument in a cell, and may give what was there.
    Set,
    /// It applies this operator to a cell, and gives what was there.
    Fetch(&'static str),
    /// It lends what a cell holds.
    Borrow,
    /// It calls its closure with a thread-local.
    With,
    /// It leaves an empty value behind.
    Take,
    Replace,
    Swap,
    Drop,
    /// It gives what an `Rc` holds, unless that is shared.
    Unshare,
    /// It calls its first argument once, with the fields of its second.
    Call,
    /// It does one thing for `Some`, `Ok` or `true`, and another otherwise.
    Choice(Arm, Arm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Wraps,
    Saturates,
    GivesNone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arm(pub Input, pub Wrap);

/// What an arm of a [`Primitive::Choice`] makes its result from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Payload,
    Argument(usize),
    /// The result of this argument, called with the payload if there is one.
    Called(usize),
    Bool(bool),
    Other,
    Panic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    Success,
    Failure,
    Bare,
}

/// The owners, or for a free function its module, and the names.
#[rustfmt::skip]
const TABLE: &[(&str, &str, Primitive)] = {
    use Input::*;
    use Overflow::*;
    use Primitive::*;
    use Wrap::*;
    const SUCCEEDS: Arm = Arm(Payload, Success);
    const FAILS: Arm = Arm(Payload, Failure);
    const CELLS: &str = "Cell RefCell LocalKey Atomic";
    const SEQUENCES: &str = "Vec VecDeque String slice str";
    &[
        ("Box Rc Arc Vec String Ref RefMut", "deref deref_mut as_ref as_mut as_slice as_mut_slice as_str", Deref),
        ("str String", "as_bytes", Deref),
        ("Box Rc Arc", "new", Same),
        ("number Rc Arc", "clone", Same),
        ("number", "from into get", Same),
        ("number", "checked_add", Arithmetic("Add", GivesNone)),
        ("number", "checked_sub", Arithmetic("Sub", GivesNone)),
        ("number", "saturating_add", Arithmetic("Add", Saturates)),
        ("number", "saturating_sub", Arithmetic("Sub", Saturates)),
        ("number", "wrapping_add", Arithmetic("Add", Wraps)),
        ("number", "wrapping_sub", Arithmetic("Sub", Wraps)),
        ("number cmp", "min", Min),
        ("number cmp", "max", Max),
        ("number Option Vec VecDeque Cell", "default", Empty),
        ("Vec VecDeque", "new with_capacity", Empty),
        (SEQUENCES, "len", Length),
        (SEQUENCES, "is_empty", IsEmpty),
        ("HashMap BTreeMap", "is_empty", IsEmpty),
        ("Vec VecDeque", "push push_back push_front", Push),
        ("Vec VecDeque", "pop pop_back pop_front", Pop),
        ("Vec VecDeque", "append", Append),
        ("Vec VecDeque", "extend", Extend),
        ("Vec VecDeque HashMap", "drain", Drain),
        ("Drain IntoIter IntoValues", "next", Pop),
        ("slice", "from_ref from_mut", Single),
        ("slice str", "split_at split_at_mut", SplitAt),
        ("slice str Vec", "index index_mut", Index),
        ("Cell RefCell Atomic", "new", NewCell),
        (CELLS, "get load", Get),
        (CELLS, "set replace store", Set),
        ("Atomic", "fetch_add", Fetch("Add")),
        ("Atomic", "fetch_sub", Fetch("Sub")),
        ("RefCell Cell", "borrow borrow_mut get_mut", Borrow),
        ("LocalKey", "with", With),
        ("mem Option", "take", Take),
        ("mem", "replace", Replace),
        ("mem", "swap", Swap),
        ("mem", "drop", Drop),
        ("Rc", "try_unwrap into_inner", Unshare),
        ("Arc", "into_inner", Unshare),
        ("Option Result", "branch ok", Choice(SUCCEEDS, Arm(Other, Failure))),
        ("Option Result", "from_residual", Choice(Arm(Panic, Bare), Arm(Other, Failure))),
        ("Option", "ok_or", Choice(SUCCEEDS, Arm(Argument(1), Failure))),
        ("Option Result", "ok_or_else map_err", Choice(SUCCEEDS, Arm(Called(1), Failure))),
        ("Option Result", "map", Choice(Arm(Called(1), Success), FAILS)),
        ("Option Result", "and_then", Choice(Arm(Called(1), Bare), FAILS)),
        ("Option Result", "or_else", Choice(SUCCEEDS, Arm(Called(1), Bare))),
        ("Option Result", "unwrap expect", Choice(Arm(Payload, Bare), Arm(Panic, Bare))),
        ("Option Result", "unwrap_or", Choice(Arm(Payload, Bare), Arm(Argument(1), Bare))),
        ("Option Result", "unwrap_or_else", Choice(Arm(Payload, Bare), Arm(Called(1), Bare))),
        ("Option Result", "map_or", Choice(Arm(Called(2), Bare), Arm(Argument(1), Bare))),
        ("Option Result", "is_some is_ok", Choice(Arm(Bool(true), Bare), Arm(Bool(false), Bare))),
        ("Option Result", "is_none is_err", Choice(Arm(Bool(false), Bare), Arm(Bool(true), Bare))),
        ("Option Result", "is_some_and is_ok_and", Choice(Arm(Called(1), Bare), Arm(Bool(false), Bare))),
        ("Option", "is_none_or", Choice(Arm(Called(1), Bare), Arm(Bool(true), Bare))),
        ("number", "then", Choice(Arm(Called(1), Success), Arm(Other, Failure))),
        ("number", "then_some", Choice(Arm(Argument(1), Success), Arm(Other, Failure))),
    ]
};

impl Primitive {
    /// `callee` has its type arguments. `is_std` is false if the call leads straight to other code,
    /// as it does where a crate has implemented one of std's traits for one of its types.
    pub fn of(callee: &Type, is_std: bool) -> Option<Self> {
        let owner: &str = match callee {
            Type::Member {
                of_trait: Some(of_trait),
                ..
            } if !of_trait.is_in_std() => return None,
            Type::Member {
                of_trait: Some(of_trait),
                ..
            } if matches!(of_trait.name(), "Fn" | "FnMut" | "FnOnce") => {
                return Some(Self::Call);
            }
            _ if !is_std => return None,
            Type::Member { owner, .. } => match &**owner {
                Type::Built(Shape::Slice, _) => "slice",
                it if integer_bits(it).is_some() => "number",
                it if it.is_in_std() || it.name() == "str" => it.name(),
                _ => return None,
            },
            Type::Path(path) if callee.is_in_std() => &path[path.len() - 2].name,
            _ => return None,
        };
        let owner: &str = match owner {
            _ if owner.starts_with("Atomic") => "Atomic",
            _ if owner.starts_with("NonZero") => "number",
            _ => owner,
        };
        let has = |words: &str, word: &str| words.split(' ').any(|it| it == word);
        let row = TABLE
            .iter()
            .find(|row| has(row.1, callee.name()) && has(row.0, owner))?;
        Some(row.2)
    }
}

#[test]
fn only_functions_of_std_are_primitives() {
    let of = |path: &str| Primitive::of(&Type::parse(path), true);
    assert_eq!(of("std::vec::Vec::<u8>::len"), Some(Primitive::Length));
    assert_eq!(of("core::str::<impl str>::len"), Some(Primitive::Length));
    assert_eq!(
        of("<u8 as std::clone::Clone>::clone"),
        Some(Primitive::Same)
    );
    assert_eq!(of("app::Vec::<u8>::len"), None);
    assert_eq!(of("<std::vec::Vec<u8> as app::Sized>::len"), None);
}
