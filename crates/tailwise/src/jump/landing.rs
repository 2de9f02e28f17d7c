//! The window of stack that handlers may take, and the call that waits while they return.

use core::fmt::{self, Debug, Formatter};
use core::mem::{self, ManuallyDrop, MaybeUninit};
use core::ptr::NonNull;

use super::Next;
use crate::__marks::{JUMP_WINDOW, JUMPS_IN_A_ROW};
use crate::stack::register::{IS_EXACT, stack_pointer};

/// The state that a chain of [handlers](macro@crate::handler) needs. Put it in a struct that they pass anyway, or pass it on its own.
///
/// `BYTES` is the room for the arguments of one call and three pointers. Handlers that need more do not build.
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

/// Leaves a call in the landing of `state`, for [`Next::run`] to make with `make`.
///
/// The closures come as pointers, so that all handlers with one signature share an instance of this.
#[inline]
pub fn park<'a, S: ?Sized, C: 'a, R, const BYTES: usize>(
    state: &'a mut S,
    landing_of: fn(&mut S) -> &mut Landing<BYTES>,
    call: C,
    make: fn(C, &'a mut S) -> Next<'a, R>,
) -> Next<'a, R> {
    const {
        assert!(
            size_of::<Parked<'a, S, C, R>>() <= BYTES,
            "the handler's arguments do not fit its `Landing`; give that more bytes, as in `Landing<256>`"
        );
    }
    let state: *mut S = state;
    // SAFETY: obligation 2. The landing's borrow is derived from `state`, and the call fits it.
    unsafe {
        let header: *mut Header = landing_of(&mut *state) as *mut Landing<BYTES> as *mut Header;
        (*header).resume = Some(mem::transmute::<Resume<'a, R>, unsafe fn()>(
            resume::<S, C, R>,
        ));
        (*header).discard = const {
            if mem::needs_drop::<C>() {
                Some(discard::<S, C, R> as _)
            } else {
                None
            }
        };
        *place_of_call(header) = ManuallyDrop::new(Parked { call, state, make });
        Next::parked(NonNull::new_unchecked(header))
    }
}

/// Packed, so that it fits a landing whatever the alignment of its arguments.
#[repr(C, packed)]
struct Parked<'a, S: ?Sized, C, R> {
    call: C,
    state: *mut S,
    make: fn(C, &'a mut S) -> Next<'a, R>,
}

#[inline(always)]
fn place_of_call<'a, S: ?Sized, C, R>(
    header: *mut Header,
) -> *mut ManuallyDrop<Parked<'a, S, C, R>> {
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

unsafe fn resume<'a, S: ?Sized + 'a, C, R>(header: NonNull<Header>) -> Next<'a, R> {
    // SAFETY: `park` stored this function beside a call of these types. The landing is not used after the read.
    unsafe {
        let Parked { call, state, make } =
            ManuallyDrop::into_inner(place_of_call::<S, C, R>(header.as_ptr()).read());
        make(call, &mut *state)
    }
}

unsafe fn discard<S: ?Sized, C, R>(header: NonNull<Header>) {
    // SAFETY: as for `resume`.
    drop(ManuallyDrop::into_inner(unsafe {
        place_of_call::<S, C, R>(header.as_ptr()).read()
    }));
}
