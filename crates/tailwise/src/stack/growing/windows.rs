//! What the back end needs of Windows.

use core::cell::Cell;
use core::ffi::c_void;
use core::ops::Range;
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use corosensei::stack::{DefaultStack, Stack, StackPointer, StackTebFields};

use super::overflow::Overflow;
use super::segment::HEADER_SIZE;
use super::{stack_pointer, warm};
use crate::stack::limit;

/// The start of `EXCEPTION_POINTERS`, and of the record that it points to.
#[repr(C)]
struct Exception {
    code: *const u32,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentThreadStackLimits(low: &mut usize, high: &mut usize);
    safe fn IsThreadAFiber() -> i32;
    fn AddVectoredExceptionHandler(
        is_first: u32,
        handler: extern "system" fn(&Exception) -> i32,
    ) -> *mut c_void;
    fn CreateThread(
        security: *const c_void,
        stack_size: usize,
        start: extern "system" fn(*mut c_void) -> u32,
        argument: *mut c_void,
        flags: u32,
        id: *mut u32,
    ) -> *mut c_void;
    fn CloseHandle(handle: *mut c_void) -> i32;
    fn GetModuleHandleExW(flags: u32, address: *const c_void, module: &mut *mut c_void) -> i32;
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

/// Installs the handler that names an overflow of a segment, once. The other handlers run after it.
pub(super) fn watch() {
    extern "system" fn on_exception(exception: &Exception) -> i32 {
        const STACK_OVERFLOW: u32 = 0xC000_00FD;
        const CONTINUE_SEARCH: i32 = 0;
        // SAFETY: the system passes a valid record.
        if unsafe { *exception.code } == STACK_OVERFLOW {
            if let Some(overflow) = Overflow::at(stack_pointer()) {
                limit::say(format_args!("\n{overflow}"));
            }
        }
        CONTINUE_SEARCH
    }

    static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
    if !IS_INSTALLED.swap(true, Relaxed) {
        stay_loaded();
        // SAFETY: the handler's code stays loaded.
        unsafe { AddVectoredExceptionHandler(1, on_exception) };
    }
}

/// The handler never has to step aside here.
pub(super) fn keep_watching() {}

/// Starts a thread that runs [`warm::unmap_when_due`], and says whether it could. A thread of std's
/// would allocate.
pub(super) fn start_helper() -> bool {
    extern "system" fn help(_nothing: *mut c_void) -> u32 {
        warm::unmap_when_due();
        0
    }

    stay_loaded();
    // SAFETY: the thread borrows nothing, and its code stays loaded. The handle is closed once.
    unsafe {
        let thread: *mut c_void =
            CreateThread(ptr::null(), 0, help, ptr::null_mut(), 0, ptr::null_mut());
        !thread.is_null() && CloseHandle(thread) != 0
    }
}

/// Keeps `FreeLibrary` from unmapping this code, if it is in a DLL.
fn stay_loaded() {
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    // SAFETY: the address is in this module, and the call writes only the handle.
    unsafe {
        GetModuleHandleExW(
            PIN | FROM_ADDRESS,
            (&raw const ON_THREAD_START).cast(),
            &mut ptr::null_mut(),
        )
    };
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

    /// Where the stack pointer is after an overflow of the stack with that `base` and `size`.
    pub fn guard(base: usize, size: usize) -> Range<usize> {
        const NEAR: usize = 128 << 10;
        (base - size).saturating_sub(NEAR)..base - size + NEAR
    }

    pub fn prefer_huge_pages_below(&self, _depth: usize) {}

    /// Whether the pages down to `depth` can be read and written. Windows records how far that is.
    pub fn is_committed_to(&self, depth: usize) -> bool {
        self.0.base().get() - self.teb_fields().StackLimit >= depth
    }

    /// Whether no memory is left below `depth`. A stack cannot give back what it has committed.
    pub fn trim_to(&mut self, depth: usize) -> bool {
        !self.is_committed_to(depth)
    }
}

// SAFETY: every method forwards to a stack that keeps the trait's promises, and the base stays aligned.
unsafe impl Stack for Mapping {
    fn base(&self) -> StackPointer {
        // SAFETY: the stack is longer than the header, and does not start at zero.
        unsafe { StackPointer::new_unchecked(self.0.base().get() - HEADER_SIZE) }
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
