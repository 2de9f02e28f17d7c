//! A linked value that is built from its root down. Its last cell holds a placeholder, a variant
//! without fields, which is forgotten when it is replaced, so that no destructor sees it.
//!
//! The plain function builds a cell only once its call has returned. So after a failure the cells are
//! not dropped but taken apart, and what went into them drops as it would have in the frames.
//!
//! Cells are swapped in place and these functions are not forced inline, since a debug build would give
//! each copy of a large cell a place of its own in the user's frame.

use alloc::boxed::Box;
use alloc::rc::Rc;
use core::mem::{self, ManuallyDrop};

use super::trail::Trail;

/// What generated code knows of the cells of one function. Each way to build one is a numbered shape.
pub trait Shapes<T> {
    fn placeholder(&self) -> T;

    /// The place of the recursive call's result.
    fn slot<'a>(&self, shape: usize, cell: &'a mut T) -> &'a mut T;

    /// Drops what the plain function's frame held for this cell, and runs no destructor of the cell.
    fn take_apart(&self, shape: usize, cell: T);
}

impl<T, Placeholder, Slot, TakeApart> Shapes<T> for (Placeholder, Slot, TakeApart)
where
    Placeholder: Fn() -> T,
    Slot: Fn(usize, &mut T) -> &mut T,
    TakeApart: Fn(usize, T),
{
    #[inline]
    fn placeholder(&self) -> T {
        self.0()
    }

    #[inline]
    fn slot<'a>(&self, shape: usize, cell: &'a mut T) -> &'a mut T {
        self.1(shape, cell)
    }

    fn take_apart(&self, shape: usize, cell: T) {
        self.2(shape, cell);
    }
}

/// The cells built so far, of `SHAPES` shapes.
pub struct Partial<T, S: Shapes<T>, const SHAPES: usize> {
    root: ManuallyDrop<T>,
    shapes: S,
    trail: Trail<SHAPES>,
}

/// No cells yet. The arguments are the methods of `Shapes`.
#[inline]
pub fn partial<T, const SHAPES: usize>(
    placeholder: impl Fn() -> T,
    slot: impl Fn(usize, &mut T) -> &mut T,
    take_apart: impl Fn(usize, T),
) -> Partial<T, impl Shapes<T>, SHAPES> {
    Partial {
        root: ManuallyDrop::new(placeholder()),
        shapes: (placeholder, slot, take_apart),
        trail: Trail::EMPTY,
    }
}

impl<T, S: Shapes<T>, const SHAPES: usize> Partial<T, S, SHAPES> {
    #[inline]
    pub fn cursor(&mut self) -> Cursor<'_, T, S, SHAPES> {
        Cursor {
            place: Some(&mut self.root),
            shapes: &self.shapes,
            trail: &mut self.trail,
        }
    }

    /// Exchanges the placeholder that [`Cursor::fill`] gave back for the whole value.
    #[inline]
    pub fn finish(&mut self, value: &mut T) {
        mem::swap(&mut *self.root, value);
        self.trail.clear();
    }

    /// Makes the deepest cell the root, with each cell's parent in its slot.
    fn turn_round(&mut self) {
        let mut below: ManuallyDrop<T> = ManuallyDrop::new(self.shapes.placeholder());
        mem::swap(&mut self.root, &mut below);
        for shape in self.trail.iter() {
            mem::swap(self.shapes.slot(shape, &mut below), &mut self.root);
            mem::swap(&mut self.root, &mut below);
        }
    }

    fn take_cells_apart(&mut self) {
        while let Some(shape) = self.trail.pop() {
            let mut cell: T = self.shapes.placeholder();
            mem::swap(&mut cell, &mut self.root);
            mem::swap(self.shapes.slot(shape, &mut cell), &mut self.root);
            self.shapes.take_apart(shape, cell);
        }
    }

    #[cold]
    #[inline(never)]
    fn abandon(&mut self) {
        /// Goes on after a destructor has panicked, as the unwinding of the other frames would.
        struct Remaining<'a, T, S: Shapes<T>, const SHAPES: usize>(&'a mut Partial<T, S, SHAPES>);

        impl<T, S: Shapes<T>, const SHAPES: usize> Drop for Remaining<'_, T, S, SHAPES> {
            fn drop(&mut self) {
                self.0.take_cells_apart();
            }
        }

        self.turn_round();
        Remaining(self).0.take_cells_apart();
    }
}

impl<T, S: Shapes<T>, const SHAPES: usize> Drop for Partial<T, S, SHAPES> {
    #[inline]
    fn drop(&mut self) {
        if !self.trail.is_empty() {
            self.abandon();
        }
    }
}

/// The place for the next cell.
pub struct Cursor<'a, T, S, const SHAPES: usize> {
    place: Option<&'a mut T>,
    shapes: &'a S,
    trail: &'a mut Trail<SHAPES>,
}

impl<T, S: Shapes<T>, const SHAPES: usize> Cursor<'_, T, S, SHAPES> {
    #[inline]
    pub fn push(&mut self, shape: usize, cell: T) {
        let place: &mut T = self.place.take().unwrap_or_else(|| misshapen());
        mem::forget(mem::replace(place, cell));
        self.trail.push(shape);
        self.place = Some(self.shapes.slot(shape, place));
    }

    /// Exchanges `last` for the placeholder.
    #[inline]
    pub fn fill(self, last: &mut T) {
        mem::swap(self.place.unwrap_or_else(|| misshapen()), last);
    }
}

#[cold]
pub fn misshapen() -> ! {
    panic!("tailwise: a cell has the shape that it was built with")
}

/// `mem::forget`, which has lints for the types that need none.
#[inline]
pub fn never_built<T>(value: T) {
    mem::forget(value);
}

/// A tuple of these fields of `$value`, which is otherwise forgotten. Unlike a pattern, it also takes a
/// type with a destructor. In a macro of this crate, it compiles under the user's `forbid(unsafe_code)`.
#[doc(hidden)]
#[macro_export]
macro_rules! __take_fields {
    ($value:ident, $constructor:path { $($field:tt: $name:ident),* }) => {
        match *::core::mem::ManuallyDrop::new($value) {
            // SAFETY: the value is never used or dropped again, and owns these fields, since this edition
            // has no `ref` in a pattern that looks through a reference. A pattern names a field only once.
            $constructor { $($field: ref $name,)* .. } => ($(unsafe { ::core::ptr::read($name) },)*),
            #[allow(unreachable_patterns)]
            _ => $crate::__tailrec::misshapen(),
        }
    };
}

/// A pointer that was just made, so that nobody shares it.
#[diagnostic::on_unimplemented(
    message = "`accumulate` cannot take this recursive call: after a failure, it could not take a `{Self}` apart",
    note = "bind that field with `let` before the call, or use `#[deep]`"
)]
pub trait Unique<T> {
    fn target(&mut self) -> &mut T;

    fn into_target(self) -> T;
}

impl<T> Unique<T> for Box<T> {
    #[inline(always)]
    fn target(&mut self) -> &mut T {
        self
    }

    fn into_target(self) -> T {
        *self
    }
}

macro_rules! counted {
    ($pointer:ty) => {
        impl<T> Unique<T> for $pointer {
            #[inline(always)]
            fn target(&mut self) -> &mut T {
                Self::get_mut(self).unwrap_or_else(|| misshapen())
            }

            fn into_target(self) -> T {
                Self::into_inner(self).unwrap_or_else(|| misshapen())
            }
        }
    };
}

counted!(Rc<T>);
#[cfg(target_has_atomic = "ptr")]
counted!(alloc::sync::Arc<T>);
