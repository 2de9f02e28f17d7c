//! One generated module, and the places in which its code can stand.

use fastrand::Rng;

/// Conditions that are off in the build which `fix` analyses. It builds all but the last.
const CONDITIONS: [&str; 4] = [
    "feature = \"a\"",
    "not(debug_assertions)",
    "test",
    "all(feature = \"a\", not(feature = \"b\"))",
];

/// In all its code `§` stands for the seed, so that each case has names of its own.
pub struct Case {
    pub rng: Rng,
    pub is_library: bool,
    /// The items of its module.
    pub items: String,
    /// The statements of its function `run`.
    pub run: String,
    /// Statements in another crate, which has imported the module's names.
    pub user: String,
    /// Such statements in a doc test.
    pub documented: String,
}

impl Case {
    pub fn generate(seed: u64, is_library: bool) -> Self {
        let mut case = Self {
            rng: Rng::with_seed(seed),
            is_library,
            items: String::new(),
            run: String::new(),
            user: String::new(),
            documented: String::new(),
        };
        match case.chance(70) {
            true => crate::types::generate(&mut case),
            false => crate::functions::generate(&mut case),
        }
        for code in [
            &mut case.items,
            &mut case.run,
            &mut case.user,
            &mut case.documented,
        ] {
            *code = code.replace('§', &seed.to_string());
        }
        case
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn condition(&mut self) -> &'static str {
        self.pick(&CONDITIONS)
    }

    pub fn item(&mut self, code: &str) {
        self.items += code;
        self.items += "\n";
    }

    /// Runs `statements` in a function of their own, half of the time under a `cfg`.
    pub fn perform(&mut self, statements: &str) {
        let name = format!("step{}", self.run.lines().count());
        let attribute = match self.chance(50) {
            true => format!("#[cfg({})] ", self.condition()),
            false => String::new(),
        };
        self.item(&format!("{attribute}fn {name}_§() {{ {statements} }}"));
        self.run += &format!("{attribute}{name}_§();\n");
    }

    /// Runs `statements` outside the library, or inside a program.
    pub fn perform_outside(&mut self, statements: &str) {
        match (self.is_library, self.chance(25)) {
            (true, true) => self.documented += &format!("{{ {statements} }} "),
            (true, false) => self.user += &format!("{{ {statements} }} "),
            (false, _) => self.perform(statements),
        }
    }
}
