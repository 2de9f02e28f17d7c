//! The library's start, and the functions of libc that it stands before.

/// The function of libc that one here has the name of, as this type.
macro_rules! original {
    ($name:literal as $type:ty) => {{
        use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
        static FOUND: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());
        if FOUND.load(Relaxed).is_null() {
            FOUND.store($crate::preload::next_named($name), Relaxed);
        }
        // SAFETY: libc has the function, and the caller states its type.
        unsafe { std::mem::transmute::<*mut libc::c_void, $type>(FOUND.load(Relaxed)) }
    }};
}

mod handler;
mod handover;
mod registers;
mod threads;

use std::env;
use std::ffi::{CStr, OsString, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::{COMMAND_VARIABLE, DOC_TESTS_VARIABLE};

const PRELOAD: &str = "LD_PRELOAD";

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

extern "C" fn start() {
    let Some(command) = env::var_os(COMMAND_VARIABLE) else {
        return;
    };
    let runs_doc_tests: bool = env::var_os(DOC_TESTS_VARIABLE).is_some()
        && env::var_os("RUSTDOC_DOCTEST_RUN_NB_TEST").is_none();
    if !runs_doc_tests {
        leave_no_trace();
    }
    handover::prepare(command);
    threads::adopt_main();
    handler::install();
}

fn next_named(name: &CStr) -> *mut c_void {
    // SAFETY: the name is a C string.
    unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }
}

/// The command has put `/proc/self/fd/N` before what the variable had.
fn leave_no_trace() {
    let list: OsString = env::var_os(PRELOAD).unwrap_or_default();
    let mut parts = list.as_bytes().splitn(2, |&it| it == b':');
    let own: &str = std::str::from_utf8(parts.next().unwrap_or_default()).unwrap_or_default();
    // SAFETY: no other thread runs before `main`, and the descriptor was opened for the loader alone.
    unsafe {
        env::remove_var(COMMAND_VARIABLE);
        match parts.next() {
            Some(rest) => env::set_var(PRELOAD, OsString::from_vec(rest.to_vec())),
            None => env::remove_var(PRELOAD),
        }
        if let Some(Ok(descriptor)) = own.strip_prefix("/proc/self/fd/").map(str::parse) {
            libc::close(descriptor);
        }
    }
}
