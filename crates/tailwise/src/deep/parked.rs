//! A place on the heap for a [large](super::large) call's value.
//!
//! It comes from the system's allocator and is no `Box`, since the call may be the global allocator's.

use core::alloc::Layout;
use core::mem::ManuallyDrop;
use core::ptr;

/// Owns a value in a place from [`reserve`].
pub(super) struct Parked<T>(*mut T);

impl<T> Parked<T> {
    #[inline(always)]
    pub fn new(value: T) -> Self {
        let place: *mut T = reserve(Layout::new::<T>()).cast();
        // SAFETY: the place is new, and fits a `T`.
        unsafe { place.write(value) };
        Self(place)
    }

    /// # Safety
    ///
    /// The place was reserved for a `T`, and holds one that the caller gives up.
    pub unsafe fn from_raw(place: *mut T) -> Self {
        Self(place)
    }

    pub fn take(self) -> T {
        let place: *mut T = ManuallyDrop::new(self).0;
        let _reserved: Reserved = Reserved(place.cast(), Layout::new::<T>());
        // SAFETY: `self` owned the value, and is gone.
        unsafe { place.read() }
    }
}

impl<T> Drop for Parked<T> {
    fn drop(&mut self) {
        let _reserved: Reserved = Reserved(self.0.cast(), Layout::new::<T>());
        // SAFETY: `self` owns the value, since `take` has not run.
        unsafe { self.0.drop_in_place() }
    }
}

/// A place with that layout. It aborts if there is no memory.
pub fn reserve(layout: Layout) -> *mut u8 {
    #[cfg(feature = "std")]
    if layout.size() != 0 {
        // SAFETY: the size is not zero.
        let place: *mut u8 = unsafe { std::alloc::GlobalAlloc::alloc(&std::alloc::System, layout) };
        if place.is_null() {
            std::alloc::handle_alloc_error(layout)
        }
        return place;
    }
    assert!(layout.size() == 0, "no call is large without `std`");
    ptr::without_provenance_mut(layout.align())
}

/// Frees what [`reserve`] gave.
#[cfg_attr(not(feature = "std"), allow(dead_code, reason = "it gave nothing"))]
struct Reserved(*mut u8, Layout);

#[cfg(feature = "std")]
impl Drop for Reserved {
    fn drop(&mut self) {
        if self.1.size() != 0 {
            // SAFETY: `reserve` allocated the place with this layout, and its value is gone.
            unsafe { std::alloc::GlobalAlloc::dealloc(&std::alloc::System, self.0, self.1) }
        }
    }
}
