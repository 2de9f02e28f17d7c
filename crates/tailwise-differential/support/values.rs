//! The values that generated functions work on.

use std::fmt;

use crate::effects::{RUN, flip, rare, scramble, tick};

/// A value that logs its making, each use and its drop.
pub struct Held {
    id: u32,
    serial: u32,
}

#[inline(never)]
pub fn hold(id: u32) -> Held {
    RUN.with_borrow_mut(|run| {
        run.held += 1;
        run.note("new", id, run.held);
        Held {
            id,
            serial: run.held,
        }
    })
}

impl Held {
    #[inline(never)]
    pub fn get(&self) -> u32 {
        tick(self.id, self.serial)
    }

    #[inline(never)]
    pub fn with(&self, value: u32) -> u32 {
        mix(self.get(), value)
    }

    #[inline(never)]
    pub fn maybe(&self) -> Option<u32> {
        flip(self.id).then(|| self.get())
    }

    #[inline(never)]
    pub fn into_value(self) -> u32 {
        self.get()
    }

    #[inline(never)]
    pub fn renew(self) -> Self {
        hold(self.id)
    }
}

impl Drop for Held {
    #[inline(never)]
    fn drop(&mut self) {
        // A lock is poisoned by the first of these.
        let what: &str = if std::thread::panicking() {
            "drop-in-panic"
        } else {
            "drop-now"
        };
        RUN.with_borrow_mut(|run| {
            run.note(what, self.id, self.serial);
            let value: u64 = scramble(self.id.into(), self.serial.into());
            run.dropped = run.dropped.wrapping_add(value);
        });
        // So that a use after the drop shows in the log.
        self.serial = u32::MAX;
        std::hint::black_box(self);
    }
}

impl fmt::Debug for Held {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Held({}, {})", self.id, self.serial)
    }
}

pub const CONSTANT: Held = Held { id: 70, serial: 0 };

/// Its method is named as if it consumed it, and does not.
pub struct Shelf(pub Held);

impl Shelf {
    pub fn into_held(&self) -> &Held {
        &self.0
    }
}

/// Its operators make held values.
pub struct Maker;

impl std::ops::Add<u32> for Maker {
    type Output = Held;

    fn add(self, id: u32) -> Held {
        hold(id)
    }
}

impl std::ops::Neg for Maker {
    type Output = Held;

    fn neg(self) -> Held {
        hold(71)
    }
}

/// It has no `Drop` of its own.
pub struct Pair {
    pub left: Held,
    pub right: Held,
}

#[inline(never)]
pub fn pair(id: u32) -> Pair {
    Pair {
        left: hold(id),
        right: hold(id),
    }
}

/// The bound of generic parameters. Each type gives another answer.
pub trait Value {
    fn get(&self) -> u32;
}

impl Value for u8 {
    fn get(&self) -> u32 {
        u32::from(*self) + 8
    }
}

impl Value for u16 {
    fn get(&self) -> u32 {
        u32::from(*self) + 16
    }
}

impl Value for Held {
    fn get(&self) -> u32 {
        Held::get(self)
    }
}

#[derive(Debug)]
pub enum List<T> {
    Nil,
    Cons(T, Box<List<T>>),
}

#[derive(Debug)]
pub struct Link {
    pub value: u32,
    pub next: Option<Box<Link>>,
}

/// A list that logs the drop of each cell.
#[derive(Debug)]
pub enum Loud {
    End,
    Cons(Held, Box<Loud>),
    Fork(Box<Loud>, Held, Held, Box<Loud>),
    Named { a: Held, b: Held, next: Box<Loud> },
}

impl Drop for Loud {
    #[inline(never)]
    fn drop(&mut self) {
        let is_end: bool = matches!(self, Self::End);
        RUN.with_borrow_mut(|run| run.note("drop-cell", 0, is_end.into()));
    }
}

#[derive(Debug)]
pub enum Tree {
    Leaf,
    Fork(Box<Tree>, u32, Box<Tree>),
    Named { value: u32, child: Box<Tree> },
}

#[inline(never)]
pub fn mix(left: u32, right: u32) -> u32 {
    left.wrapping_mul(7).wrapping_add(right) % 1000
}

#[inline(never)]
pub fn maybe(id: u32) -> Option<u32> {
    (!rare(id)).then_some(id)
}

#[inline(never)]
pub fn attempt(id: u32) -> Result<u32, Held> {
    maybe(id).ok_or_else(|| hold(id))
}

#[inline(never)]
pub fn rest(items: &[u32]) -> &[u32] {
    &items[usize::from(items.len() > 1)..]
}

#[inline(never)]
pub fn sum(items: &[u32]) -> u32 {
    items.iter().copied().fold(0, mix)
}

#[inline(never)]
pub fn weigh(text: &str) -> u32 {
    text.bytes().map(u32::from).fold(0, mix)
}

#[inline(never)]
pub fn apply(function: &mut dyn FnMut() -> u32) -> u32 {
    function()
}
