//! Tells whether a segment was used deeply, also by code without guards.
//!
//! A stretch of the segment holds a pattern. A stack cannot grow past it without writing there, since
//! rustc probes each page of a large frame. `mincore` would tell too, but sandboxes forbid that call.

use core::{ptr, slice};

use super::KIB;
use super::processor::mark_initialised;

/// Several pages, since C does not probe its frames.
const LENGTH: usize = 16 * KIB;

const PATTERN: u8 = 0xA5;

/// # Safety
///
/// The [`LENGTH`] bytes from `start` are committed pages of a segment that nothing runs on.
pub(super) unsafe fn set(start: usize) {
    // SAFETY: the caller's promise.
    unsafe { bytes(start) }.fill(PATTERN);
}

/// # Safety
///
/// As for [`set`].
#[cold]
pub(super) unsafe fn is_tripped(start: usize) -> bool {
    // SAFETY: the caller's promise.
    let bytes: &[u8] = unsafe { bytes(start) };
    // This is one `memcmp`, which is fast in a debug build too.
    const STEP: usize = 64;
    bytes[..STEP] != [PATTERN; STEP] || bytes[STEP..] != bytes[..LENGTH - STEP]
}

unsafe fn bytes<'a>(start: usize) -> &'a mut [u8] {
    let start: *mut u8 = ptr::with_exposed_provenance_mut(start);
    mark_initialised(start, LENGTH);
    // SAFETY: the caller's promise, and the bytes now count as initialised.
    unsafe { slice::from_raw_parts_mut(start, LENGTH) }
}
