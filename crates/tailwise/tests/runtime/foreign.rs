//! Other people's stacks, and what crosses ours.

use std::hint::black_box;

use corosensei::on_stack;
use corosensei::stack::DefaultStack;

use crate::isolation::*;
use crate::stacks::*;

/// On Windows, the system reports a coroutine's stack as the thread's.
#[test]
fn a_first_guard_on_a_coroutine_whose_addresses_are_used_again() {
    isolate(|| {
        on_stack(DefaultStack::new(8 * MIB).unwrap(), || depth(1));
        let small: Vec<_> = (0..64).map(|_| DefaultStack::new(256 << 10)).collect();
        for stack in small {
            assert_eq!(on_stack(stack.unwrap(), || depth(20_000)), 20_000);
        }
    });
}

fn distance_to_guarded_call() -> usize {
    #[tailwise::deep]
    fn address() -> usize {
        let there = 0u8;
        black_box(&raw const there).addr()
    }
    let here = 0u8;
    black_box(&raw const here).addr().abs_diff(address())
}

#[test]
fn a_thread_with_room_does_not_switch() {
    assert!(on_usual_stack(distance_to_guarded_call) < 16 << 10);
}

/// musl reports only a part of that stack. Tests get threads of their own, so this looks before `main`.
#[cfg(target_os = "linux")]
#[test]
fn nor_does_the_main_thread() {
    use std::sync::atomic::{AtomicUsize, Ordering};

    static DISTANCE: AtomicUsize = AtomicUsize::new(usize::MAX);
    extern "C" fn look() {
        DISTANCE.store(distance_to_guarded_call(), Ordering::Relaxed);
    }
    #[used]
    #[unsafe(link_section = ".init_array")]
    static BEFORE_MAIN: extern "C" fn() = look;
    assert!(DISTANCE.load(Ordering::Relaxed) < 16 << 10);
}

#[cfg(windows)]
#[test]
fn a_first_guard_on_a_fiber_whose_addresses_are_used_again() {
    use std::ffi::c_void;
    use std::ptr::null_mut;

    type Fiber = *mut c_void;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn ConvertThreadToFiber(argument: Fiber) -> Fiber;
        fn CreateFiberEx(
            commit: usize,
            size: usize,
            flags: u32,
            start: extern "system" fn(Fiber),
            argument: Fiber,
        ) -> Fiber;
        fn SwitchToFiber(fiber: Fiber);
        fn DeleteFiber(fiber: Fiber);
    }
    extern "system" fn start(home: Fiber) {
        assert_eq!(depth(20_000), 20_000);
        // SAFETY: the thread's own fiber waits for this one.
        unsafe { SwitchToFiber(home) };
    }
    // SAFETY: each fiber runs once, on this thread, and is deleted when it has switched back.
    isolate(|| unsafe {
        let home = ConvertThreadToFiber(null_mut());
        for (size, count) in [(8 * MIB, 1), (MIB, 16)] {
            let fibers: Vec<_> = (0..count)
                .map(|_| CreateFiberEx(0, size, 0, start, home))
                .collect();
            for fiber in fibers {
                SwitchToFiber(fiber);
                DeleteFiber(fiber);
            }
        }
        assert!(distance_to_guarded_call() < 16 << 10);
    });
}

/// It builds a library with `$CXX`, or with `c++`.
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[test]
fn a_cpp_exception_crosses_every_switch_and_drops_what_is_held() {
    use std::ffi::{CStr, CString, c_void};
    use std::process::Command;
    use std::{env, fs, mem};

    type Throw = extern "C-unwind" fn(i32);
    type Catch = extern "C" fn(extern "C-unwind" fn(Throw), Throw) -> i32;

    #[tailwise::deep]
    fn descend(n: u64, throw: Throw) {
        let _held = Noisy(n);
        match n {
            0 => tailwise::grow(|| throw(7)),
            _ => descend(n - 1, throw),
        }
    }
    extern "C-unwind" fn start(throw: Throw) {
        descend(30_000, throw);
    }

    let stem = format!(
        "{}/throws-{}",
        env!("CARGO_TARGET_TMPDIR"),
        env::consts::ARCH
    );
    let (source, library) = (format!("{stem}.cpp"), format!("{stem}.so"));
    let code = r#"
        extern "C" void throws(int n) { throw n; }
        extern "C" int catches(void call(void(int)), void argument(int)) {
            try { call(argument); return 0; } catch (int n) { return n; }
        }"#;
    fs::write(&source, code).unwrap();
    let compiler = env::var("CXX").unwrap_or("c++".into());
    let built = Command::new(compiler)
        .args(["-shared", "-fPIC", &source, "-o", &library])
        .status();
    assert!(built.expect("a C++ compiler").success());
    // SAFETY: the library is the one above, and its functions have these types.
    let (throw, catch) = unsafe {
        let library = libc::dlopen(CString::new(library).unwrap().as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        let find = |name: &CStr| libc::dlsym(library, name.as_ptr());
        (
            mem::transmute::<*mut c_void, Throw>(find(c"throws")),
            mem::transmute::<*mut c_void, Catch>(find(c"catches")),
        )
    };
    on_small_stack(|| {
        let mut caught = 0;
        let log = drops(|| caught = catch(start, throw));
        assert!(caught == 7 && log.into_iter().eq(0..=30_000));
        assert_eq!(depth(DEPTH), DEPTH);
    });
}
