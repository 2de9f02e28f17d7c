//! What is known of particular libraries, where their compiled code does not show it.

use std::cmp::Reverse;

use tailwise_program::model::types::Type;
use tailwise_program::model::{STAND_INS, Unit, Version, VersionReq};

use super::foreign::path_of;

/// What a library's function does, as far as the call graph goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A cycle of such functions alone is never deep.
    Shallow,
    /// It never runs below itself.
    NeverReentered,
    /// No call through a pointer leads to it.
    OnlyCalledBySystem,
    /// It calls through hand-made vtables of tasks, each of which is an entry point.
    RunsTasks,
    /// It calls each function whose address it takes, and no other pointer.
    CallsOwnPointers,
    /// It is called right where its address is taken.
    CalledWhereNamed,
    /// It moves to a new stack if less than its first argument is left.
    GrowsIfLow,
    /// It moves to a new stack of the size of its first argument.
    Grows,
    /// Given a static, it calls the one function in that.
    ForcesLazy,
    /// Given a constant, it calls the one function in that, besides the calls that it shows.
    ReadsThreadLocal,
    /// It formats the `dyn Debug`s whose vtables are these machine parameters.
    FormatsObjects(&'static [usize]),
    /// It formats an object that is made right at the call.
    FormatsField,
    /// It calls the `fmt` of each argument of a format string.
    WritesArguments,
    /// A panic starts with it, and a second one below it aborts.
    Panics,
    /// The same, and it calls the hook.
    CallsPanicHook,
    SetsPanicHook,
    /// It gives the object that it makes to a new thread.
    StartsThread,
    /// It runs `main`, and then what reports its result.
    StartsProgram,
}

#[derive(Debug)]
struct Fact {
    /// A function without its generics and its trait, or with `::*` all that a crate or a module has.
    /// `Trait::stand_in` means the methods of a type that takes the place of a caller's own.
    path: &'static str,
    /// Those of the crate for which it holds. std has none.
    versions: &'static str,
    effect: Effect,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for the reader"))]
    reason: &'static str,
    /// The test that needs it.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test checks it"))]
    fixture: &'static str,
}

const fn fact(
    path: &'static str,
    versions: &'static str,
    effect: Effect,
    reason: &'static str,
    fixture: &'static str,
) -> Fact {
    Fact {
        path,
        versions,
        effect,
        reason,
        fixture,
    }
}

const BUILDER: &str = "it is precompiled, and calls through a vtable";
const OBJECTS: &str = "an_object_that_goes_to_a_debug_builder_is_followed";
const SIZES: &str = "predicted_sizes_are_the_real_ones";
const HOOK: &str = "a_panic_hook_runs_on_top_of_the_code_that_panics";
const POINTERS: &str =
    "a_call_on_an_object_or_a_pointer_leads_to_all_that_can_be_there_and_no_more";
const TOKIO: &str = "a_task_of_tokio_is_an_entry_point";
const FORMATS: &str = "a_format_recurses_on_its_input_but_not_on_its_callers_values";
const RAYON: &str = "the_scheduler_of_rayon_is_no_finding_by_itself";

