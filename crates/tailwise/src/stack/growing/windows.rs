//! What Windows tells about stacks and memory.

use core::ops::Range;

use corosensei::stack::{DefaultStack, Stack, StackPointer, StackTebFields};

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentThreadStackLimits(low: &mut usize, high: &mut usize);
}

/// The addresses of the calling thread's own stack.
pub(super) fn thread_stack() -> Option<Range<usize>> {
    let mut stack: Range<usize> = 0..0;
    GetCurrentThreadStackLimits(&mut stack.start, &mut stack.end);
    Some(stack)
}

/// How many bytes the process may map.
pub(super) fn address_space() -> usize {
    isize::MAX as usize
}

/// Pages that Windows commits as the stack reaches them.
pub(super) struct Mapping(DefaultStack);

impl Mapping {
    /// At least `size` usable bytes, if the system gives them.
    pub fn new(size: usize) -> Option<Self> {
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
