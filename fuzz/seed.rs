//! A little of each thing that the readers look for, small enough to mutate well.
#![no_std]

pub trait Size {
    fn size(&self, step: fn(u8) -> u8) -> u8;
}

pub struct Nested<'a>(&'a dyn Size);

impl Size for Nested<'_> {
    fn size(&self, step: fn(u8) -> u8) -> u8 {
        step(self.0.size(step))
    }
}

#[inline(always)]
fn through(work: impl FnOnce() -> u8) -> u8 {
    work()
}

pub fn wrap(inner: &dyn Size, n: u8) -> u8 {
    if n == 0 { inner.size(|n| n) } else { through(|| wrap(&Nested(inner), n - 1)) }
}

pub fn tail<T: Clone>(values: [T; 2], shown: &dyn core::fmt::Debug) -> T {
    tail(values, &shown)
}
