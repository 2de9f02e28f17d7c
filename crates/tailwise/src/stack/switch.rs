//! The cold entries to the back end.
//!
//! `cargo tailwise check` takes a direct call of a function in this module as the mark of a guard,
//! so none of them may be inlined. Each is instantiated for every guarded function, so they only
//! erase types, and leave the work to code that is compiled once.

use core::any::type_name;

use super::backend;

/// Who asks for another stack, and why.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "the back end for fixed stacks reads none of it")]
pub(super) struct Request {
    /// The name of a closure's type, which starts with the path of the function around it.
    pub closure: &'static str,
    /// Whether to leave the thread's own stack even if it has room.
    pub at_once: bool,
    /// Whether the work is a destructor's, to which the stack limit does not apply.
    pub drops: bool,
}

const GUARD: u8 = 0;
const AT_ONCE: u8 = 1;
const DROPS: u8 = 2;

/// Runs `work` through the back end, on behalf of the function in which `Closure` is written.
#[inline(always)]
fn run<const WHY: u8, Closure, R>(work: impl FnOnce() -> R) -> R {
    let request: Request = Request {
        closure: type_name::<Closure>(),
        at_once: WHY & AT_ONCE != 0,
        drops: WHY & DROPS != 0,
    };
    let mut work: Option<_> = Some(work);
    let mut result: Option<R> = None;
    backend::run(request, &mut || {
        if let Some(work) = work.take() {
            result = Some(work());
        }
    });
    match result {
        Some(result) => result,
        None => never_ran(),
    }
}

#[cold]
fn never_ran() -> ! {
    unreachable!("the back end runs the work or panics")
}

/// Runs `work` where there is room.
#[cold]
#[inline(never)]
pub fn switch<R, F: FnOnce() -> R>(work: F) -> R {
    run::<GUARD, F, R>(work)
}

/// As [`switch`], with the name of `Closure`.
#[cold]
#[inline(never)]
pub(super) fn switch_for<Closure, R>(work: impl FnOnce() -> R) -> R {
    run::<GUARD, Closure, R>(work)
}

/// As [`switch`], for a destructor.
#[cold]
#[inline(never)]
pub fn switch_to_drop<F: FnOnce()>(work: F) {
    run::<DROPS, F, ()>(work);
}

#[inline(never)]
pub(super) fn grow_now<R, F: FnOnce() -> R>(work: F) -> R {
    run::<AT_ONCE, F, R>(work)
}

#[inline(never)]
pub(super) fn grow_now_to_drop<F: FnOnce()>(work: F) {
    run::<{ AT_ONCE | DROPS }, F, ()>(work);
}

macro_rules! reentries {
    ($($name:ident $why:ident ($($argument:ident: $type:ident),*);)*) => {$(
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
            run::<$why, Body, R>(move || guard($($argument,)* body))
        }
    )*};
}

reentries! {
    reenter_to_drop DROPS ();
    reenter0 GUARD ();
    reenter1 GUARD (a: A);
    reenter2 GUARD (a: A, b: B);
    reenter3 GUARD (a: A, b: B, c: C);
    reenter4 GUARD (a: A, b: B, c: C, d: D);
    reenter5 GUARD (a: A, b: B, c: C, d: D, e: E);
    reenter6 GUARD (a: A, b: B, c: C, d: D, e: E, f: F);
}
