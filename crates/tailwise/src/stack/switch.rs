//! The cold entries to the back end.
//!
//! Each calls one of the [`marks`], by which `cargo tailwise check` knows its caller for a guard, so
//! none may be inlined or have any other caller. Each is instantiated for every guarded function, so
//! they only erase types, and leave the work to code that is compiled once.

use core::any::type_name;
use core::mem;

use super::backend;
use crate::__marks as marks;

/// Who asks for another stack, and why.
#[allow(dead_code, reason = "the back end for fixed stacks reads none of it")]
pub(super) struct Request {
    /// The name of a closure's type, which starts with the path of the function around it.
    pub closure: &'static str,
    /// The [`headroom`] of the call.
    pub headroom: usize,
    /// Whether the work is to run on the large stack.
    pub is_large: bool,
    /// Whether the work is a destructor's, which is never refused.
    pub drops: bool,
}

/// The room that a call needs besides the margin, if its arguments and result take `bytes`.
///
/// A debug build copies them several times on the way through a guard and to the next one.
#[inline(always)]
const fn headroom(bytes: usize) -> usize {
    if bytes <= 4096 {
        0
    } else {
        bytes.saturating_mul(8)
    }
}

/// A call with its types erased. Unlike `dyn FnMut`, it adds one function to each guard, not three.
pub(super) trait Work {
    /// Makes the call, the first time.
    fn perform(&mut self);
}

macro_rules! is_large {
    (switches_for_room) => {
        false
    };
    (switches_to_large_stack) => {
        true
    };
}

/// Makes a call through the back end, on behalf of the function in which `$closure` is written.
macro_rules! run {
    (
        $callee:ident($($argument:ident: $type:ident),*) in $closure:ty,
        $mark:ident, drops: $drops:expr $(, bytes: $bytes:expr)?
    ) => {{
        /// It is flat, since a debug build would copy the arguments once for each layer, and the
        /// stack that it lies on is low.
        enum Job<$($type,)* Callee, R> {
            Waiting($($type,)* Callee),
            Running,
            Done(R),
        }

        impl<$($type,)* Callee: FnOnce($($type),*) -> R, R> Work for Job<$($type,)* Callee, R> {
            fn perform(&mut self) {
                if let Self::Waiting($($argument,)* callee) = mem::replace(self, Self::Running) {
                    let result: R = callee($($argument),*);
                    // SAFETY: a reference is valid for writes. `Running` has nothing to drop, which
                    // the optimiser cannot see after the call.
                    unsafe { (&raw mut *self).write(Self::Done(result)) };
                }
            }
        }

        let mut job: Job<$($type,)* _, _> = Job::Waiting($($argument,)* $callee);
        marks::$mark();
        let request: Request = Request {
            closure: type_name::<$closure>(),
            headroom: headroom(size_of_val(&job)) $(+ $bytes)?,
            is_large: is_large!($mark),
            drops: $drops,
        };
        backend::run(&request, &mut job);
        match job {
            Job::Done(result) => result,
            _ => never_ran(),
        }
    }};
}

#[cold]
fn never_ran() -> ! {
    unreachable!("the back end runs the work or panics")
}

/// Runs `work` where there is room.
#[cold]
#[inline(never)]
pub fn switch<R, F: FnOnce() -> R>(work: F) -> R {
    run!(work() in F, switches_for_room, drops: false)
}

/// As [`switch`], with the name of `Closure`.
#[cold]
#[inline(never)]
pub(super) fn switch_for<Closure, R>(work: impl FnOnce() -> R) -> R {
    run!(work() in Closure, switches_for_room, drops: false)
}

/// As [`switch`], for a destructor. It always runs `work`.
#[cold]
#[inline(never)]
pub fn switch_to_drop<F: FnOnce()>(work: F) {
    run!(work() in F, switches_for_room, drops: true);
}

/// As [`switch_for`], where `has_room_for(bytes)` holds a few times over.
#[cold]
#[inline(never)]
pub(crate) fn switch_for_bytes<Closure>(bytes: usize, work: impl FnOnce()) {
    run!(work() in Closure, switches_for_room, drops: false, bytes: bytes);
}

/// As [`switch_for_bytes`], for a destructor.
#[cold]
#[inline(never)]
pub(crate) fn switch_to_drop_for_bytes<F: FnOnce()>(bytes: usize, work: F) {
    run!(work() in F, switches_for_room, drops: true, bytes: bytes);
}

#[inline(never)]
pub(super) fn grow_now<R, F: FnOnce() -> R>(work: F) -> R {
    run!(work() in F, switches_to_large_stack, drops: false)
}

/// As [`grow_now`], with the name of `Closure`.
#[inline(never)]
pub(crate) fn grow_now_for<Closure>(work: impl FnOnce()) {
    run!(work() in Closure, switches_to_large_stack, drops: false)
}

#[inline(never)]
pub(super) fn grow_now_to_drop<F: FnOnce()>(work: F) {
    run!(work() in F, switches_to_large_stack, drops: true);
}

macro_rules! reentries {
    ($($name:ident($($argument:ident: $type:ident),*) $drops:expr;)*) => {$(
        /// Calls `guard` again where there is room. The arguments come one by one, so that they
        /// stay in their registers and take no place in the guard's frame.
        #[cold]
        #[inline(never)]
        #[allow(clippy::too_many_arguments, reason = "as many as the user's function has")]
        pub fn $name<$($type,)* Body, R>(
            $($argument: $type,)*
            body: Body,
            guard: impl FnOnce($($type,)* Body) -> R,
        ) -> R {
            run!(guard($($argument: $type,)* body: Body) in Body, switches_for_room, drops: $drops)
        }
    )*};
}

reentries! {
    reenter_to_drop() is_in_destructor(type_name::<Body>());
    reenter0() false;
    reenter1(a: A) false;
    reenter2(a: A, b: B) false;
    reenter3(a: A, b: B, c: C) false;
    reenter4(a: A, b: B, c: C, d: D) false;
    reenter5(a: A, b: B, c: C, d: D, e: E) false;
    reenter6(a: A, b: B, c: C, d: D, e: E, f: F) false;
}

/// Whether the method named `drop`, in which `closure` is written, is that of `Drop`.
///
/// An attribute on a method does not see the `impl` around it, and code cannot name `Drop::drop` to
/// compare with. Only the limit depends on the answer. rustc writes `<T as Drop>::drop` where the
/// `impl` is in the type's module, and `<impl Drop for T>::drop` elsewhere.
#[inline(always)]
#[allow(dyn_drop, reason = "only for the trait's path")]
fn is_in_destructor(closure: &str) -> bool {
    // Unlike a search for a pattern, these steps leave the optimiser a constant.
    let path: &str = type_name::<dyn Drop>()
        .strip_prefix("dyn ")
        .unwrap_or_default();
    closure
        .strip_suffix(">::drop::{{closure}}")
        .is_some_and(|owner| {
            owner.ends_with(path)
                || (owner
                    .as_bytes()
                    .windows(6)
                    .rposition(|word| word == b"<impl "))
                .is_some_and(|start| owner[start + 6..].starts_with(path))
        })
}
