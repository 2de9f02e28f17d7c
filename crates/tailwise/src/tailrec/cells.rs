//! A linked value that is built from its root down. Its last cell holds a placeholder, a variant
//! without fields, which is forgotten when it is replaced, so that no destructor sees it.

use alloc::boxed::Box;
use alloc::rc::Rc;
use core::mem::{self, ManuallyDrop};

/// Finds the place of the recursive call's result in a cell, if the cell has one shape.
pub type Slot<T> = fn(&mut T) -> Option<&mut T>;

/// Gives a closure the type of a `Slot` for the type of a placeholder.
#[inline(always)]
pub fn slot<T>(_placeholder: fn() -> T, slot: Slot<T>) -> Slot<T> {
    slot
}

/// The cells built so far. If the function panics or fails, this drops them without recursion.
pub struct Partial<'a, T> {
    root: ManuallyDrop<T>,
    placeholder: fn() -> T,
    /// The shortest first, so that the first to fit a cell does not lead through another.
    slots: &'a [Slot<T>],
}

/// The place for the next cell.
pub struct Cursor<'a, T>(Option<&'a mut T>);

impl<'a, T> Partial<'a, T> {
    #[inline(always)]
    pub fn new(placeholder: fn() -> T, slots: &'a [Slot<T>]) -> Self {
        Self {
            root: ManuallyDrop::new(placeholder()),
            placeholder,
            slots,
        }
    }

    #[inline(always)]
    pub fn cursor(&mut self) -> Cursor<'_, T> {
        Cursor(Some(&mut self.root))
    }

    #[inline(always)]
    pub fn into_root(mut self) -> T {
        let root: T = mem::replace(&mut self.root, (self.placeholder)());
        mem::forget(self);
        root
    }

    fn first_slot<'cell>(&self, cell: &'cell mut T) -> Option<&'cell mut T> {
        self.slots.iter().find(|slot| slot(cell).is_some())?(cell)
    }

    /// Takes a cell out of one of the slots of `cell`.
    fn take_child(&self, cell: &mut T) -> Option<T> {
        self.slots.iter().find_map(|slot| {
            let child: &mut T = slot(cell)?;
            self.first_slot(child)?;
            Some(mem::replace(child, (self.placeholder)()))
        })
    }
}

impl<T> Drop for Partial<'_, T> {
    /// Drops the deepest cell first, as unwinding the plain function would. On the way down, each
    /// cell's first slot is turned round to hold its parent.
    fn drop(&mut self) {
        let mut current: T = mem::replace(&mut self.root, (self.placeholder)());
        let mut above: T = (self.placeholder)();
        loop {
            if let Some(child) = self.take_child(&mut current) {
                if let Some(link) = self.first_slot(&mut current) {
                    *link = above;
                }
                above = mem::replace(&mut current, child);
            } else {
                drop(mem::replace(&mut current, above));
                let Some(link) = self.first_slot(&mut current) else {
                    return;
                };
                above = mem::replace(link, (self.placeholder)());
            }
        }
    }
}

impl<T> Cursor<'_, T> {
    #[inline(always)]
    pub fn push(&mut self, cell: T, slot: impl FnOnce(&mut T) -> Option<&mut T>) {
        self.0 = slot(Self::put(self.0.take(), cell));
    }

    #[inline(always)]
    pub fn fill(self, last: T) {
        Self::put(self.0, last);
    }

    #[inline(always)]
    fn put(place: Option<&mut T>, value: T) -> &mut T {
        let place: &mut T =
            place.expect("tailwise: a cell has the shape that it was just built with");
        mem::forget(mem::replace(place, value));
        place
    }
}

/// A pointer whose target can be changed while nobody shares it.
pub trait Unique<T> {
    fn target(&mut self) -> Option<&mut T>;
}

impl<T> Unique<T> for Box<T> {
    #[inline(always)]
    fn target(&mut self) -> Option<&mut T> {
        Some(self)
    }
}

impl<T> Unique<T> for Rc<T> {
    #[inline(always)]
    fn target(&mut self) -> Option<&mut T> {
        Self::get_mut(self)
    }
}

#[cfg(target_has_atomic = "ptr")]
impl<T> Unique<T> for alloc::sync::Arc<T> {
    #[inline(always)]
    fn target(&mut self) -> Option<&mut T> {
        Self::get_mut(self)
    }
}
