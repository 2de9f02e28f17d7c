//! What Windows tells about stacks and memory.

use core::cell::Cell;
use core::ffi::c_void;
use core::ops::Range;

use corosensei::stack::{DefaultStack, Stack, StackPointer, StackTebFields};

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentThreadStackLimits(low: &mut usize, high: &mut usize);
    safe fn IsThreadAFiber() -> i32;
}

std::thread_local! {
    static FIRST_STACK: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// Windows tells only of the current stack, which may be a fiber's, and be freed while the thread
/// lives. So the loader calls this when a thread starts, and the stack is the thread's own.
extern "system" fn note_first_stack(_module: *mut c_void, reason: u32, _reserved: *mut c_void) {
    const DLL_PROCESS_ATTACH: u32 = 1;
    const DLL_THREAD_ATTACH: u32 = 2;
    // A fiber can load a DLL.
    if matches!(reason, DLL_PROCESS_ATTACH | DLL_THREAD_ATTACH) && IsThreadAFiber() == 0 {
        let (mut low, mut high): (usize, usize) = (0, 0);
        GetCurrentThreadStackLimits(&mut low, &mut high);
        FIRST_STACK.set((low, high));
    }
}

// SAFETY: the section is the image's list of callbacks of this type.
#[unsafe(link_section = ".CRT$XLB")]
#[used]
static ON_THREAD_START: extern "system" fn(*mut c_void, u32, *mut c_void) = note_first_stack;

/// The addresses of the calling thread's own stack, unless the thread is older than this DLL.
pub(super) fn thread_stack() -> Option<Range<usize>> {
    // SAFETY: it reads a static. The linker would leave out an object that nothing refers to.
    unsafe { (&raw const ON_THREAD_START).read_volatile() };
    let (low, high): (usize, usize) = FIRST_STACK.get();
    (low < high).then_some(low..high)
}

/// How many more bytes the process may map, if it has mapped only `known_use`.
pub(super) fn unused_addresses(known_use: usize) -> usize {
    let space: u64 = (isize::MAX as u64).min(1 << 47);
    (space as usize).saturating_sub(known_use)
}

/// Pages that Windows commits as the stack reaches them.
pub(super) struct Mapping(DefaultStack);

impl Mapping {
    /// At least `size` usable bytes, if the system gives them.
    pub fn new(size: usize, _mostly_unused: bool) -> Option<Self> {
        DefaultStack::new(size).ok().map(Self)
    }

    pub fn prefer_huge_pages_below(&self, _depth: usize) {}

    /// Whether pages below `depth` take memory. Windows records how far it has committed a stack.
    pub fn was_used_below(&self, depth: usize) -> bool {
        self.base().get() - self.teb_fields().StackLimit > depth
    }
}

// SAFETY: every method forwards to a stack that keeps the trait's promises.
unsafe impl Stack for Mapping {
    fn base(&self) -> StackPointer {
        self.0.base()
    }

    fn limit(&self) -> StackPointer {
        self.0.limit()
    }

    fn teb_fields(&self) -> StackTebFields {
        self.0.teb_fields()
    }

    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.0
            .update_teb_fields(stack_limit, guaranteed_stack_bytes);
    }
}
