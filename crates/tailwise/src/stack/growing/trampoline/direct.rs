//! The switch that unwinding crosses, for ELF on x86-64 and aarch64.
//!
//! The inner routine keeps the old stack pointer in the frame pointer, and its tables say so. It is
//! marked as a signal frame, or gdb would stop at the jump in addresses. That changes how its caller's
//! return address is looked up, so its caller is the outer routine, which has no landing pads.

use core::arch::global_asm;

use corosensei::stack::Stack;

use super::{Mapping, Work, run_and_catch};

type Perform = extern "C-unwind" fn(&mut &mut dyn Work);

unsafe extern "C-unwind" {
    /// Calls `perform(work)` with the stack pointer at `top`.
    #[allow(improper_ctypes, reason = "it only passes the pointer on")]
    fn tailwise_stack_call_trampoline_1(work: &mut &mut dyn Work, top: usize, perform: Perform);
}

unsafe extern "C" {
    /// The address of AddressSanitizer's runtime, or zero.
    safe static tailwise_sanitizer_1: usize;
}

// The symbols are weak and defined once in a module, since a program may hold several copies of this
// crate. A change to what they do needs a new number.
macro_rules! define {
    (outer: [$($outer:literal),*], inner: [$($inner:literal),*]) => {
        global_asm!(
            ".ifndef tailwise_stack_call_trampoline_1",
            ".pushsection .text.tailwise_stack_call_trampoline_1,\"ax\",%progbits",
            ".balign 16",
            ".weak tailwise_stack_call_trampoline_1",
            ".hidden tailwise_stack_call_trampoline_1",
            ".type tailwise_stack_call_trampoline_1,%function",
            "tailwise_stack_call_trampoline_1:",
            ".cfi_startproc",
            $($outer,)*
            ".cfi_endproc",
            ".size tailwise_stack_call_trampoline_1, . - tailwise_stack_call_trampoline_1",
            ".type tailwise_change_stack_1,%function",
            "tailwise_change_stack_1:",
            ".cfi_startproc",
            ".cfi_signal_frame",
            $($inner,)*
            ".cfi_endproc",
            ".size tailwise_change_stack_1, . - tailwise_change_stack_1",
            ".popsection",
            ".pushsection .data.rel.ro.tailwise_sanitizer_1,\"aw\",%progbits",
            ".balign 8",
            ".weak __asan_init",
            ".weak tailwise_sanitizer_1",
            ".hidden tailwise_sanitizer_1",
            "tailwise_sanitizer_1:",
            ".8byte __asan_init",
            ".popsection",
            ".endif",
        );
    };
}

#[cfg(target_arch = "x86_64")]
define! {
    outer: [
        "call tailwise_change_stack_1",
        "ret"
    ],
    inner: [
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rsi",
        "call rdx",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret"
    ]
}

#[cfg(target_arch = "aarch64")]
define! {
    outer: [
        // `bti c`, for a linker's veneer.
        "hint #34",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        "bl tailwise_change_stack_1",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret"
    ],
    inner: [
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov sp, x1",
        "blr x2",
        "mov sp, x29",
        ".cfi_def_cfa_register sp",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret"
    ]
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(in super::super) fn run_on(stack: &mut Mapping, mut work: &mut dyn Work) {
    extern "C-unwind" fn perform(work: &mut &mut dyn Work) {
        work.perform();
    }

    // corosensei can tell the sanitizer of the switch.
    if tailwise_sanitizer_1 != 0 {
        return run_and_catch(stack, work);
    }
    // SAFETY: the stack is aligned and has a guard page, and the borrow keeps it for this call alone.
    // The routine follows the C convention, and its tables describe every instruction.
    unsafe { tailwise_stack_call_trampoline_1(&mut work, stack.base().get(), perform) }
}
