//! Two readings that must cost next to nothing.

use core::arch::asm;

/// The address of a local would do, but it would cost a slot in the frame and the caller's tail
/// calls, and AddressSanitizer moves locals to the heap. Marked `pure`, the reading would be kept
/// in a register that each call has to save.
#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer: usize;
    macro_rules! read {
        ($instruction:literal) => {
            // SAFETY: the instruction only copies the stack pointer to the output register.
            unsafe { asm!($instruction, out(reg) pointer, options(nomem, nostack, preserves_flags)) }
        };
    }
    #[cfg(target_arch = "x86_64")]
    read!("mov {:r}, rsp");
    #[cfg(target_arch = "x86")]
    read!("mov {}, esp");
    #[cfg(any(target_arch = "aarch64", target_arch = "arm"))]
    read!("mov {}, sp");
    #[cfg(target_arch = "riscv64")]
    read!("mv {}, sp");
    #[cfg(target_arch = "loongarch64")]
    read!("move {}, $sp");
    pointer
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
    use std::sync::LazyLock;
    use std::time::Instant;

    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