/// The first row that fits a function counts.
#[rustfmt::skip]
const FACTS: &[Fact] = {
    use Effect::*;
    &[
        fact("core::slice::sort::*", "", Shallow, "each level halves the slice",
            "the_cycles_that_a_program_reaches_in_a_dependency"),
        fact("alloc::collections::btree::*", "", Shallow, "a B-tree's height is logarithmic",
            "the_cycles_that_a_program_reaches_in_a_dependency"),
        fact("core::fmt::builders::DebugStruct::field", "", FormatsObjects(&[4]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugTuple::field", "", FormatsObjects(&[2]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugList::entry", "", FormatsObjects(&[2]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugSet::entry", "", FormatsObjects(&[2]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugMap::entry", "", FormatsObjects(&[2, 4]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugMap::key", "", FormatsObjects(&[2]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugMap::value", "", FormatsObjects(&[2]), BUILDER, OBJECTS),
        fact("core::fmt::Formatter::debug_struct_field*", "", FormatsField, BUILDER, SIZES),
        fact("core::fmt::Formatter::debug_tuple_field*", "", FormatsField, BUILDER, SIZES),
        fact("core::fmt::write", "", WritesArguments, "it is precompiled, and calls through pointers", SIZES),
        fact("__rustc::rust_begin_unwind", "", Panics, "it is the `#[panic_handler]`, std's or the program's", HOOK),
        fact("std::panicking::panic_with_hook", "", CallsPanicHook, "the hook is an object in a static", HOOK),
        fact("std::panicking::set_hook", "", SetsPanicHook, "it fills that static", HOOK),
        fact("std::panicking::catch_unwind::do_*", "", CalledWhereNamed,
            "an intrinsic takes these by their addresses", "each_kind_of_cycle_is_found_and_nothing_else"),
        fact("std::rt::lang_start::*", "", StartsProgram,
            "the C `main` that calls it has no source", "what_std_does_with_the_result_of_main_is_followed"),
        fact("std::sync::lazy_lock::LazyLock::deref", "", ForcesLazy,
            "by their types, all statics of one type would make one another", POINTERS),
        fact("std::sync::lazy_lock::LazyLock::force", "", ForcesLazy,
            "as for `deref`", "the_frames_that_make_a_lazy_static_count"),
        fact("std::thread::local::LocalKey::*", "", ReadsThreadLocal,
            "a key is a pointer to the function that initialises it", "the_initialiser_of_a_thread_local_is_followed"),
        fact("std::sys::thread_local::native::eager::destroy", "", OnlyCalledBySystem,
            "it has the machine signature of a waker's functions, and only a thread's end calls it", TOKIO),
        fact("std::sys::thread_local::native::lazy::destroy", "", OnlyCalledBySystem,
            "as for the eager one", TOKIO),
        fact("std::thread::lifecycle::spawn_unchecked", "", StartsThread,
            "precompiled code starts the thread", "a_cycle_is_protected_if_every_way_to_it_passes_grow"),
        fact("hashbrown::*", "*", CallsOwnPointers,
            "its only pointer drops the items of the table whose method takes it", POINTERS),
        fact("once_cell::sync::Lazy::deref", "1", ForcesLazy, "as for `LazyLock`", "lazy_statics_of_once_cell_are_told_apart"),
        fact("once_cell::sync::Lazy::force", "1", ForcesLazy, "as for `LazyLock`", "lazy_statics_of_once_cell_are_told_apart"),
        fact("serde_core::ser::Serialize::stand_in", "1", NeverReentered,
            "a serialiser goes as deep as its caller's value, which the caller's own check sees", FORMATS),
        fact("serde::ser::Serialize::stand_in", "1", NeverReentered, "earlier versions have the trait here", FORMATS),
        fact("stacker::maybe_grow", "0.1", GrowsIfLow, "it switches stacks in assembly", "stacker_protects_too"),
        fact("stacker::grow", "0.1", Grows, "it switches stacks in assembly", "stacker_protects_too"),
        fact("tokio::runtime::scheduler::multi_thread::worker::run", "1", NeverReentered,
            "a worker runs as a task, but it panics on a thread that is already in a runtime", TOKIO),
        fact("tokio::util::wake::*", "1", NeverReentered,
            "by the types a runtime's waker could own a runtime that owns such a waker, and so on, but each runtime has only one", TOKIO),
        fact("tokio::runtime::scheduler::current_thread::drop_waker", "1", NeverReentered,
            "later versions have that waker here", TOKIO),
        fact("tokio::runtime::scheduler::current_thread::wake_by_*", "1", NeverReentered,
            "later versions have that waker here", TOKIO),
        fact("tokio::*", "1", RunsTasks, "it never polls or drops one task inside another", TOKIO),
        fact("async_task::*", "4", RunsTasks, "as for tokio", "a_task_of_async_task_is_an_entry_point"),
        fact("rayon_core::*", "1", Shallow,
            "a job that is its code alone has a thread waiting for it, so there are no more than threads", RAYON),
        fact("crossbeam_epoch::*", "0.9", Shallow,
            "it pins a thread once more while it ends that thread's last pin", RAYON),
        fact("tailwise::*", "*", Shallow,
            "the drop of a `Tail` unlinks its chain in a loop", "tail_calls_take_no_stack"),
    ]
};

/// The rows that hold for a program.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    of_crates: Vec<&'static Fact>,
    /// Each with the words of its path, the longest first.
    of_functions: Vec<(&'static Fact, Vec<&'static str>)>,
}

impl Facts {
    /// A row is left out if the program has another version of its crate.
    pub fn of(units: &[Unit]) -> Self {
        let holds = |fact: &&Fact| {
            let is_covered = |unit: &Unit| {
                let parsed = VersionReq::parse(fact.versions)
                    .ok()
                    .zip(Version::parse(&unit.version).ok());
                parsed.is_some_and(|(versions, version)| versions.matches(&version))
            };
            let mut own = units.iter().filter(|it| it.crate_name == fact.crate_name());
            fact.versions.is_empty() || own.all(is_covered)
        };
        let mut facts: Self = Self::default();
        for fact in FACTS.iter().filter(holds) {
            let mut words: Vec<&str> = fact.path.trim_end_matches(['*', ':']).split("::").collect();
            words.sort_by_key(|word| Reverse(word.len()));
            match words.len() {
                1 => facts.of_crates.push(fact),
                _ => facts.of_functions.push((fact, words)),
            }
        }
        facts
    }

    /// What holds for all of a crate.
    pub fn of_crate(&self, name: &str) -> Option<Effect> {
        Some(
            self.of_crates
                .iter()
                .find(|it| it.crate_name() == name)?
                .effect,
        )
    }

    /// What holds for the function with this symbol, in particular.
    pub fn of_symbol(&self, symbol: &str) -> Option<Effect> {
        // Demangling is slow, and a mangled name has each of its words as it is.
        (self.of_functions.iter())
            .find(|(_, words)| words.iter().all(|word| symbol.contains(word)))?;
        self.of_path(&Type::of_symbol(symbol))
    }

    /// The same for a function's path.
    fn of_path(&self, function: &Type) -> Option<Effect> {
        let path: String = match function.as_trait_item() {
            Some((owner, of_trait)) if path_of(owner).first() == Some(&STAND_INS) => {
                [path_of(of_trait), vec!["stand_in"]].concat().join("::")
            }
            _ => path_of(function).join("::"),
        };
        let fits = |fact: &&Fact| match fact.path.strip_suffix('*') {
            Some(start) => path.starts_with(start),
            None => path == fact.path,
        };
        Some(self.of_functions.iter().map(|it| it.0).find(fits)?.effect)
    }
}

impl Fact {
    fn crate_name(&self) -> &str {
        self.path.split("::").next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_has_a_reason_and_a_fixture() {
        let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/../cargo-tailwise/tests");
        let files = ["commands", "real_crates"]
            .map(|it| std::fs::read_dir(format!("{tests}/{it}")).unwrap());
        let text: String = (files.into_iter().flatten())
            .filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok())
            .collect();
        for fact in FACTS {
            assert!(
                !fact.reason.is_empty() && text.contains(&format!("fn {}", fact.fixture)),
                "{}",
                fact.path
            );
        }
    }

    #[test]
    fn a_row_holds_for_its_path_and_its_versions_alone() {
        let with_tokio = |version: &str| {
            let mut unit = Unit::default();
            (unit.crate_name, unit.version) = ("tokio".into(), version.into());
            Facts::of(&[unit])
        };
        assert_eq!(
            with_tokio("1.47.1").of_crate("tokio"),
            Some(Effect::RunsTasks)
        );
        assert_eq!(with_tokio("2.0.0").of_crate("tokio"), None);
        let facts = Facts::of(&[]);
        assert_eq!(facts.of_symbol("stacker::grow::<u8>"), Some(Effect::Grows));
        assert_eq!(facts.of_symbol("app::grow::<stacker::grow>"), None);
    }
}
