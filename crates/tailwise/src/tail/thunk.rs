//! A closure of any type, held in five words.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::mem::{self, ManuallyDrop, MaybeUninit};
use core::ptr::{self, NonNull};

use super::{Tail, discard};

/// Any bytes of a closure: padding, or a pointer with its provenance.
type Word = MaybeUninit<*const ()>;
type Words = [Word; 5];

/// The closure is never used where it lies, only moved out, so its alignment does not matter here.
pub(super) struct Thunk<'a, T> {
    /// Made for the type of the closure in `words`.
    actions: NonNull<Actions<'a, T>>,
    words: Words,
    closure: PhantomData<Box<dyn FnOnce() + 'a>>,
}

/// Each takes ownership of the closure.
struct Actions<'a, T> {
    /// The words travel in registers. Copying them as a block between calls is three times slower.
    call: unsafe fn(Word, Word, Word, Word, Word) -> Tail<'a, T>,
    discard: unsafe fn(Words),
}

impl<'a, T> Thunk<'a, T> {
    #[inline]
    pub fn new<F: FnOnce() -> Tail<'a, T> + 'a>(closure: F) -> Self {
        if const { fits::<F>() } {
            Self::in_place(closure)
        } else {
            Self::in_place(Box::new(closure))
        }
    }

    #[inline]
    fn in_place<F: FnOnce() -> Tail<'a, T> + 'a>(closure: F) -> Self {
        assert!(fits::<F>());
        let mut words: Words = [Word::uninit(); 5];
        // SAFETY: the closure fits in the words.
        unsafe { ptr::write_unaligned((&raw mut words).cast::<F>(), closure) };
        let actions: &Actions<'a, T> = const {
            &Actions {
                // SAFETY: the caller hands over the words of an `F`.
                call: |a, b, c, d, e| unsafe { unpack::<F>([a, b, c, d, e])() },
                // SAFETY: as above.
                discard: |words| discard(unsafe { unpack::<F>(words) }),
            }
        };
        Self {
            actions: NonNull::from(actions),
            words,
            closure: PhantomData,
        }
    }

    #[inline]
    pub fn call(self) -> Tail<'a, T> {
        let thunk: ManuallyDrop<Self> = ManuallyDrop::new(self);
        let [a, b, c, d, e]: Words = thunk.words;
        // SAFETY: `actions` is a constant made for these words, and the thunk is not dropped.
        unsafe { (thunk.actions.as_ref().call)(a, b, c, d, e) }
    }
}

impl<T> Drop for Thunk<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `actions` is a constant made for these words, which are not used again.
        unsafe { (self.actions.as_ref().discard)(self.words) }
    }
}

const fn fits<F>() -> bool {
    mem::size_of::<F>() <= mem::size_of::<Words>()
}

/// # Safety
///
/// The words start with an `F`, which the caller owns and gives up.
#[inline]
unsafe fn unpack<F>(words: Words) -> F {
    // SAFETY: the caller's promise.
    unsafe { ptr::read_unaligned((&raw const words).cast::<F>()) }
}
