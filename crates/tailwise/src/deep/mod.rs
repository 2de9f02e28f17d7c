//! Derives for recursive types, which give what std's derives give at any depth.
//!
//! ```
//! use tailwise::deep;
//!
//! #[derive(deep::Clone, deep::PartialEq, deep::Debug, deep::Drop)]
//! enum Expr {
//!     Number(i64),
//!     Negate(Box<Expr>),
//! }
//!
//! let tall: Expr = (0..100_000).fold(Expr::Number(1), |inner, _| Expr::Negate(Box::new(inner)));
//! assert_eq!(tall.clone(), tall);
//! ```
//!
//! One guarded type on a cycle is enough: the others can keep std's derives. `Eq`, `Copy` and
//! `Default` do not recurse, so take std's. Where the dependency is renamed, put
//! `#[deep(crate = path)]` below the derive. For a type from another crate, see
//! [`Deep`](crate::Deep).

mod debug;
pub(crate) mod large;
mod vacate;

/// What generated code calls.
pub(crate) mod generated {
    pub use core::mem::{forget, needs_drop};

    pub use super::debug::{debug_struct, debug_tuple};
    pub use super::large::{Lent, enter, grown, is_large, room_for};
    pub use super::vacate::{Field, InertField, Link, drop_all_but_last};
    pub use crate::{__tailwise_enter_if_large as enter_if_large, __tailwise_grown as grown};
}

/// `Clone` at any depth.
///
/// ```
/// #[derive(tailwise::deep::Clone)]
/// struct Node(Vec<Node>);
///
/// assert_eq!(Node(vec![Node(vec![])]).clone().0.len(), 1);
/// ```
pub use tailwise_macros::Clone;
/// `Debug` at any depth, with the output of std's derive.
///
/// ```
/// #[derive(tailwise::deep::Debug)]
/// struct Node(Vec<Node>);
///
/// assert_eq!(format!("{:?}", Node(vec![Node(vec![])])), "Node([Node([])])");
/// ```
pub use tailwise_macros::Debug;
/// Drops at any depth, and runs each destructor once, in the usual order.
///
/// When the stack runs low, the value is moved to a new stack and a leaf takes its place. For an
/// enum, the leaf is a variant whose fields are all primitives or empty containers. A struct has its
/// containers emptied. Where the derive finds no way, it says so, and `#[deep(leaf = EXPR)]` supplies
/// a value with no children. That value is made and dropped whenever the stack runs low.
///
/// ```
/// use tailwise::deep;
///
/// struct Name(String);
///
/// #[derive(deep::Drop)]
/// #[deep(leaf = Term::Variable(Name(String::new())))]
/// enum Term {
///     Variable(Name),
///     Lambda(Name, Box<Term>),
/// }
///
/// let name = || Name("x".to_owned());
/// drop((0..1_000_000).fold(Term::Variable(name()), |body, _| Term::Lambda(name(), Box::new(body))));
/// ```
///
/// # What a `Drop` impl forbids
///
/// Code can no longer move a field out of the type (E0509), drop it in a `const fn` (E0493), or let
/// it outlive what it borrows (E0597). If yours does, use [`Deep`](crate::Deep) on the root or on the
/// recursive field.
///
/// ```compile_fail,E0509
/// #[derive(tailwise::deep::Drop)]
/// struct Node {
///     next: Option<Box<Node>>,
/// }
///
/// fn rest(node: Node) -> Option<Box<Node>> {
///     node.next
/// }
/// ```
pub use tailwise_macros::Drop;
/// `Hash` at any depth, with the hashes of std's derive.
///
/// ```
/// use std::collections::HashSet;
/// use tailwise::deep;
///
/// #[derive(deep::Hash, deep::PartialEq, Eq)]
/// struct Node(Vec<Node>);
///
/// assert!(HashSet::from([Node(vec![])]).contains(&Node(vec![])));
/// ```
pub use tailwise_macros::Hash;
/// `Ord` at any depth.
///
/// ```
/// use tailwise::deep;
///
/// #[derive(deep::PartialEq, Eq, deep::PartialOrd, deep::Ord)]
/// struct Node(Vec<Node>);
///
/// assert!(Node(vec![]).cmp(&Node(vec![Node(vec![])])).is_lt());
/// ```
pub use tailwise_macros::Ord;
/// `PartialEq` at any depth.
///
/// A constant of the type can no longer stand in a pattern: rustc allows that only with std's derive.
///
/// ```
/// #[derive(tailwise::deep::PartialEq)]
/// struct Node(Vec<Node>);
///
/// assert!(Node(vec![]) != Node(vec![Node(vec![])]));
/// ```
pub use tailwise_macros::PartialEq;
/// `PartialOrd` at any depth.
///
/// ```
/// use tailwise::deep;
///
/// #[derive(deep::PartialEq, deep::PartialOrd)]
/// struct Node(f64, Vec<Node>);
///
/// assert!(Node(1.0, vec![]) < Node(2.0, vec![]));
/// ```
pub use tailwise_macros::PartialOrd;
