//! The choices of one case.

pub struct Dice {
    random: fastrand::Rng,
    has_fault: bool,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            has_fault: false,
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn number(&mut self) -> u32 {
        self.random.u32(..)
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    /// One of `faults` for two cases in three. Not each of them makes each case overflow.
    pub fn fault<T: Copy>(&mut self, faults: &[T]) -> Option<T> {
        self.has_fault = !self.one_in(3);
        self.has_fault.then(|| self.pick(faults))
    }

    pub fn has_fault(&self) -> bool {
        self.has_fault
    }
}
