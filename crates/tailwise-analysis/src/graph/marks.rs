//! The command's half of `tailwise/src/marks.rs`: the names that stand for protection.

use std::rc::Rc;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;
use tailwise_program::model::ir::{Origin, Target, Use};
use tailwise_program::model::mir::Body;
use tailwise_program::model::types::Type;
use tailwise_program::model::{Modules, Unit};
use tailwise_program::read::demangled;

use super::{Limit, Protection};

pub(super) const RUNTIME: &str = "tailwise";
/// It makes the switch of stacks for the runtime.
pub(super) const SWITCHER: &str = "corosensei";
const VERSION: &str = "version_2";

pub(super) const TAKES_EVERY_WAY_BACK: &str = "takes_every_way_back";
const LIMIT: &str = "exceeds_limit";
const CPS_BUDGET: &str = "runs_levels_on_stack";
pub(super) const LEAVES_BEHIND: &str = "leaves_behind";

/// How the function starts that holds a body under `#[cps]`.
pub(super) const STEP: &str = "__cps_";
/// How the one starts that holds the loop of a `#[tailrec]` group.
pub(super) const DRIVER: &str = "__tailrec_";

/// The one by which a handler makes its jump.
pub(super) const JUMP: &str = "tailwise_jump";
/// The one by which it leaves that to `Next::run`.
const PARK: &str = "tailwise_park";

/// Where the runtime reads the stack pointer. Elsewhere it counts the jumps.
const EXACT_PROCESSORS: [&str; 7] = [
    "x86_64",
    "x86",
    "aarch64",
    "arm",
    "riscv32",
    "riscv64",
    "loongarch64",
];
const JUMPS_IN_A_ROW: u32 = 32;

/// How far handlers call one another before their frames return.
#[derive(Clone, Copy, Debug)]
pub enum Window {
    Bytes(u32),
    Calls(u32),
}

impl Window {
    pub fn of(member: &Unit) -> Self {
        match EXACT_PROCESSORS
            .iter()
            .any(|it| member.has_cfg(&format!("target_arch = \"{it}\"")))
        {
            true if member.has_cfg("target_pointer_width = \"64\"") => Self::Bytes(16 << 10),
            true => Self::Bytes(1 << 10),
            false => Self::Calls(JUMPS_IN_A_ROW),
        }
    }

    /// The most stack above a handler, where none has a larger `frame`.
    pub(super) fn bytes(self, frame: u32) -> u32 {
        match self {
            Self::Bytes(bytes) => bytes.saturating_add(frame),
            Self::Calls(count) => count.saturating_mul(frame),
        }
    }
}

pub(super) const GUARD: Protection = Protection::Guard {
    margin: Some(640 << 10),
};

/// Each protection's mark, and the function that its attribute nests.
const NAMES: [(Protection, &str, &str); 2] = [
    (GUARD, "switches_for_room", "tailwise_guard"),
    (
        Protection::LargeStack,
        "switches_to_large_stack",
        "tailwise_grow",
    ),
];

impl super::Node {
    /// Whether it holds a body under `#[cps]`.
    pub fn is_cps_step(&self) -> bool {
        self.origin
            .as_ref()
            .is_some_and(|it| it.name.starts_with(STEP))
    }

    /// Whether it is the function that an attribute nests in the user's.
    pub fn is_nested_guard(&self) -> bool {
        self.origin.as_ref().is_some_and(|it| is_nested(&it.name))
            && self.protection != Protection::None
    }
}

/// What the marks in the runtime's MIR say about its functions, by their names.
#[derive(Debug, Default)]
pub(super) struct Marks {
    /// Those that move to another stack. Their callers have that protection.
    switches: FxHashMap<String, Protection>,
}

impl Marks {
    pub fn add(&mut self, runtime: &Unit, bodies: &[Rc<Body>]) -> Result<()> {
        if !bodies.iter().any(|body| body.function_name() == VERSION) {
            bail!(
                "this command does not know the marks of tailwise {} at {}, so nothing was checked; \
                 take the crate and cargo-tailwise from the same revision",
                runtime.version,
                runtime.manifest.display()
            );
        }
        let callers = |name: &str, protection: Protection| -> Vec<(String, Protection)> {
            (bodies.iter().filter(|body| body.calls_by_name(name)))
                .map(|body| (body.function_name().to_owned(), protection))
                .collect()
        };
        (self.switches).extend(NAMES.iter().flat_map(|names| callers(names.1, names.0)));
        Ok(())
    }

