//! How often each call of the target is on the stack at once.
//!
//! rustc has each function call `mcount` as it starts. That keeps a shadow of the stack, from which a frame
//! is dropped once another starts at or above its address.

use std::arch::naked_asm;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, compiler_fence};

use rustc_hash::FxHashMap;

use super::escape::{self, Escape};

/// An index into [`Depths::calls`].
pub type CallId = u32;

/// A call from one place to one function.
pub struct Call {
    /// The return address, and an address in the callee.
    pub ends: [usize; 2],
    active: u32,
    /// The most that were active in this run.
    levels: u32,
}

#[derive(Default)]
pub struct Depths {
    pub calls: Vec<Call>,
    ids: FxHashMap<[usize; 2], CallId>,
    /// The address of each frame, with its call.
    shadow: Vec<(usize, CallId)>,
    /// The calls of this run.
    made: Vec<CallId>,
    /// A frame below this address ends the run.
    floor: usize,
}

/// Null between runs, and while it is being changed.
static CURRENT: AtomicPtr<Depths> = AtomicPtr::new(ptr::null_mut());

impl Depths {
    /// Counts the calls that `run` makes on the stack of [`escape`].
    pub fn measure<T>(&mut self, floor: usize, run: impl FnOnce() -> T) -> T {
        for id in self.made.drain(..) {
            (
                self.calls[id as usize].active,
                self.calls[id as usize].levels,
            ) = (0, 0);
        }
        self.shadow.clear();
        self.floor = floor;
        CURRENT.store(self, Relaxed);
        let result: T = run();
        CURRENT.store(ptr::null_mut(), Relaxed);
        result
    }

    /// Each call of the last run, with its levels.
    pub fn levels(&self) -> impl Iterator<Item = (CallId, u32)> {
        self.made.iter().map(|&id| (id, self.levels_of(id)))
    }

    pub fn levels_of(&self, id: CallId) -> u32 {
        self.calls[id as usize].levels
    }

    fn push(&mut self, frame: usize, ends: [usize; 2]) {
        while let Some((_, ended)) = self.shadow.pop_if(|it| it.0 <= frame) {
            self.calls[ended as usize].active -= 1;
        }
        let id: CallId = *self.ids.entry(ends).or_insert_with(|| {
            escape::allow_for_new_code();
            self.calls.push(Call {
                ends,
                active: 0,
                levels: 0,
            });
            self.calls.len() as CallId - 1
        });
        let call: &mut Call = &mut self.calls[id as usize];
        if call.levels == 0 {
            self.made.push(id);
        }
        call.active += 1;
        call.levels = call.levels.max(call.active);
        self.shadow.push((frame, id));
    }
}

/// Whether the counts are being changed, so that a run must not be abandoned now.
pub fn is_busy() -> bool {
    CURRENT.load(Relaxed).is_null()
}

/// # Safety
///
/// `frame` is the frame pointer of the function that is starting, and `callee` an address in that.
unsafe extern "C" fn enter(frame: *const [usize; 2], callee: usize) {
    if !escape::is_on_stack(frame.addr()) || is_busy() {
        return;
    }
    let current: *mut Depths = CURRENT.load(Relaxed);
    CURRENT.store(ptr::null_mut(), Relaxed);
    compiler_fence(SeqCst);
    // SAFETY: `measure` has lent it for the run, only one thread runs on that stack, and it is taken out
    // while it is in use. A frame starts with the caller's frame pointer and the return address.
    let (depths, caller): (&mut Depths, usize) = unsafe { (&mut *current, (*frame)[1]) };
    depths.push(frame.addr(), [caller, callee]);
    let is_too_deep: bool = frame.addr() < depths.floor;
    compiler_fence(SeqCst);
    CURRENT.store(current, Relaxed);
    if is_too_deep {
        escape::leave(Escape::Overflow);
    }
}

/// LLVM calls it as any C function, after the prologue.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn mcount() {
    naked_asm!("mov rdi, rbp", "mov rsi, [rsp]", "jmp {}", sym enter)
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn _mcount() {
    naked_asm!("mov x0, x29", "mov x1, x30", "b {}", sym enter)
}
