//! The few things that take a processor's own instructions.

use core::arch::asm;

/// Lets Rust code read bytes that dead frames have left, padding included.
///
/// For all that the compiler knows, the instructions write those bytes. They do nothing, but valgrind
/// takes them for its request `MAKE_MEM_DEFINED`.
pub(super) fn mark_initialised(start: *mut u8, length: usize) {
    let request: [usize; 6] = [0x4D43_0002, start.expose_provenance(), length, 0, 0, 0];
    // SAFETY: the rotations add up to whole turns, and the rest changes only the named registers.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") &request, out("rdx") _, options(nostack),
        );
        #[cfg(all(target_arch = "aarch64", not(target_vendor = "apple")))]
        asm!(
            "ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61; orr x10, x10, x10",
            in("x4") &request, out("x3") _, options(nostack),
        );
        #[cfg(not(any(
            target_arch = "x86_64",
            all(target_arch = "aarch64", not(target_vendor = "apple"))
        )))]
        asm!("/* {} */", in(reg) &request, options(nostack));
    }
}

/// A clock whose tick is a nanosecond or somewhat less.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(super) fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { core::arch::x86_64::_rdtsc() }
}

/// A clock whose tick is a nanosecond.
#[cfg(not(target_arch = "x86_64"))]
pub(super) fn ticks() -> u64 {
    use core::sync::atomic::AtomicBool;
    use core::sync::atomic::Ordering::Relaxed;
    use std::sync::OnceLock;
    use std::time::Instant;

    // A signal handler must not wait for the code that it has interrupted, so nobody waits.
    static START: OnceLock<Instant> = OnceLock::new();
    static IS_STARTING: AtomicBool = AtomicBool::new(false);
    match START.get() {
        Some(start) => start.elapsed().as_nanos() as u64,
        None if IS_STARTING.swap(true, Relaxed) => 0,
        None => START.get_or_init(Instant::now).elapsed().as_nanos() as u64,
    }
}
