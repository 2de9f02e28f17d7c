//! Feeds a generated case, and measures how deep each of its functions goes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::{self, Debug, Formatter};
use std::hint::black_box;

/// How often an input repeats each of its two parts.
const REPEATS: usize = 1_500;
/// A recursion that needs no input ends here, in a way that `check` cannot see as a limit.
const ENDLESS: i64 = 6_000;
const OPERATIONS: u8 = 5;

thread_local! {
    static INPUT: RefCell<Vec<u8>> = RefCell::default();
    static IS_UNWINDING: Cell<bool> = const { Cell::new(false) };
    /// By name, the active levels and the most that there have been.
    static DEPTHS: RefCell<BTreeMap<&'static str, (i64, i64)>> = RefCell::default();
}

/// The next operation of the input. After its end that is 0, on which a function returns.
pub fn next() -> u8 {
    INPUT.with_borrow_mut(Vec::pop).unwrap_or(0)
}

fn change(name: &'static str, by: i64) -> i64 {
    DEPTHS.with_borrow_mut(|depths| {
        let (active, most) = depths.entry(name).or_default();
        *active += by;
        *most = (*most).max(*active);
        *active
    })
}

pub struct Level(&'static str);

pub fn enter(name: &'static str) -> Level {
    assert!(black_box(change(name, 1)) < ENDLESS || std::thread::panicking());
    Level(name)
}

impl Drop for Level {
    fn drop(&mut self) {
        change(self.0, -1);
    }
}

/// A node has an `Edge<1>` before its children and an `Edge<-1>` after them, which count the levels
/// of its drop and of its derives.
pub struct Edge<const BY: i64>;

impl<const BY: i64> Drop for Edge<BY> {
    fn drop(&mut self) {
        change("drop", BY);
    }
}

impl<const BY: i64> Clone for Edge<BY> {
    fn clone(&self) -> Self {
        change("clone", BY);
        Self
    }
}

impl<const BY: i64> Debug for Edge<BY> {
    fn fmt(&self, _: &mut Formatter<'_>) -> fmt::Result {
        change("fmt", BY);
        Ok(())
    }
}

/// Prints each name with its greatest depth.
pub fn observe(run: fn()) {
    let singles = || (1..=OPERATIONS).map(|it| vec![it]);
    let pairs = (1..=OPERATIONS).flat_map(|first| (0..=OPERATIONS).map(move |it| vec![first, it]));
    let parts: Vec<Vec<u8>> = singles().chain(pairs.filter(|it| it[0] != it[1])).collect();
    let mut inputs: Vec<Vec<u8>> = parts.iter().map(|it| it.repeat(REPEATS)).collect();
    // The first part can change a count that the second then uses.
    for first in parts.iter().filter(|it| it.len() == 1 || it[1] == 0) {
        inputs.extend(singles().map(|it| [first.repeat(REPEATS / 4), it.repeat(REPEATS)].concat()));
    }
    let measure = move || {
        for mut input in inputs {
            input.reverse();
            INPUT.set(input);
            _ = std::panic::catch_unwind(run);
            IS_UNWINDING.set(false);
            DEPTHS.with_borrow_mut(|depths| depths.values_mut().for_each(|it| it.0 = 0));
        }
        finish()
    };
    // A second panic would abort before anything is printed.
    std::panic::set_hook(Box::new(|_| {
        if IS_UNWINDING.replace(true) {
            finish()
        }
    }));
    let thread = std::thread::Builder::new().stack_size(1 << 30);
    thread.spawn(measure).unwrap().join().unwrap();
}

fn finish() {
    for (name, (_, most)) in DEPTHS.take() {
        println!("{name} {most}");
    }
    std::process::exit(0)
}
