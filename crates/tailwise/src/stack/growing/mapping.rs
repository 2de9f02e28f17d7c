//! A stack's memory on Unix systems.
//!
//! corosensei's own stack maps its pages inaccessible and then opens them. That counts them all as
//! committed, which can make `fork` fail, and valgrind takes seconds over each GiB of it.

use core::ffi::{c_int, c_void};
use core::mem::ManuallyDrop;
use core::ops::Range;
use core::ptr;

use corosensei::stack::valgrind::ValgrindStackRegistration;
use corosensei::stack::{Stack, StackPointer};

use super::KIB;
#[cfg(any(target_os = "linux", target_os = "android"))]
use super::linux::locks_new_pages;
use super::segment::HEADER_SIZE;

/// A whole number of pages of any size that these systems use.
const GRAIN: usize = 64 * KIB;

/// `MAP_STACK` keeps huge pages off the top of the stack, where little is used.
#[cfg(any(target_os = "linux", target_os = "android"))]
const LAZY: c_int = libc::MAP_NORESERVE | libc::MAP_STACK;
#[cfg(not(any(target_os = "linux", target_os = "android")))]
const LAZY: c_int = 0;

const OPEN: c_int = libc::PROT_READ | libc::PROT_WRITE;

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn locks_new_pages() -> bool {
    false
}

/// Pages that take memory only once they are touched, with a guard at the low end.
pub(super) struct Mapping {
    low: StackPointer,
    high: StackPointer,
    registration: ManuallyDrop<ValgrindStackRegistration>,
}

impl Mapping {
    /// At least `size` usable bytes, if the system gives them. After `mlockall`, they take memory at
    /// once unless they are `mostly_unused`.
    pub fn new(size: usize, mostly_unused: bool) -> Option<Self> {
        let length: usize = size.checked_add(GRAIN)?.checked_next_multiple_of(GRAIN)?;
        let is_locked: bool = mostly_unused && locks_new_pages();
        let access: c_int = if is_locked { libc::PROT_NONE } else { OPEN };
        let flags: c_int = libc::MAP_PRIVATE | libc::MAP_ANON | LAZY;
        // SAFETY: a new anonymous mapping, at an address that the system picks, affects nothing else.
        let start: *mut c_void =
            unsafe { libc::mmap(ptr::null_mut(), length, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        let low: StackPointer = StackPointer::new(start.expose_provenance())?;
        let mapping: Self = Self {
            low,
            high: low.saturating_add(length),
            registration: ManuallyDrop::new(ValgrindStackRegistration::new(start.cast(), length)),
        };
        if is_locked {
            mapping.lock_only_when_touched();
        }
        // SAFETY: both ranges are in the new mapping, which nothing uses yet.
        let status: c_int = unsafe {
            if is_locked {
                libc::mprotect(start.byte_add(GRAIN), length - GRAIN, OPEN)
            } else {
                libc::mprotect(start, GRAIN, libc::PROT_NONE)
            }
        };
        (status == 0).then_some(mapping)
    }

    /// Where an overflow faults, for the mapping that was made for `size` and has that `base`.
    pub fn guard(base: usize, size: usize) -> Range<usize> {
        let end: usize = (base + HEADER_SIZE).saturating_sub(size.next_multiple_of(GRAIN));
        end.saturating_sub(GRAIN)..end
    }

    fn lock_only_when_touched(&self) {
        let (start, length): (*mut c_void, usize) = (self.at_depth(self.length()), self.length());
        // SAFETY: locks change no contents.
        unsafe {
            libc::munlock(start, length);
            // Not every C library has a function for it.
            #[cfg(target_os = "linux")]
            libc::syscall(libc::SYS_mlock2, start, length, libc::MLOCK_ONFAULT);
        }
    }

    /// Asks for huge pages below `depth`, where page faults are most of a run's time.
    pub fn prefer_huge_pages_below(&self, depth: usize) {
        #[cfg(target_os = "linux")]
        let advice: c_int = libc::MADV_HUGEPAGE;
        #[cfg(not(target_os = "linux"))]
        let advice: c_int = libc::MADV_NORMAL;
        let rest: usize = self.length() - depth;
        // SAFETY: the advice changes no contents, and a refusal costs only speed.
        unsafe { libc::madvise(self.at_depth(self.length()), rest, advice) };
    }

    /// Whether the pages down to `depth` can be read and written.
    pub fn is_committed_to(&self, _depth: usize) -> bool {
        true
    }

    /// Gives back the memory below `depth`, and says whether it could.
    pub fn trim_to(&mut self, depth: usize) -> bool {
        let end: usize = self.high.get().saturating_sub(depth.max(GRAIN));
        // SAFETY: the range is below the header, and a switch would borrow this value.
        unsafe { discard(self.low.get() + GRAIN..end) }
    }

    fn length(&self) -> usize {
        self.high.get() - self.low.get()
    }

    fn at_depth(&self, depth: usize) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.high.get() - depth)
    }
}

/// Gives back the memory of the whole pages in `range`, whose contents are lost. Says whether it could.
///
/// # Safety
///
/// The range is in a [`Mapping`], and nothing in it is in use.
pub(super) unsafe fn discard(range: Range<usize>) -> bool {
    let start: usize = range.start.next_multiple_of(GRAIN);
    let length: usize = range.end.saturating_sub(start) / GRAIN * GRAIN;
    // SAFETY: the caller's promise. A refusal only keeps the memory.
    unsafe {
        libc::madvise(
            ptr::with_exposed_provenance_mut(start),
            length,
            libc::MADV_DONTNEED,
        ) == 0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the registration is dropped only here. The range is this value's own mapping, and
        // nothing runs on it, since a switch borrows the value.
        unsafe {
            ManuallyDrop::drop(&mut self.registration);
            libc::munmap(self.at_depth(self.length()), self.length());
        }
    }
}

// SAFETY: the base is aligned, the low end is a guard, and the rest is writable until the drop.
unsafe impl Stack for Mapping {
    #[inline]
    fn base(&self) -> StackPointer {
        // SAFETY: the mapping is longer than the header, and does not start at zero.
        unsafe { StackPointer::new_unchecked(self.high.get() - HEADER_SIZE) }
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        self.low
    }
}
