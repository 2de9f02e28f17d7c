//! Values that a lowering could mistake: wrapped, counted, pointing into a frame, or large.

use std::fmt;
use std::ops::{Deref, Index};
use std::sync::LazyLock;

use crate::effects::{RUN, tick};
use crate::values::{Held, Value, hold};

pub use std::collections::{BTreeMap, HashMap, VecDeque};
pub use std::ptr::NonNull;
pub use std::rc::{Rc, Weak};
pub use std::sync::Arc;

pub struct Wrapper<T>(pub T);

pub enum Either {
    Left(Held),
    Right(u32),
}

#[inline(never)]
pub fn opaque(id: u32) -> impl Value {
    hold(id)
}

#[inline(never)]
pub fn erased(id: u32) -> Box<dyn Value> {
    Box::new(hold(id))
}

/// Uses a value, and tells a macro nothing about it.
pub fn touch<T: ?Sized>(_: &T) {}

/// Logs a reference count, among the events that an early drop may change.
#[inline(never)]
pub fn counted(count: usize) {
    RUN.with_borrow_mut(|run| run.note("drop-count", 0, count as u32));
}

#[derive(Clone, Copy)]
pub struct Cursor(pub *const u32);

pub type Address = *const u32;

#[inline(never)]
pub fn cursor(target: *const u32) -> Cursor {
    Cursor(target)
}

/// Logs the target.
#[inline(never)]
pub fn peek(target: *const u32) {
    // SAFETY: the plain function keeps it alive. Whether an attribute does is what is being tested.
    tick(0, unsafe { target.read_volatile() });
}

/// Logs the target of the target.
#[inline(never)]
pub fn peek_through(target: *const &'static u32) {
    // SAFETY: as above.
    peek(unsafe { target.read_volatile() });
}

#[inline(never)]
pub fn first_of(items: &[u32]) -> &u32 {
    &items[0]
}

/// A reference that differs from one level to the next.
#[inline(never)]
pub fn entry(n: u32) -> &'static u32 {
    &[11, 12, 13, 14, 15, 16, 17][n as usize % 7]
}

/// Its methods and operators lend what is in it.
#[derive(Clone, Copy)]
pub struct Lens(pub u32);

impl Deref for Lens {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.0
    }
}

impl Index<usize> for Lens {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &self.0
    }
}

/// It looks like a view of something else, and its methods make one of itself.
#[derive(Clone, Copy)]
pub struct Window<'a>(pub &'a u32, pub u32);

macro_rules! namesakes_of_std {
    ($($name:ident)*) => {
        /// On a reference, these borrow the reference itself.
        pub trait View {
            $(fn $name(&self) -> &Self { self })*
        }

        impl Lens {
            $(pub fn $name(&self) -> &u32 { &self.0 })*
        }

        impl Window<'_> {
            $(pub fn $name(&self) -> Window<'_> { Window(&self.1, self.1 + 1) })*
        }
    };
}

namesakes_of_std!(as_ref as_deref as_slice as_str as_bytes iter first last unwrap trim copied cloned);

impl View for &u32 {}

/// The argument by which a generic trait's impl is chosen.
pub struct Term(pub u32);

#[inline(never)]
pub fn boxed_term() -> &'static Box<Term> {
    static TERM: LazyLock<Box<Term>> = LazyLock::new(|| Box::new(Term(2)));
    &TERM
}

#[derive(Clone, Copy)]
pub struct Large([u8; 1 << 16]);

impl Large {
    #[inline(never)]
    pub fn new(value: u32) -> Self {
        Self([value as u8; 1 << 16])
    }

    #[inline(never)]
    pub fn mark(&mut self, at: u32) {
        self.0[at as usize * 4099 % (1 << 16)] ^= tick(0, self.get()) as u8;
    }

    #[inline(never)]
    pub fn get(&self) -> u32 {
        (self.0.iter().step_by(4099)).fold(0, |sum, &byte| crate::mix(sum, byte.into()))
    }
}

impl fmt::Debug for Large {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Large({})", self.get())
    }
}
