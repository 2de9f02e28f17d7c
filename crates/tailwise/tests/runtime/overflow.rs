//! Code without guards that runs past the end of a segment, and the other handlers of that fault.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::process::Output;

use tailwise::{Deep, grow};

use crate::isolation::*;

#[allow(unconditional_recursion)]
fn runaway() {
    let mut frame = MaybeUninit::<[u8; FRAME]>::uninit();
    black_box(&mut frame);
    runaway();
    black_box(&mut frame);
}

/// How the test dies. A smaller large stack makes that quick.
fn crash(test: impl FnOnce() + Send) -> (Output, String) {
    let limited = || {
        #[cfg(target_os = "linux")]
        allow_only("VmSize", 200 * MIB);
        test();
    };
    let output = isolate_behind(&[], limited).expect("the process has crashed");
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(!output.status.success());
    (output, stderr)
}

fn assert_names(culprit: &str, test: impl FnOnce() + Send) -> String {
    let (_output, stderr) = crash(test);
    assert!(
        stderr.contains(&format!("{culprit}` has overflowed its stack")),
        "{stderr}"
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::process::ExitStatusExt::signal(&_output.status),
        Some(libc::SIGABRT)
    );
    stderr
}

#[grow]
fn grown() {
    runaway();
}

#[test]
fn the_attribute_is_named() {
    assert_names("the `grow` in `runtime::overflow::grown", grown);
}

#[test]
fn also_with_large_arguments() {
    #[grow]
    fn large(_table: [u8; 20_000]) {
        runaway();
    }
    assert_names("::large", || large([0; 20_000]));
}

#[test]
fn also_below_deep_guards() {
    fn outermost() {
        grow(|| at_depth(60 * MIB, &runaway));
    }
    assert_names("::outermost", outermost);
}

#[test]
fn so_is_the_wrapper() {
    struct Endless;
    impl Drop for Endless {
        fn drop(&mut self) {
            runaway();
        }
    }
    let stderr = assert_names("::drop", || drop(Deep::new(Endless)));
    assert!(stderr.contains("Deep<"), "{stderr}");
}

#[test]
fn so_is_a_guard_whose_margin_runs_out() {
    let stderr = assert_names("::at_depth", || at_depth(2 * MIB, &runaway));
    assert!(stderr.contains("code without guards below"), "{stderr}");
}

#[test]
fn std_still_reports_the_threads_own_stack() {
    let (_, stderr) = crash(|| {
        grow(|| ());
        runaway();
    });
    assert!(stderr.contains("\nthread '"), "{stderr}");
    assert_eq!(stderr.matches("has overflowed its stack").count(), 1);
}

#[cfg(target_os = "linux")]
mod other_handlers {
    use std::os::unix::process::ExitStatusExt;
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use libc::{SA_ONSTACK, SA_RESETHAND, SA_SIGINFO, SIGSEGV, c_int, c_void, siginfo_t};

    use super::*;
    use crate::signals::{handle, send};

    type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

    fn touch_closed_page() {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: the page is new. A handler opens it, or the process ends.
        unsafe {
            let page = libc::mmap(ptr::null_mut(), 1, libc::PROT_NONE, flags, -1, 0);
            page.cast::<u8>().write_volatile(1);
        }
    }

    fn say(text: &str) {
        // SAFETY: it only reads the text.
        unsafe { libc::write(2, text.as_ptr().cast(), text.len()) };
    }

    extern "C" fn open_page<const STACK: usize>(_: c_int, info: *mut siginfo_t, _: *mut c_void) {
        black_box(&mut [0u8; STACK]);
        say("opened\n");
        // SAFETY: the record is the kernel's, and the page is one of the test's.
        unsafe { libc::mprotect((*info).si_addr(), 1, libc::PROT_WRITE) };
    }

    fn assert_dies_of_sigsegv(test: impl FnOnce() + Send) -> String {
        let (output, stderr) = crash(test);
        assert!(
            output.status.signal() == Some(SIGSEGV) && !stderr.contains("overflowed"),
            "{output:?}"
        );
        stderr
    }

    #[test]
    fn another_fault_is_no_overflow() {
        assert_dies_of_sigsegv(|| grow(touch_closed_page));
    }

    #[test]
    fn without_a_handler_a_fault_kills() {
        assert_dies_of_sigsegv(|| {
            handle(SIGSEGV, ptr::without_provenance(libc::SIG_DFL), 0);
            grow(touch_closed_page);
        });
    }

    #[test]
    fn and_so_does_a_signal_that_was_sent() {
        assert_dies_of_sigsegv(|| {
            handle(SIGSEGV, ptr::without_provenance(libc::SIG_DFL), 0);
            grow(|| send(SIGSEGV));
        });
    }

    #[test]
    fn one_that_is_to_run_once_does() {
        extern "C" fn report(_: c_int) {
            say("reported\n");
        }
        let stderr = assert_dies_of_sigsegv(|| {
            handle(SIGSEGV, report as *const (), SA_ONSTACK | SA_RESETHAND);
            grow(touch_closed_page);
        });
        assert_eq!(stderr.matches("reported").count(), 1);
    }

    #[test]
    fn an_earlier_one_gets_its_faults_and_then_the_overflow() {
        let stderr = assert_names("::grown", || {
            handle(
                SIGSEGV,
                open_page::<0> as *const (),
                SA_ONSTACK | SA_SIGINFO,
            );
            grow(touch_closed_page);
            touch_closed_page();
            grown();
        });
        assert_eq!(stderr.matches("opened").count(), 3);
    }

    #[test]
    fn one_that_is_too_large_for_the_signal_stack_runs_where_it_did() {
        let stderr = assert_names("::grown", || {
            handle(SIGSEGV, open_page::<200_000> as *const (), SA_SIGINFO);
            grow(touch_closed_page);
            grow(touch_closed_page);
            grown();
        });
        assert_eq!(stderr.matches("opened").count(), 2);
    }

    #[test]
    fn a_later_one_can_pass_the_overflow_on() {
        static EARLIER: OnceLock<usize> = OnceLock::new();
        extern "C" fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
            say("passed on\n");
            // SAFETY: the earlier action has the flag `SA_SIGINFO`.
            unsafe {
                mem::transmute::<usize, Handler>(*EARLIER.get().unwrap())(signal, info, context)
            };
        }
        let stderr = assert_names("::grown", || {
            grow(|| ());
            let earlier = handle(SIGSEGV, pass_on as *const (), SA_ONSTACK | SA_SIGINFO);
            assert!(earlier.sa_flags & SA_SIGINFO != 0);
            EARLIER.set(earlier.sa_sigaction).unwrap();
            grown();
        });
        assert_eq!(stderr.matches("passed on").count(), 1);
    }
}
