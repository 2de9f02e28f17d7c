//! Passes a mutable borrow on to the next turn of a loop, as a call would take it.
//!
//! ```text
//! match slot {
//!     Some(node) if key < node.key => insert(&mut node.left, key),
//!     _ => *slot = None,
//! }
//! ```
//!
//! In a loop, `slot` has one lifetime for all turns. `node` has to last as long, so the borrow checker takes it
//! to be alive in the second arm too. A [`Loan`] gives the argument a new lifetime, which is sound because:
//!
//! 1. The borrow outlasts the frame, so it comes from a parameter, and those are valid until the loop ends.
//!    The borrow checker proves that of [`Loan::borrowed`].
//! 2. Nothing else can reach its target meanwhile. The borrow lasts while the other arguments are made, and
//!    those are all that the next turn has. A `&mut self` is one of them.
//! 3. No caller gets the new lifetime. The parameter's is elided, so at most the result has it too, and
//!    [`Loan::as_result`] then holds the borrow to that.

use core::marker::PhantomData;

use crate::__checks::{Borrowed, Other, Recursive, unreachable_value};

/// The borrow in one argument of one jump.
#[derive(Clone, Copy)]
pub struct Loan<'borrow>(PhantomData<fn(&'borrow ()) -> &'borrow ()>);

/// A new [`Loan`]. In a macro of this crate, it compiles under the user's `forbid(unsafe_code)`.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailrec_loan {
    () => {
        // SAFETY: `#[tailrec]` writes the proofs after the jump's arguments.
        unsafe { $crate::__tailrec::Loan::new() }
    };
}

impl<'borrow> Loan<'borrow> {
    /// # Safety
    ///
    /// It serves one argument, which meets the module's three conditions.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(PhantomData)
    }

    /// What leaves the frame, in code that never runs.
    pub fn borrowed(self) -> Borrowed<'borrow> {
        Borrowed::default()
    }

    /// A result that has this borrow in the place of each elided lifetime of `R`, for code that never runs.
    pub fn as_result<R>(self, _: impl FnOnce(&'borrow ()) -> R) -> R {
        unreachable_value()
    }
}

impl Recursive {
    #[inline(always)]
    pub fn lend<'borrow, 'next, T: ?Sized>(
        self,
        argument: &'borrow mut T,
        _: Loan<'borrow>,
    ) -> &'next mut T {
        // SAFETY: the promise of whoever made the loan. A `&mut *pointer` would be checked in a debug build.
        unsafe { core::mem::transmute::<&'borrow mut T, &'next mut T>(argument) }
    }
}

impl<const FORWARDED: bool> Other<FORWARDED> {
    /// A namesake may take any type there.
    pub fn lend<T>(self, argument: T, _: Loan<'_>) -> T {
        argument
    }
}
