//! Makes a well-typed, terminating recursion from a seed.
//!
//! Each function starts by asking `done(n)`, and passes a smaller `n` on. The rest is drawn at
//! random, in the order of evaluation, so that the generator knows what is moved or borrowed.

mod body;
mod calls;
mod expressions;
mod handlers;
mod hazards;
mod items;
mod names;
mod outcomes;
mod parameters;
mod pending;
mod plan;
mod recurrence;
mod statements;
mod tables;

use fastrand::Rng;

use crate::template::Template;
use crate::variant::Variant;

/// One function or one cycle of them, with a `run` that calls it.
#[derive(Clone)]
pub(crate) struct Case {
    pub seed: u64,
    pub template: Template,
    pub functions: usize,
    /// The attributes that must accept it.
    pub fits: Vec<Variant>,
    /// Those that would show nothing new on it.
    pub skips: Vec<Variant>,
    pub traits: Traits,
}

/// What the generator did that bears on a refusal, or on the use of the stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    /// An argument may borrow from the frame by a method, which only the borrow checker sees.
    pub lends_frame: bool,
    pub is_large: bool,
    /// It calls through an array of functions, which only a loop follows.
    pub has_table: bool,
    /// It calls another instance of itself, which is an ordinary call to a loop.
    pub swaps_generics: bool,
    /// The argument of a namesake may leave a loop, or calls nest deeply in arguments, which `#[cps]` may refuse.
    pub burdens_namesake: bool,
    /// It has a call that only `#[deep]` can follow.
    pub hides_call: bool,
}

pub(crate) fn case(seed: u64) -> Case {
    let mut rng: Rng = Rng::with_seed(seed).fork();
    let mut case: Case = match rng.u32(..100) {
        ..8 => recurrence::case(seed, &mut rng),
        8..13 => return handlers::case(seed, &mut rng),
        _ => items::case(seed, &mut rng),
    };
    if rng.percent(25) {
        names::borrow(&mut case, &mut rng);
    }
    case
}

trait Draw {
    fn percent(&mut self, chance: u32) -> bool;
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T;
}

impl Draw for Rng {
    fn percent(&mut self, chance: u32) -> bool {
        self.u32(..100) < chance
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.usize(..choices.len())]
    }
}
