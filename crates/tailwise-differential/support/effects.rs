//! The log of one run, and the choices that steer it.
//!
//! A run starts steady: each choice gives the same answer every time, so a path that recurses once
//! goes on down. Near the bottom the answers start to vary.

use std::cell::RefCell;
use std::fmt::{Debug, Write};
use std::hint::black_box;

/// More events than any generated function logs, whatever its input.
const RUNAWAY: u32 = 2_000_000;

/// The most calls that a recurrence may make before it counts as endless.
const MOST_VISITS: u32 = 20_000;

#[derive(Default)]
pub struct Run {
    pub input: u32,
    pub seed: u64,
    /// How many calls may recurse, and for how many of them the choices are steady.
    pub fuel: u32,
    pub steady: u32,
    pub panic_at_tick: Option<u32>,
    pub calls: u32,
    pub ticks: u32,
    pub choices: u64,
    pub held: u32,
    pub logged: u32,
    /// Hashes of the events: all of them, and all but the drops.
    pub log: u64,
    pub log_without_drops: u64,
    /// A hash of the values that were dropped, in any order.
    pub dropped: u64,
    /// The events in words, if they are wanted.
    pub events: Option<String>,
    /// A bit for each argument of a recurrence.
    pub visited: u128,
    pub revisited: bool,
    /// The lowest and highest stack address that a call has seen.
    pub stack: Option<(usize, usize)>,
    pub result: String,
}

thread_local! {
    pub static RUN: RefCell<Run> = RefCell::default();
}

pub fn scramble(state: u64, value: u64) -> u64 {
    let mixed: u64 = (state.rotate_left(23) ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed: u64 = (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed ^ mixed >> 29
}

#[inline(never)]
pub fn stack_address() -> usize {
    let local: u8 = 0;
    std::ptr::from_ref(black_box(&local)).addr()
}

impl Run {
    pub fn note(&mut self, what: &str, id: u32, value: u32) {
        self.logged += 1;
        if self.logged > RUNAWAY {
            std::process::abort();
        }
        let event: u64 = scramble(what.len() as u64, u64::from(id) << 32 | u64::from(value));
        self.log = scramble(self.log, event);
        if !what.starts_with("drop") {
            self.log_without_drops = scramble(self.log_without_drops, event);
        }
        if let Some(events) = &mut self.events {
            write!(events, "{what}({id},{value}) ").unwrap();
        }
    }

    fn is_steady(&self) -> bool {
        self.calls < self.steady
    }

    fn varying(&mut self) -> u64 {
        self.choices += 1;
        scramble(self.seed, self.choices << 32)
    }

    fn choose(&mut self, id: u32) -> u64 {
        if self.is_steady() {
            scramble(self.seed, id.into())
        } else {
            self.varying()
        }
    }

    fn choice(id: u32, choose: impl FnOnce(&mut Self) -> u64) -> u32 {
        RUN.with_borrow_mut(|run| {
            let choice: u32 = choose(run) as u32;
            run.note("choice", id, choice);
            choice
        })
    }
}

/// Logs `value`. One tick of some runs panics.
#[inline(never)]
pub fn tick(id: u32, value: u32) -> u32 {
    let panics: bool = RUN.with_borrow_mut(|run| {
        run.note("tick", id, value);
        run.ticks += 1;
        run.panic_at_tick == Some(run.ticks)
    });
    assert!(!panics, "tick {id}");
    value.wrapping_mul(31).wrapping_add(id) % 1000
}

#[inline(never)]
pub fn pick(id: u32, choices: u32) -> u32 {
    Run::choice(id, |run| run.choose(id) % u64::from(choices))
}

#[inline(never)]
pub fn flip(id: u32) -> bool {
    pick(id, 2) == 1
}

/// Whether to take a way out.
#[inline(never)]
pub fn rare(id: u32) -> bool {
    Run::choice(id, |run| {
        (!run.is_steady() && run.varying() % 5 == 0).into()
    }) == 1
}

/// Whether a loop goes on.
#[inline(never)]
pub fn again(id: u32) -> bool {
    Run::choice(id, |run| (run.varying() % 5 < 3).into()) == 1
}

/// An integer that is often at an edge of a type of this many bits.
#[inline(never)]
pub fn draw(id: u32, bits: u32) -> i128 {
    let top: i128 = 1 << (bits - 1);
    let values: [i128; 12] = [
        1,
        1,
        0,
        -1,
        2,
        3,
        -2,
        top,
        top - 1,
        1 << (bits / 2),
        top / 2,
        5,
    ];
    let index: u32 = Run::choice(id, |run| {
        run.choose(id) % if run.is_steady() { 4 } else { 12 }
    });
    values[index as usize]
}

/// Whether this call must not recurse. Every generated function asks first.
#[inline(never)]
pub fn done(n: u32) -> bool {
    let here: usize = stack_address();
    RUN.with_borrow_mut(|run| {
        let (low, high): (usize, usize) = run.stack.unwrap_or((here, here));
        run.stack = Some((low.min(here), high.max(here)));
        run.note("enter", 0, n);
        run.calls += 1;
        n == 0 || run.calls > run.fuel
    })
}

#[inline(never)]
pub fn lower(n: u32) -> Option<u32> {
    (!done(n)).then_some(n)
}

/// Records that a recurrence evaluates `n`, and gives a small number that depends on it.
#[inline(never)]
pub fn visit(n: i64) -> u8 {
    let calls: u32 = RUN.with_borrow_mut(|run| {
        let bit: u128 = 1 << (n.clamp(-64, 63) + 64);
        run.revisited |= run.visited & bit != 0;
        run.visited |= bit;
        run.note("visited", 0, n as u32);
        run.calls += 1;
        run.calls
    });
    assert!(calls < MOST_VISITS, "endless");
    (scramble(0, n as u64) % 4) as u8
}

/// The number of this run among those of its case.
#[inline(never)]
pub fn input() -> u32 {
    RUN.with_borrow(|run| run.input)
}

#[inline(never)]
pub fn report(value: &dyn Debug) {
    let text: String = format!("{value:?};");
    RUN.with_borrow_mut(|run| run.result.push_str(&text));
}
