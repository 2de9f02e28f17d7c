//! The registers at a signal, by their numbers in DWARF.

use libc::ucontext_t;

use crate::REGISTERS;

pub fn stack_pointer(state: &ucontext_t) -> usize {
    of(state).1[if cfg!(target_arch = "x86_64") { 7 } else { 31 }] as usize
}

/// The address of the instruction, and the rest.
#[cfg(target_arch = "x86_64")]
pub fn of(state: &ucontext_t) -> (u64, [u64; REGISTERS]) {
    use libc::*;

    #[rustfmt::skip]
    const ORDER: [c_int; 16] = [
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ];
    let value = |&index: &c_int| -> u64 { state.uc_mcontext.gregs[index as usize] as u64 };
    (
        value(&REG_RIP),
        std::array::from_fn(|it| ORDER.get(it).map_or(0, value)),
    )
}

/// The address of the instruction, and the rest.
#[cfg(target_arch = "aarch64")]
pub fn of(state: &ucontext_t) -> (u64, [u64; REGISTERS]) {
    let libc::mcontext_t { regs, sp, pc, .. } = &state.uc_mcontext;
    (*pc, std::array::from_fn(|it| *regs.get(it).unwrap_or(sp)))
}