    /// What a compiled function gives its callers, if it moves to another stack.
    pub fn of_switch(&self, origin: &Origin) -> Option<Protection> {
        self.switches
            .get(&origin.name)
            .copied()
            .filter(|_| origin.crate_name == RUNTIME)
    }
}

/// Whether an attribute nests a function of this name in the one that it protects.
pub(super) fn is_nested(name: &str) -> bool {
    NAMES.iter().any(|names| names.2 == name)
}

/// Whether it is the one that `#[grow]` nests.
pub(super) fn is_nested_grow(name: &str) -> bool {
    name == NAMES[1].2
}

/// Whether it is a closure in such a function. The user's body is no part of that.
pub(super) fn is_in_nested(origin: &Origin) -> bool {
    origin.name.starts_with('{')
        && origin.symbol.contains(RUNTIME)
        && Type::of_symbol(&origin.symbol)
            .segments()
            .iter()
            .any(|each| is_nested(&each.name))
}

/// Whether the function is in the runtime's module that keeps steps on the heap and resumes them.
pub(super) fn is_cps_runtime(origin: &Origin) -> bool {
    origin.crate_name == RUNTIME && origin.module == "__cps"
}

/// The limit that a call checks, if it is to that mark.
pub(super) fn limit(callee: &str, call: &Use) -> Option<Limit> {
    (callee.contains(LIMIT)
        && demangled(callee).starts_with(&format!("{RUNTIME}::__marks::{LIMIT}")))
    .then(|| call.number(1).map_or(Limit::Computed, Limit::Calls))
}

/// The bytes of stack on which `#[cps]` runs its first levels, from the calls of an unoptimised build.
pub fn cps_budget(modules: &Modules) -> u32 {
    let functions = modules.iter().flat_map(|it| &it.1.functions);
    let uses = functions
        .filter(|it| it.origin.as_deref().is_some_and(is_cps_runtime))
        .flat_map(|it| &it.uses);
    let marks =
        uses.filter(|it| matches!(&it.target, Target::Call(callee) if callee.contains(CPS_BUDGET)));
    marks
        .filter_map(|it| it.number(0))
        .max()
        .map_or(0, |it| it.try_into().unwrap_or(u32::MAX))
}

/// The name of the function whose step holds the code with this symbol.
pub(super) fn stepped_function(symbol: &str) -> Option<String> {
    let symbol: Type = symbol.contains(STEP).then(|| Type::of_symbol(symbol))?;
    let mut names = symbol.segments().iter().map(|each| &*each.name);
    names
        .find_map(|name| name.strip_prefix(STEP))
        .map(str::to_owned)
}

/// Whether an attribute wrote the function, so that it is no member of its own.
pub(super) fn is_scaffolding(name: &str) -> bool {
    is_nested(name)
        || [JUMP, PARK].contains(&name)
        || name.starts_with(STEP)
        || name.starts_with(DRIVER)
}

#[test]
fn the_marks_are_those_of_the_runtime() {
    let runtime: &str = include_str!("../../../tailwise/src/marks.rs");
    let marks = NAMES.iter().map(|names| names.1);
    for mark in marks.chain([
        VERSION,
        TAKES_EVERY_WAY_BACK,
        LEAVES_BEHIND,
        LIMIT,
        CPS_BUDGET,
    ]) {
        assert!(runtime.contains(&format!("pub fn {mark}")), "{mark}");
    }
    assert!(
        runtime.contains("{\n    16 << 10\n} else {\n    1 << 10\n}")
            && runtime.contains(&format!("JUMPS_IN_A_ROW: usize = {JUMPS_IN_A_ROW};"))
    );
    let register: &str = include_str!("../../../tailwise/src/stack/register.rs");
    let named = register
        .split("target_arch = \"")
        .skip(1)
        .filter_map(|it| it.split('"').next());
    assert_eq!(Vec::from_iter(named), EXACT_PROCESSORS);
    assert!(runtime.contains("MARGIN: usize = 640 << 10;"));
}
