//! The memory of one chunk.

use alloc::alloc::{Layout, alloc, dealloc};

use super::arena::UNIT;

/// Whether a block can ask for huge pages. Without them, page faults take most of a deep run's time.
pub(super) const HAS_HUGE_PAGES: bool = cfg!(all(feature = "std", target_os = "linux", not(miri)));
const HUGE_PAGE: usize = 2 << 20;

/// The least size for which a block takes huge pages. An allocator may spend one more to align it.
pub(super) const HUGE_BLOCK: usize = 2 * HUGE_PAGE;

/// Bytes from the global allocator, whose address and size are multiples of [`UNIT`].
pub(super) struct Block {
    pub start: *mut u8,
    layout: Layout,
}

impl Block {
    /// `None` if the memory has ended.
    pub fn new(size: usize) -> Option<Self> {
        let size: usize = size.max(1).checked_next_multiple_of(UNIT)?;
        let huge: Option<Self> = (HAS_HUGE_PAGES && size >= HUGE_BLOCK)
            .then(|| Self::aligned(size, HUGE_PAGE))
            .flatten();
        huge.inspect(Self::prefer_huge_pages)
            .or_else(|| Self::aligned(size, UNIT))
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }

    fn aligned(size: usize, alignment: usize) -> Option<Self> {
        let layout: Layout = Layout::from_size_align(size, alignment).ok()?;
        // SAFETY: `new` asks for at least one byte.
        let start: *mut u8 = unsafe { alloc(layout) };
        (!start.is_null()).then(|| Self { start, layout })
    }

    fn prefer_huge_pages(&self) {
        #[cfg(all(feature = "std", target_os = "linux", not(miri)))]
        {
            let whole_pages: usize = self.size() / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the advice changes no contents, and a refusal costs only speed.
            unsafe { libc::madvise(self.start.cast(), whole_pages, libc::MADV_HUGEPAGE) };
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.start, self.layout) }
    }
}
