//! Where the stack now stands.

macro_rules! read_by {
    ($($instruction:literal on $processor:meta,)*) => {
        /// Whether [`stack_pointer`] reads the register. Otherwise it is the address of a local, which keeps the optimiser
        /// from making a call a jump, and which AddressSanitizer moves to the heap.
        pub(crate) const IS_EXACT: bool = cfg!(all(not(miri), any($($processor),*)));

        /// Marked `pure`, the reading would be kept in a register that each call has to save.
        #[inline(always)]
        pub(crate) fn stack_pointer() -> usize {
            let pointer: usize;
            $(
                #[cfg(all(not(miri), $processor))]
                // SAFETY: the instruction only copies the stack pointer to the output register.
                unsafe {
                    core::arch::asm!($instruction, out(reg) pointer, options(nomem, nostack, preserves_flags));
                }
            )*
            #[cfg(not(all(not(miri), any($($processor),*))))]
            {
                let local: u8 = 0;
                pointer = (&raw const local).addr();
            }
            pointer
        }
    };
}

read_by! {
    "mov {:r}, rsp" on target_arch = "x86_64",
    "mov {}, esp" on target_arch = "x86",
    "mov {:x}, sp" on target_arch = "aarch64",
    "mov {}, sp" on target_arch = "arm",
    "mv {}, sp" on any(target_arch = "riscv32", target_arch = "riscv64"),
    "move {}, $sp" on target_arch = "loongarch64",
}
