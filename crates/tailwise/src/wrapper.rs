//! `Deep<T>`.

use core::cmp::Ordering;
use core::fmt::{self, Debug, Display, Formatter};
use core::hash::{Hash, Hasher};
use core::mem::{self, ManuallyDrop};
use core::ops::{Deref, DerefMut};

use crate::deep::large::{enter, grown, is_large, rewrap};
use crate::stack::{grow, grow_to_drop};

/// A value that is dropped, cloned, compared, hashed and printed on a large stack.
///
/// One `Deep` around the root protects a whole tree, also of a type from another crate, as far as
/// [`grow()`] reaches. On a recursive field it protects any depth. It has the size of `T`, and every
/// trait gives what `T`'s gives. With the `serde` feature, that holds for `Serialize` and
/// `Deserialize` too.
///
/// ```
/// use tailwise::Deep;
///
/// #[derive(Clone, PartialEq)]
/// struct Foreign(Vec<Foreign>);
///
/// let tall: Deep<Foreign> = Deep::new((0..100_000).fold(Foreign(vec![]), |inner, _| Foreign(vec![inner])));
/// assert!(tall.clone() == tall);
/// assert_eq!(tall.0.len(), 1);
/// ```
///
/// What you reach through `Deref` is the plain `T`. To call its own recursive methods, or to assign
/// over it, which drops the old value, use [`grow()`].
#[repr(transparent)]
pub struct Deep<T> {
    value: ManuallyDrop<T>,
}

impl<T> Deep<T> {
    /// Wraps `value`.
    ///
    /// ```
    /// assert_eq!(*tailwise::Deep::new(7), 7);
    /// ```
    pub const fn new(value: T) -> Self {
        // SAFETY: `Deep` is transparent.
        unsafe { rewrap!(value as Self) }
    }

    /// The value, which is no longer protected.
    ///
    /// ```
    /// assert_eq!(tailwise::Deep::new(7).into_inner(), 7);
    /// ```
    pub fn into_inner(self) -> T {
        // SAFETY: `Deep` is transparent.
        unsafe { rewrap!(self as T) }
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        if mem::needs_drop::<T>() {
            // SAFETY: this runs once, and the field is never used again.
            grow_to_drop(|| unsafe { ManuallyDrop::drop(&mut self.value) });
        }
    }
}

impl<T> Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Deep<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> From<T> for Deep<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Default> Default for Deep<T> {
    fn default() -> Self {
        let make = || Self::new(T::default());
        if const { is_large::<T>() } {
            enter::<Self, T, Self>(make)
        } else {
            make()
        }
    }
}

impl<T: Clone> Clone for Deep<T> {
    fn clone(&self) -> Self {
        grown(|| Self::new(T::clone(self)))
    }

    fn clone_from(&mut self, source: &Self) {
        grow(|| T::clone_from(self, source));
    }
}

impl<T: PartialEq> PartialEq for Deep<T> {
    fn eq(&self, other: &Self) -> bool {
        grow(|| T::eq(self, other))
    }
}

impl<T: Eq> Eq for Deep<T> {}

impl<T: PartialOrd> PartialOrd for Deep<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        grow(|| T::partial_cmp(self, other))
    }
}

impl<T: Ord> Ord for Deep<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        grow(|| T::cmp(self, other))
    }
}

impl<T: Hash> Hash for Deep<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        grow(|| T::hash(self, state));
    }
}

impl<T: Debug> Debug for Deep<T> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        grow(|| T::fmt(self, out))
    }
}

impl<T: Display> Display for Deep<T> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        grow(|| T::fmt(self, out))
    }
}

#[cfg(feature = "serde")]
impl<T: serde::Serialize> serde::Serialize for Deep<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        grow(|| T::serialize(self, serializer))
    }
}

#[cfg(feature = "serde")]
impl<'de, T: serde::Deserialize<'de>> serde::Deserialize<'de> for Deep<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        grown(|| T::deserialize(deserializer).map(Self::new))
    }
}
