//! What a handler returns.

use core::fmt::{self, Debug, Formatter};
use core::hint;
use core::marker::PhantomData;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ptr::NonNull;

use super::landing::{self, Header};

/// What a [handler](macro@crate::handler) returns: the result, or a call that has yet to be made.
///
/// `'a` is the borrow of the handlers' state. A jump is a `jmp` only if this is returned in registers, so keep `R` to one scalar,
/// such as a number or a `Result<(), Box<Error>>`, and leave anything larger in the state.
#[must_use = "the handlers may not have ended; call `run`"]
#[repr(C)]
pub struct Next<'a, R = ()> {
    parked: Option<NonNull<Header>>,
    /// It is there unless a call is parked.
    result: MaybeUninit<R>,
    owned: PhantomData<(&'a mut (), R)>,
}

impl<R> Next<'_, R> {
    /// Ends the chain of handlers with this result.
    #[inline(always)]
    pub fn done(result: R) -> Self {
        Self::opaque(None, MaybeUninit::new(result))
    }

    /// # Safety
    ///
    /// A call is parked there that returns this type, and nothing else points to it.
    #[inline(always)]
    pub(super) unsafe fn parked(header: NonNull<Header>) -> Self {
        Self::opaque(Some(header), MaybeUninit::uninit())
    }

    /// If LLVM knows a field on one path of a handler, it merges the paths field by field, and the jump is no tail call.
    ///
    /// Its ABI says that it never unwinds. Otherwise an `extern` handler would set up a frame to abort from.
    #[inline(never)]
    #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
    extern "C" fn opaque(parked: Option<NonNull<Header>>, result: MaybeUninit<R>) -> Self {
        hint::black_box(Self {
            parked,
            result,
            owned: PhantomData,
        })
    }

    /// Runs the handlers to their end.
    #[inline]
    pub fn run(self) -> R {
        let mut next: ManuallyDrop<Self> = ManuallyDrop::new(self);
        while let Some(header) = next.parked {
            // SAFETY: obligation 3. `next` is never dropped, in a panic either.
            next = ManuallyDrop::new(unsafe { landing::make_call(header) });
        }
        // SAFETY: no call is parked, and the result is read once.
        unsafe { next.result.assume_init_read() }
    }
}

impl<R> Drop for Next<'_, R> {
    fn drop(&mut self) {
        // SAFETY: it owns the one or the other.
        unsafe {
            match self.parked {
                Some(header) => landing::drop_call(header),
                None => self.result.assume_init_drop(),
            }
        }
    }
}

impl<R> Debug for Next<'_, R> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("Next")
    }
}
