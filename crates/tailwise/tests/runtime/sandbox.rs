//! The system calls that the runtime makes.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::thread;
use std::time::Duration;

use libc::*;
use tailwise::grow;

use crate::isolation::*;
use crate::signals::{handle, send};
use crate::stacks::*;

/// Those of the runtime, the C library and the test harness. `.ci/platforms systemd` checks that
/// `@system-service` has each.
#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    SYS_brk, SYS_clock_gettime, SYS_clock_nanosleep, SYS_clone, SYS_clone3, SYS_close, SYS_exit,
    SYS_futex, SYS_getpid, SYS_getrlimit, SYS_gettid, SYS_madvise, SYS_membarrier, SYS_mlock2,
    SYS_mlockall, SYS_mmap, SYS_mprotect, SYS_munlock, SYS_munmap, SYS_nanosleep, SYS_open,
    SYS_openat, SYS_prctl, SYS_prlimit64, SYS_read, SYS_rseq, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_sched_getaffinity, SYS_set_robust_list, SYS_sigaltstack, SYS_sysinfo,
    SYS_tgkill, SYS_tkill, SYS_write, SYS_fcntl,
];

/// Any other call by this thread, or by one that it starts, kills the process.
fn enter_sandbox() {
    let step = |code: u32, skip: u8, k: u32| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip,
        k,
    };
    let mut steps = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for &call in ALLOWED {
        steps.push(step(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32));
        steps.push(step(BPF_RET, 0, SECCOMP_RET_ALLOW));
    }
    steps.push(step(BPF_RET, 0, SECCOMP_RET_KILL_PROCESS));
    let program = sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    // SAFETY: the calls only read the program.
    unsafe {
        assert_eq!(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    }
}

#[test]
fn every_path_keeps_to_what_systemd_allows_a_service() {
    extern "C" fn handler(_: c_int) {
        assert_eq!(depth(10), 10);
    }
    let work = || {
        for _ in 0..3 {
            assert_eq!(depth(DEPTH) + grow(|| unguarded_depth(DEPTH)), 2 * DEPTH);
        }
        send(SIGUSR1);
    };
    isolate(|| {
        let limit = rlimit {
            rlim_cur: 8 << 30,
            rlim_max: RLIM_INFINITY,
        };
        handle(SIGUSR1, handler as *const (), SA_ONSTACK);
        enter_sandbox();
        on_small_stack(work);
        thread::sleep(Duration::from_millis(300));
        tailwise::set_stack_limit(64 * MIB);
        panic_message(|| fill(usize::MAX, &mut 0));
        // SAFETY: neither changes any contents.
        unsafe { assert_eq!((setrlimit(RLIMIT_AS, &limit), mlockall(MCL_FUTURE)), (0, 0)) };
        on_small_stack(|| assert_eq!(grow(|| depth(10)), 10));
    });
}
