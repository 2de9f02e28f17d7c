//! Takes its worst path: handlers that jump, the last of which has a buffer.
use std::hint::black_box;

use tailwise::{Landing, Next, handler, jump};

type Handler = fn(&mut Landing, u32) -> Next<'_>;

#[handler(landing)]
fn step(landing: &mut Landing, left: u32) -> Next<'_> {
    painted::below::<150_000, _>(|| ());
    jump!(black_box([step as Handler, halt])[usize::from(left == 0)](landing, left.wrapping_sub(1)))
}

fn halt(_: &mut Landing, _: u32) -> Next<'_> {
    Next::done(())
}

fn main() {
    painted::measure(|| step(&mut Landing::new(), 1_000).run());
}
