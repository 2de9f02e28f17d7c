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

/// A call with its types erased. Unlike `dyn FnMut`, it adds one function to each guard, not three.
pub(super) trait Work {
    /// Makes the call, the first time.
    fn perform(&mut self);
}

struct Job<F, Arguments, R> {
    call: Option<(F, Arguments)>,
    result: Option<R>,
}

macro_rules! work {
    ($($argument:ident: $type:ident),*) => {
        impl<$($type,)* Callee: FnOnce($($type),*) -> R, R> Work for Job<Callee, ($($type,)*), R> {
            fn perform(&mut self) {
                if let Some((callee, ($($argument,)*))) = self.call.take() {
                    self.result = Some(callee($($argument),*));
                }
            }
        }
    };
}

work!();
work!(a: A);
work!(a: A, b: B);
work!(a: A, b: B, c: C);
work!(a: A, b: B, c: C, d: D);
work!(a: A, b: B, c: C, d: D, e: E);
work!(a: A, b: B, c: C, d: D, e: E, f: F);
work!(a: A, b: B, c: C, d: D, e: E, f: F, g: G);

/// Makes a call through the back end, on behalf of the function in which `$closure` is written.
macro_rules! run {
    ($why:expr, $closure:ty, $callee:ident($($argument:ident),*)) => {{
        let request: Request = Request {
            closure: type_name::<$closure>(),
            at_once: const { $why & AT_ONCE != 0 },
            drops: const { $why & DROPS != 0 },
        };
        let mut job: Job<_, _, _> = Job {
            call: Some(($callee, ($($argument,)*))),
            result: None,
        };
        backend::run(request, &mut job);
        match job.result {
            Some(result) => result,
            None => never_ran(),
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
    run!(GUARD, F, work())
}

/// As [`switch`], with the name of `Closure`.
#[cold]
#[inline(never)]
pub(super) fn switch_for<Closure, R>(work: impl FnOnce() -> R) -> R {
    run!(GUARD, Closure, work())
}

/// As [`switch`], for a destructor.
#[cold]
#[inline(never)]
pub fn switch_to_drop<F: FnOnce()>(work: F) {
    run!(DROPS, F, work());
}

#[inline(never)]
pub(super) fn grow_now<R, F: FnOnce() -> R>(work: F) -> R {
    run!(AT_ONCE, F, work())
}

#[inline(never)]
pub(super) fn grow_now_to_drop<F: FnOnce()>(work: F) {
    run!(AT_ONCE | DROPS, F, work());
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
            run!($why, Body, guard($($argument,)* body))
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
