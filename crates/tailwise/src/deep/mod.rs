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
#[cfg(feature = "alloc")]
mod drop;
pub(crate) mod large;
mod lending;
mod parked;

/// What generated code calls.
pub(crate) mod generated {
    pub use core::ptr::write;

    #[cfg(feature = "serde")]
    pub use serde;

    pub use super::debug::{debug_struct, debug_tuple};
    /// What `deep::Drop` calls.
    #[cfg(feature = "alloc")]
    pub mod drop {
        pub use crate::deep::drop::*;
    }

    pub use super::large::{enter, is_large, room_for};
    pub use super::lending::{Lending, Lent};
    pub use super::parked::reserve;
    pub use crate::{__tailwise_grown as grown, __tailwise_lend as lend};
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
/// serde's `Deserialize` at any depth, with the attributes, bounds and errors of serde's derive.
///
/// Where serde buffers the input, for `tag`, `untagged` and `flatten`, the call runs as under
/// [`grow`](crate::grow()), since no guard can stand in serde's own recursion.
///
/// ```
/// #[derive(tailwise::deep::Deserialize)]
/// #[serde(rename_all = "lowercase")]
/// enum Rule {
///     Always,
///     Not(Box<Rule>),
/// }
///
/// assert!(matches!(serde_json::from_str(r#"{"not":"always"}"#), Ok(Rule::Not(_))));
/// ```
#[cfg(feature = "serde")]
pub use tailwise_macros::Deserialize;
/// Drops at any depth, and runs each destructor once, in the usual order.
///
/// When the stack runs low, the value is dropped on a new stack, and something shallow takes its
/// place: a variant with nothing in it, or the node that would be dropped last. The fields' types
/// decide which, whatever they are called.
///
/// ```
/// use tailwise::deep;
///
/// #[derive(deep::Drop)]
/// enum Tree<T> {
///     Leaf(T),
///     Fork(Box<Tree<T>>, Box<Tree<T>>),
/// }
///
/// let leaf = |n: u32| Box::new(Tree::Leaf(n.to_string()));
/// drop((0..1_000_000).fold(leaf(0), |left, n| Box::new(Tree::Fork(left, leaf(n)))));
/// ```
///
/// Where the derive finds no way, it says so, and `#[deep(leaf = EXPR)]` supplies a value with no
/// children. That value is made and dropped whenever the stack runs low. A type that is not `Unpin`,
/// other than through its type parameters, is refused.
///
/// ```
/// #[derive(tailwise::deep::Drop)]
/// #[deep(leaf = Expr::Number(Default::default()))]
/// enum Expr {
///     Number(Number),
///     Cast(Box<Expr>, Number),
/// }
///
/// #[derive(Default)]
/// struct Number(String);
/// ```
///
/// Without a leaf, nodes may move before they drop. Such a type is refused if a field may hold a raw pointer, which
/// is to say that it is neither `Send` nor `Sync`. `#[deep(may_move)]` says that no destructor follows one into a node.
///
/// # What a `Drop` impl changes
///
/// A `move` closure that uses one field captures the whole value, unless that field is `Copy`. The derive
/// cannot see such code, and rustc gives no warning:
///
/// ```
/// use std::sync::mpsc::{Sender, TryRecvError, channel};
///
/// #[derive(tailwise::deep::Drop)]
/// struct Job {
///     name: String,
///     progress: Sender<u8>,
///     parts: Vec<Job>,
/// }
///
/// fn report(job: Job) -> impl Fn() -> usize {
///     move || job.name.len()
/// }
///
/// let (progress, updates) = channel();
/// let _report = report(Job { name: String::new(), progress, parts: Vec::new() });
/// // Without the derive, the sender is gone by now.
/// assert_eq!(updates.try_recv(), Err(TryRecvError::Empty));
/// ```
///
/// And code can no longer move a field out of the type (E0509), drop it in a `const fn` (E0493), or let
/// it outlive what it borrows (E0597). [`Deep`](crate::Deep), on the root or on the recursive field, has
/// none of these effects.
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
#[cfg(feature = "alloc")]
pub use tailwise_macros::Drop;
#[cfg(not(feature = "alloc"))]
#[doc(hidden)]
pub use tailwise_macros::DropWithoutAlloc as Drop;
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
/// serde's `Serialize` at any depth, with the attributes, bounds and output of serde's derive.
///
/// ```
/// #[derive(tailwise::deep::Serialize)]
/// struct Node(Vec<Node>);
///
/// assert_eq!(serde_json::to_string(&Node(vec![Node(vec![])])).unwrap(), "[[]]");
/// ```
#[cfg(feature = "serde")]
pub use tailwise_macros::Serialize;
