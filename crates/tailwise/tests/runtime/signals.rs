//! Guards in signal handlers.
#![cfg(unix)]

use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{mem, ptr, thread};

use libc::{SA_ONSTACK, SIGUSR1, SIGUSR2, c_int};
use tailwise::{deep, grow};

use crate::isolation::*;
use crate::stacks::*;

/// Installs a handler, and returns the earlier action.
pub fn handle(signal: c_int, handler: *const (), flags: c_int) -> libc::sigaction {
    // SAFETY: each caller passes a handler of the type that its flags name.
    unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler.expose_provenance(), flags);
        assert_eq!(libc::sigaction(signal, &action, &mut earlier), 0);
        earlier
    }
}

pub fn send(signal: c_int) {
    // SAFETY: it has no preconditions.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}

/// The thread's signal stack, and whether it blocks the two signals.
fn settings() -> (usize, usize, c_int, [c_int; 2]) {
    // SAFETY: the calls only write to the two records, for which zero is valid.
    unsafe {
        let (mut stack, mut mask): (libc::stack_t, libc::sigset_t) = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        let blocked = [SIGUSR1, SIGUSR2].map(|signal| libc::sigismember(&mask, signal));
        (stack.ss_sp.addr(), stack.ss_size, stack.ss_flags, blocked)
    }
}

#[deep]
fn at_level(n: u64, then: &dyn Fn()) {
    match n {
        0 => then(),
        _ => at_level(n - 1, then),
    }
    black_box(n);
}

/// The signal stack is std's, which has only a few KiB to spare.
#[test]
fn a_second_signal_leaves_the_frames_of_the_first_intact() {
    static HANDLED: AtomicU64 = AtomicU64::new(0);
    extern "C" fn outer(_: c_int) {
        let (mine, before) = (black_box([1u8; 64]), settings());
        let nest = || {
            assert_eq!(settings().3, [1, 0]);
            send(SIGUSR2);
        };
        at_level(0, &nest);
        at_level(DEPTH, &nest);
        grow(nest);
        assert!(*black_box(&mine) == [1; 64] && settings() == before);
    }
    extern "C" fn inner(_: c_int) {
        black_box([2u8; 1024]);
        HANDLED.fetch_add(depth(1), SeqCst);
    }
    isolate(|| {
        handle(SIGUSR1, outer as *const (), SA_ONSTACK);
        handle(SIGUSR2, inner as *const (), SA_ONSTACK);
        let before = settings();
        send(SIGUSR1);
        at_level(DEPTH, &|| send(SIGUSR1));
        grow(|| send(SIGUSR1));
        assert_eq!((HANDLED.load(SeqCst), settings()), (9, before));
    });
}

#[test]
fn the_depth_of_the_interrupted_code_does_not_count() {
    extern "C" fn handler(_: c_int) {
        // A frame that large may exist before its guard has looked.
        at_level(0, &|| fill(6 * MIB / FRAME, &mut 0));
    }
    isolate(|| {
        tailwise::set_stack_limit(8 * MIB);
        handle(SIGUSR1, handler as *const (), SA_ONSTACK);
        at_depth(6 * MIB, &|| send(SIGUSR1));
        assert!(panic_message(|| at_depth(10 * MIB, &|| ())).contains("stack limit"));
    });
}

#[test]
fn signals_that_arrive_in_the_middle_of_switches() {
    static HANDLED: AtomicU64 = AtomicU64::new(0);
    extern "C" fn handler(_: c_int) {
        HANDLED.fetch_add(grow(|| depth(1)) * depth(1), SeqCst);
    }
    let storm = || {
        // SAFETY: it has no preconditions.
        let target = unsafe { libc::pthread_self() } as usize;
        let (is_over, goal) = (AtomicBool::new(false), HANDLED.load(SeqCst) + 2_000);
        assert_eq!(grow(|| depth(1)) + depth(1), 2);
        thread::scope(|scope| {
            scope.spawn(|| {
                while HANDLED.load(SeqCst) < goal {
                    // SAFETY: that thread waits for this one.
                    unsafe { libc::pthread_kill(target as libc::pthread_t, SIGUSR1) };
                    thread::sleep(std::time::Duration::from_micros(20));
                }
                is_over.store(true, SeqCst);
            });
            while !is_over.load(SeqCst) {
                assert_eq!(grow(|| depth(3)) + depth(3), 6);
            }
        });
    };
    isolate(|| {
        for flags in [SA_ONSTACK, 0] {
            handle(SIGUSR1, handler as *const (), flags);
            on_small_stack(storm);
        }
        // These go through the pool, which has a lock.
        #[cfg(target_os = "linux")]
        allow_only("VmSize", 8 * GIB);
        on_small_stack(storm);
    });
}
