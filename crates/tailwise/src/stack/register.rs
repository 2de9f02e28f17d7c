//! Where the stack now stands.

macro_rules! read_by {
    ($($instruction:literal on $processor:meta,)*) => {
        /// Whether [`stack_pointer`] reads the register. Otherwise it is the address of a local, which keeps the optimiser
        /// from making a call a jump, and which AddressSanitizer moves to the heap.
        pub(crate) const IS_EXACT: bool = cfg!(all(not(miri), any($($processor),*)));

        read_by! {
            /// Each call reads it anew. One reading for several would be kept in a register that each call has to save.
            stack_pointer [] $($instruction $processor,)*
        }
        read_by! {
            /// The optimiser may take one reading for a whole function, and so out of a loop.
            #[cfg(feature = "alloc")]
            steady_stack_pointer [pure] $($instruction $processor,)*
        }
    };
    ($(#[$attribute:meta])* $name:ident $options:tt $($instruction:literal $processor:meta,)*) => {
        $(#[$attribute])*
        #[inline(always)]
        pub(crate) fn $name() -> usize {
            let pointer: usize;
            $(
                #[cfg(all(not(miri), $processor))]
                read_by!($instruction => pointer $options);
            )*
            #[cfg(not(all(not(miri), any($($processor),*))))]
            {
                let local: u8 = 0;
                pointer = (&raw const local).addr();
            }
            pointer
        }
    };
    ($instruction:literal => $pointer:ident [$($option:ident)?]) => {
        // SAFETY: the instruction only copies the stack pointer to the output register.
        unsafe {
            core::arch::asm!($instruction, out(reg) $pointer, options($($option,)? nomem, nostack, preserves_flags));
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
