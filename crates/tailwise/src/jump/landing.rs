//! The window of stack that handlers may take, and the call that waits while they return.

use core::fmt::{self, Debug, Formatter};
use core::mem::{self, MaybeUninit};
use core::ptr::NonNull;

use super::Next;
use crate::__marks::{JUMP_WINDOW, JUMPS_IN_A_ROW};
use crate::stack::register::{IS_EXACT, stack_pointer};

/// The state that a chain of [handlers](macro@crate::handler) needs. Put it in a struct that they pass anyway, or pass it on its own.
///
/// `BYTES` is the room for the callee and the arguments of one call. Handlers that need more do not build.
#[repr(C)]
pub struct Landing<const BYTES: usize = 128> {
    header: Header,
    call: [MaybeUninit<u8>; BYTES],
}

pub(super) struct Header {
    /// The lowest address of the window. Where the stack pointer cannot be read, as on wasm, how many jumps are left.
    ///
    /// Any value bounds the stack, so one from an earlier run or from another thread is harmless.
    room: usize,
    /// The [`Resume`] of the parked call.
    resume: Option<unsafe fn()>,
    discard: Option<unsafe fn(NonNull<Header>)>,
}

type Resume<'a, R> = unsafe fn(NonNull<Header>) -> Next<'a, R>;

impl<const BYTES: usize> Landing<BYTES> {
    /// One that any number of runs can use, in a row or inside one another.
    pub const fn new() -> Self {
        Self {
            header: Header {
                room: 0,
                resume: None,
                discard: None,
            },
            call: [MaybeUninit::uninit(); BYTES],
        }
    }
}

impl<const BYTES: usize> Default for Landing<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

/// It has nothing to copy: while a call is parked, it is borrowed.
impl<const BYTES: usize> Clone for Landing<BYTES> {
    fn clone(&self) -> Self {
        Self::new()
    }
}

impl<const BYTES: usize> Debug for Landing<BYTES> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("Landing")
    }
}

/// Whether a handler may call the next one directly.
#[inline(always)]
pub fn has_room<const BYTES: usize>(landing: &mut Landing<BYTES>) -> bool {
    if IS_EXACT {
        stack_pointer().wrapping_sub(landing.header.room) <= JUMP_WINDOW
    } else {
        landing.header.room = landing.header.room.saturating_sub(1);
        landing.header.room > 0
    }
}

/// Finds the landing that one of a call's arguments borrows.
pub type LandingOf<C, const BYTES: usize> = fn(&mut C) -> &mut Landing<BYTES>;

/// Leaves a call in its landing, for [`Next::run`] to make with `make`.
#[inline(always)]
pub fn park<'a, C: 'a, R, M: FnOnce(C) -> Next<'a, R> + Copy + 'a, const BYTES: usize>(
    call: C,
    landing_of: LandingOf<C, BYTES>,
    make: M,
) -> Next<'a, R> {
    const {
        assert!(
            size_of::<(C, M)>() <= BYTES,
            "the handler's arguments do not fit its `Landing`; give that more bytes, as in `Landing<256>`"
        );
    }
    // A move of the call itself would borrow the state anew, and so end the landing's borrow.
    let mut parked: MaybeUninit<(C, M)> = MaybeUninit::new((call, make));
    // SAFETY: obligation 2. The call fits the landing, which is therefore too large to be a part of it.
    unsafe {
        let call: &mut C = &mut (*(&raw mut parked as *mut (C, M))).0;
        let header: *mut Header = landing_of(call) as *mut Landing<BYTES> as *mut Header;
        (*header).resume = Some(mem::transmute::<Resume<'a, R>, unsafe fn()>(
            resume::<C, R, M>,
        ));
        (*header).discard = const {
            if mem::needs_drop::<C>() {
                Some(discard::<(C, M)> as _)
            } else {
                None
            }
        };
        *place_of_call(header) = Unaligned(parked);
        Next::parked(NonNull::new_unchecked(header))
    }
}

/// It fits a landing whatever the alignment of the arguments.
#[repr(C, packed)]
struct Unaligned<T>(MaybeUninit<T>);

#[inline(always)]
fn place_of_call<T>(header: *mut Header) -> *mut Unaligned<T> {
    header.wrapping_add(1).cast()
}

/// Opens a new window, and makes the call.
///
/// # Safety
///
/// A call is parked there that returns this type. It is gone afterwards.
#[inline(always)]
pub(super) unsafe fn make_call<'a, R>(header: NonNull<Header>) -> Next<'a, R> {
    let room: usize = if IS_EXACT {
        stack_pointer().wrapping_sub(JUMP_WINDOW)
    } else {
        JUMPS_IN_A_ROW
    };
    // SAFETY: the caller's promise.
    unsafe {
        (*header.as_ptr()).room = room;
        mem::transmute::<Option<unsafe fn()>, Resume<'a, R>>((*header.as_ptr()).resume)(header)
    }
}

/// # Safety
///
/// A call is parked there. It is gone afterwards.
pub(super) unsafe fn drop_call(header: NonNull<Header>) {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(discard) = (*header.as_ptr()).discard {
            discard(header);
        }
    }
}

/// # Safety
///
/// That type is parked there. It is gone afterwards, and the landing is not used again.
#[inline(always)]
unsafe fn take<T>(header: NonNull<Header>) -> T {
    // SAFETY: the caller's promise. The value borrows the state anew only once all of it has been read.
    unsafe { place_of_call::<T>(header.as_ptr()).read().0.assume_init() }
}

unsafe fn resume<'a, C, R, M: FnOnce(C) -> Next<'a, R>>(header: NonNull<Header>) -> Next<'a, R> {
    // SAFETY: `park` stored this function beside a call of these types.
    let (call, make): (C, M) = unsafe { take(header) };
    make(call)
}

unsafe fn discard<T>(header: NonNull<Header>) {
    // SAFETY: as for `resume`.
    drop(unsafe { take::<T>(header) });
}
