//! Keep your recursive code: attributes that make it safe at any depth, on stable Rust.
//!
//! ```
//! #[tailwise::deep]
//! fn sum(n: u64) -> u64 {
//!     if n == 0 { 0 } else { n + sum(n - 1) }
//! }
//!
//! assert_eq!(sum(1_000_000), 500_000_500_000);
//! ```
//!
//! | For | Use | It takes |
//! |---|---|---|
//! | Tail calls, `n * f(n - 1)`, recurrences | [`#[tailrec]`](macro@tailrec) | Constant stack |
//! | An interpreter's tail calls, through any function pointer | [`#[handler]`](macro@handler) and [`jump!`] | Bounded stack |
//! | Tail calls through closures or trait objects | [`Tail`] | Constant stack |
//! | Any calls that the macro can see | [`#[cps]`](macro@cps) | Heap |
//! | Any recursion at all | [`#[deep]`](macro@deep) | A stack that grows |
//! | Cloning, comparing, printing or dropping your type | The [`deep`](mod@deep) derives | A stack that grows |
//! | Another crate's type or function | [`Deep`], [`#[grow]`](macro@grow), [`grow()`] | A large stack |
//!
//! The first four work on every target. The others work where [`GROWS`] is true, and are the plain
//! code elsewhere.
//!
//! # Features
//!
//! - `std`, on by default, lets the stack grow. It implies `alloc`.
//! - `alloc` adds `#[cps]`, [`Tail`] and `deep::Drop`, and lets `#[tailrec]` know `Box`, `Vec` and their kin.
//!   Without it, a program needs no allocator.
//! - `serde` adds `deep::Serialize` and `deep::Deserialize`, and implements those traits for [`Deep`].
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

pub mod deep;
#[cfg_attr(
    not(feature = "alloc"),
    allow(
        dead_code,
        unused_imports,
        reason = "parts of it serve what needs a heap"
    )
)]
mod stack;
#[cfg(feature = "alloc")]
mod tail;
mod wrapper;

// Generated code calls these modules. They are no public API.
#[doc(hidden)]
#[path = "checks/mod.rs"]
pub mod __checks;
#[cfg(feature = "alloc")]
#[doc(hidden)]
#[path = "cps/mod.rs"]
pub mod __cps;
#[doc(hidden)]
#[path = "jump/mod.rs"]
pub mod __jump;
#[doc(hidden)]
#[path = "marks.rs"]
pub mod __marks;
#[doc(hidden)]
#[path = "tailrec/mod.rs"]
pub mod __tailrec;
#[doc(hidden)]
pub use stack::__stack;

#[cfg(feature = "alloc")]
#[doc(inline)]
pub use __cps::cps;
#[doc(inline)]
pub use __jump::{Landing, Next, handler, jump};
#[doc(inline)]
pub use __tailrec::tailrec;
pub use stack::{GROWS, deep, grow, set_stack_limit};
#[cfg(feature = "alloc")]
pub use tail::Tail;
#[cfg(not(feature = "alloc"))]
#[doc(hidden)]
pub use tailwise_macros::cps_without_alloc as cps;
/// Runs each call of a function on the large stack, as [`grow()`] runs a closure.
///
/// It is for recursion on which no guard can stand: in a dependency, in another crate's derive, in the
/// drop of a type that cannot have a `Drop`, or for one huge frame. The parameters are dropped there
/// too. On an `async fn`, it covers each poll and the drop that cancels it. A call that is on the large
/// stack already costs one comparison.
///
/// ```
/// struct Foreign(Option<Box<Foreign>>);
///
/// #[tailwise::grow]
/// fn is_leaf(tree: Foreign) -> bool {
///     tree.0.is_none()
/// }
///
/// let tall: Foreign = (0..1_000_000).fold(Foreign(None), |inner, _| Foreign(Some(Box::new(inner))));
/// assert!(!is_leaf(tall));
/// ```
///
/// It takes the items and options that [`#[deep]`](macro@deep) takes, and `main` too, and can stand
/// beside any other attribute. A value that is returned is dropped by the caller, on its own stack.
/// Nothing checks the code inside, so prefer `#[deep]` where that fits: it stops at a limit.
pub use tailwise_macros::grow;
pub use wrapper::Deep;
