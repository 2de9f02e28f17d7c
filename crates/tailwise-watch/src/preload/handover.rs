//! Forks, and becomes the command. All of it runs in a signal handler, so it neither allocates nor locks.

use std::ffi::{CString, OsString, c_char, c_int};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, mem, ptr};

use libc::ucontext_t;

use super::{registers, threads};
use crate::{Fault, SUBCOMMAND};

/// Each byte of a [`Fault`] takes two digits, and each word a comma.
const LONGEST_FAULT: usize = 3 * size_of::<Fault>();

/// The command, and the environment as the program was started with it.
struct Prepared {
    command: CString,
    subcommand: CString,
    /// The addresses of strings that are never freed, and then zero.
    environment: Vec<usize>,
}

static PREPARED: OnceLock<Prepared> = OnceLock::new();

pub fn prepare(command: OsString) {
    let text = |bytes: Vec<u8>| -> CString { CString::new(bytes).unwrap_or_default() };
    let variables =
        env::vars_os().map(|(name, value)| text([name.into_vec(), value.into_vec()].join(&b'=')));
    PREPARED.get_or_init(|| Prepared {
        command: text(command.into_vec()),
        subcommand: text(SUBCOMMAND.into()),
        environment: variables
            .map(|it| it.into_raw().expose_provenance())
            .chain([0])
            .collect(),
    });
}

/// Returns in the copy once the report is out, or else in the program if there can be none.
pub fn begin(state: &ucontext_t) {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

    let Some(prepared) = PREPARED.get() else {
        return;
    };
    if HAS_BEGUN.swap(true, Ordering::SeqCst) {
        // SAFETY: it has no preconditions. The other thread's `exec` ends this one long before.
        unsafe { libc::sleep(5) };
        return;
    }
    let ((address, registers), [thread, ancestor, main]) =
        (registers::of(state), threads::current());
    let mut pipe: [c_int; 2] = [0; 2];
    // SAFETY: the array has room for both ends. Unlike `fork`, the system call runs no handler that
    // takes a lock, and the copy only waits and then dies.
    let copy: i64 = unsafe {
        match libc::pipe2(pipe.as_mut_ptr(), libc::O_CLOEXEC) {
            0 => libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0),
            _ => -1,
        }
    };
    match copy {
        ..0 => {}
        0 => wait_for_end_of(pipe),
        _ => {
            become_command(
                prepared,
                &Fault {
                    copy: copy as u64,
                    address,
                    registers,
                    thread,
                    ancestor,
                    main,
                },
                pipe[1],
            );
            // SAFETY: it is this process's own child, which would otherwise die a second time.
            unsafe { libc::kill(copy as libc::pid_t, libc::SIGKILL) };
        }
    }
}

fn wait_for_end_of([reading, writing]: [c_int; 2]) {
    let mut byte: u8 = 0;
    // SAFETY: both descriptors are the pipe's, and there is room for what is read.
    unsafe {
        libc::close(writing);
        while libc::read(reading, (&raw mut byte).cast(), 1) < 0
            && *libc::__errno_location() == libc::EINTR
        {}
    }
}

fn become_command(prepared: &Prepared, fault: &Fault, release: c_int) {
    let mut text: [u8; LONGEST_FAULT] = [0; LONGEST_FAULT];
    _ = write!(&mut text[..LONGEST_FAULT - 1], "{fault}");
    let arguments: [*const c_char; 4] = [
        prepared.command.as_ptr(),
        prepared.subcommand.as_ptr(),
        text.as_ptr().cast(),
        ptr::null(),
    ];
    // SAFETY: both lists end in a null pointer, and each string in a zero. A zeroed set is empty.
    unsafe {
        libc::dup2(release, libc::STDIN_FILENO);
        // The command inherits these, and must be able to wait for the copy and to be interrupted.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
        libc::execve(
            arguments[0],
            arguments.as_ptr(),
            prepared.environment.as_ptr().cast(),
        );
    }
}
