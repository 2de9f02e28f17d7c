//! What Windows tells about stacks and memory.

use core::ops::Range;

use corosensei::stack::{DefaultStack, Stack};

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

pub(super) fn prefer_huge_pages(_stack: &DefaultStack, _depth: usize) {}

/// Whether pages below `depth` take memory. Windows records how far it has committed a stack.
pub(super) fn was_used_below(stack: &DefaultStack, depth: usize) -> bool {
    stack.base().get() - stack.teb_fields().StackLimit > depth
}
