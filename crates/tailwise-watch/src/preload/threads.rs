//! Gives each thread a signal stack, as std does only for its own, and remembers where the thread came from.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use libc::{pthread_attr_t, pthread_key_t, pthread_t, stack_t};

use crate::Thread;

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;

/// With the guard below it, which is a whole page on every processor.
const SIGNAL_STACK: usize = 256 << 10;
const GUARD: usize = 64 << 10;

const UNKNOWN: Thread = Thread {
    id: 0,
    stack_top: 0,
    stack_size: 0,
    name: [0; 2],
};

static MAIN: OnceLock<Thread> = OnceLock::new();

thread_local! {
    static OWN: Cell<Thread> = const { Cell::new(UNKNOWN) };
    /// It has none if the main thread has started it.
    static ANCESTOR: Cell<Option<Thread>> = const { Cell::new(None) };
}

/// What a new thread is given.
struct Start {
    routine: Routine,
    argument: *mut c_void,
    stack_size: usize,
    ancestor: Option<Thread>,
}

pub fn adopt_main() {
    adopt(0, None);
    MAIN.get_or_init(own);
}

/// This thread, its ancestor if that still runs, and the main thread.
pub fn current() -> [Thread; 3] {
    // SAFETY: no signal is sent.
    let runs =
        |it: &Thread| unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), it.id, 0) } == 0;
    [
        own(),
        ancestor().filter(runs).unwrap_or(UNKNOWN),
        *MAIN.get().unwrap_or(&UNKNOWN),
    ]
}

pub fn is_on_signal_stack() -> bool {
    // SAFETY: zero is a valid record, and the call only writes to that.
    unsafe {
        let mut stack: stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack.ss_flags & libc::SS_ONSTACK != 0
    }
}

fn own() -> Thread {
    let mut thread: Thread = OWN.get();
    // SAFETY: a name has 16 bytes.
    unsafe {
        libc::prctl(libc::PR_GET_NAME, thread.name.as_mut_ptr());
        thread.id = libc::syscall(libc::SYS_gettid) as u64;
    }
    thread
}

fn ancestor() -> Option<Thread> {
    ANCESTOR
        .get()
        .or_else(|| (OWN.get().stack_size > 0).then(own))
}

/// # Safety
///
/// As for libc's.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    let original: Create = original!(c"pthread_create" as Create);
    // SAFETY: the caller's promise. The box is freed by the new thread, or else here.
    unsafe {
        let stack_size: usize = stack_size(attributes);
        let start: *mut Start = Box::into_raw(Box::new(Start {
            routine,
            argument,
            stack_size,
            ancestor: ancestor(),
        }));
        let status: c_int = original(thread, attributes, begin, start.cast());
        if status != 0 {
            drop(Box::from_raw(start));
        }
        status
    }
}

/// # Safety
///
/// `attributes` is null or initialised.
unsafe fn stack_size(attributes: *const pthread_attr_t) -> usize {
    let mut size: usize = 0;
    // SAFETY: the caller's promise. The default attributes own nothing that would have to be freed.
    unsafe {
        let mut default: pthread_attr_t = mem::zeroed();
        libc::pthread_attr_init(&mut default);
        libc::pthread_attr_getstacksize(attributes.as_ref().unwrap_or(&default), &mut size);
    }
    size
}

/// The call at its end is a jump, so a backtrace does not show it.
unsafe extern "C-unwind" fn begin(start: *mut c_void) -> *mut c_void {
    // SAFETY: it is the box of `pthread_create`, whose caller has promised that the routine takes the argument.
    unsafe {
        let (routine, argument): (Routine, *mut c_void) = unpack(Box::from_raw(start.cast()));
        routine(argument)
    }
}

#[inline(never)]
#[allow(
    clippy::boxed_local,
    reason = "it is freed here, so that the caller has nothing left to do"
)]
fn unpack(start: Box<Start>) -> (Routine, *mut c_void) {
    adopt(start.stack_size, start.ancestor);
    (start.routine, start.argument)
}

fn adopt(stack_size: usize, ancestor: Option<Thread>) {
    static KEY: OnceLock<Option<pthread_key_t>> = OnceLock::new();

    let stack_top: u64 = (&raw const stack_size).addr() as u64;
    OWN.set(Thread {
        stack_top,
        stack_size: stack_size as u64,
        ..UNKNOWN
    });
    ANCESTOR.set(ancestor);
    let new_key = || -> Option<pthread_key_t> {
        let mut key: pthread_key_t = 0;
        // SAFETY: each value of the key is a mapping from below.
        (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
    };
    let Some(key) = *KEY.get_or_init(new_key) else {
        return;
    };
    // SAFETY: the mapping is new, and stays until `release` has taken it from the thread.
    unsafe {
        let (access, flags) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
        );
        let mapping: *mut c_void = libc::mmap(
            ptr::null_mut(),
            SIGNAL_STACK,
            access,
            flags | libc::MAP_STACK,
            -1,
            0,
        );
        if mapping != libc::MAP_FAILED {
            libc::mprotect(mapping, GUARD, libc::PROT_NONE);
            set_signal_stack(mapping.add(GUARD), 0);
            libc::pthread_setspecific(key, mapping);
        }
    }
}

/// It runs after the destructors of thread-locals, which can overflow too.
unsafe extern "C" fn release(mapping: *mut c_void) {
    // SAFETY: the thread is ending, so no handler runs on the mapping.
    unsafe {
        set_signal_stack(ptr::null_mut(), libc::SS_DISABLE);
        libc::munmap(mapping, SIGNAL_STACK);
    }
}

/// # Safety
///
/// Unless it is disabled, the stack stays mapped while it is the thread's.
unsafe fn set_signal_stack(ss_sp: *mut c_void, ss_flags: c_int) {
    let stack: stack_t = stack_t {
        ss_sp,
        ss_flags,
        ss_size: SIGNAL_STACK - GUARD,
    };
    // SAFETY: the caller's promise.
    unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
}
