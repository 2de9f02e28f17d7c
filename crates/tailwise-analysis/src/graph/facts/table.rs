//! What is known of particular libraries, where their compiled code does not show it.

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
    /// It pairs a value with its `fmt` for a format string, and returns.
    MakesArgument,
    /// It is precompiled, and calls what it is given only before it returns.
    OnlyBorrows,
    /// It is C, and calls what it is given only after it has returned.
    CallsLater,
    /// It calls through the hand-made vtable of a waker.
    CallsWaker,
    /// It puts its argument in the box of an `io::Error`.
    MakesIoError,
    /// It drops that box.
    DropsIoError,
    /// This `drop` only drops the type's contents, and frees memory.
    FreesMemory,
    /// A derive of the named trait writes an impl of this one, which is a part of it.
    PartOf(&'static str),
    /// It gives the object that it makes to a new thread.
    StartsThread,
    /// It runs `main`, and then what reports its result.
    StartsProgram,
}

#[derive(Debug)]
pub(super) struct Fact {
    /// With spaces between them. Each is a function without its generics and its trait, and `*` is any
    /// text. `Trait::stand_in` means the methods of a type that takes the place of a caller's own.
    pub paths: &'static str,
    /// Those of the crate for which it holds. std has none.
    pub versions: &'static str,
    pub effect: Effect,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for the reader"))]
    pub reason: &'static str,
    /// The test that needs it.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test checks it"))]
    pub fixture: &'static str,
}

const fn fact(
    paths: &'static str,
    versions: &'static str,
    effect: Effect,
    reason: &'static str,
    fixture: &'static str,
) -> Fact {
    Fact {
        paths,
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
const DEPENDENCIES: &str = "the_cycles_that_a_program_reaches_in_a_dependency";
const KINDS: &str = "each_kind_of_cycle_is_found_and_nothing_else";
const RAYON: &str = "the_scheduler_of_rayon_is_no_finding_by_itself";

#[rustfmt::skip]
pub(super) const FACTS: &[Fact] = {
    use Effect::*;
    &[
        fact("core::slice::sort::*", "", Shallow, "each level halves the slice", DEPENDENCIES),
        fact("alloc::collections::btree::*", "", Shallow, "a B-tree's height is logarithmic", DEPENDENCIES),
        fact("core::str::iter::SplitInternal::next_back", "", Shallow, "it sets a flag, and calls itself only while that is unset", DEPENDENCIES),
        fact("core::fmt::rt::Argument::new*", "", MakesArgument, "the call comes later, from `fmt::write`", SIZES),
        fact("core::fmt::write", "", WritesArguments, "it is precompiled, and calls through pointers", SIZES),
        fact("core::fmt::builders::DebugStruct::field", "", FormatsObjects(&[4]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugMap::entry", "", FormatsObjects(&[2, 4]), BUILDER, OBJECTS),
        fact("core::fmt::builders::DebugTuple::field core::fmt::builders::DebugList::entry \
            core::fmt::builders::DebugSet::entry core::fmt::builders::DebugMap::key \
            core::fmt::builders::DebugMap::value", "", FormatsObjects(&[2]), BUILDER, OBJECTS),
        fact("core::fmt::Formatter::debug_struct_field* core::fmt::Formatter::debug_tuple_field*", "",
            FormatsField, BUILDER, SIZES),
        fact("__rustc::rust_begin_unwind", "", Panics, "it is the `#[panic_handler]`, std's or the program's", HOOK),
        fact("std::panicking::panic_with_hook", "", CallsPanicHook, "the hook is an object in a static", HOOK),
        fact("std::panicking::set_hook", "", SetsPanicHook, "it fills that static", HOOK),
        fact("std::panicking::catch_unwind::do_*", "", CalledWhereNamed, "an intrinsic takes these by their addresses", KINDS),
        fact("std::rt::lang_start::*", "", StartsProgram,
            "the C `main` that calls it has no source", "what_std_does_with_the_result_of_main_is_followed"),
        fact("std::sync::lazy_lock::LazyLock::deref std::sync::lazy_lock::LazyLock::force", "", ForcesLazy,
            "by their types, all statics of one type would make one another", "the_frames_that_make_a_lazy_static_count"),
        fact("std::sys::sync::once::*::Once::*", "", OnlyBorrows, "its closure runs at once or never", POINTERS),
        fact("core::*", "", OnlyBorrows, "it has no heap and no statics to keep anything in", POINTERS),
        fact("std::thread::local::LocalKey::*", "", ReadsThreadLocal,
            "a key is a pointer to the function that initialises it", "the_initialiser_of_a_thread_local_is_followed"),
        fact("std::sys::thread_local::native::*::destroy", "", OnlyCalledBySystem,
            "it has the machine signature of a waker's functions, and only a thread's end calls it", TOKIO),
        fact("std::thread::lifecycle::spawn_unchecked", "", StartsThread,
            "precompiled code starts the thread", "a_cycle_is_protected_if_every_way_to_it_passes_grow"),
        fact("core::task::wake::*", "", CallsWaker, "std has no MIR here to show the pointer's type", TOKIO),
        fact("std::io::error::Error::new std::io::error::Error::other", "", MakesIoError,
            "by their types, nearly all errors could hold themselves by way of an `io::Error`", POINTERS),
        fact("std::io::error::Custom::drop", "", DropsIoError, "as for its makers", POINTERS),
        fact("pthread_create pthread_key_create pthread_atfork thrd_create CreateThread _beginthreadex \
            atexit __cxa_atexit __cxa_thread_atexit_impl signal", "", CallsLater,
            "it registers a callback, or starts a thread", "c_calls_back_at_once_unless_it_is_known_to_wait"),
        fact("alloc::boxed::Box::drop alloc::vec::Vec::drop alloc::raw_vec::RawVec::drop alloc::*::VecDeque::drop* \
            alloc::*::LinkedList::drop* alloc::*::BTreeMap::drop alloc::*::IntoIter::drop* core::array::*::IntoIter::drop \
            alloc::*::PanicGuard::drop alloc::*::Dropper::drop alloc::*::CString::drop alloc::rc::Rc::drop alloc::sync::Arc::drop alloc::*::Weak::drop \
            hashbrown::raw::RawTable::drop hashbrown::scopeguard::ScopeGuard::drop \
            std::sys::*::Mutex::drop std::sys::*::RwLock::drop std::sys::*::OnceBox::drop", "", FreesMemory,
            "they are collections, their guards, and locks that own an allocation on some systems",
            "a_drop_that_could_be_noticed_is_a_choice_to_make_by_hand"),
        fact("hashbrown::*", "*", CallsOwnPointers,
            "its only pointer drops the items of the table whose method takes it", POINTERS),
        fact("once_cell::sync::Lazy::deref once_cell::sync::Lazy::force", "1", ForcesLazy,
            "as for `LazyLock`", "lazy_statics_of_once_cell_are_told_apart"),
        fact("serde_core::de::Visitor serde::de::Visitor", "1", PartOf("Deserialize"),
            "the visitor has all the recursive calls", "the_output_of_other_macros_is_followed"),
        fact("serde_core::ser::Serialize::stand_in serde::ser::Serialize::stand_in", "1", NeverReentered,
            "a serialiser goes as deep as its caller's value, which the caller's own check sees",
            "a_format_recurses_on_its_input_but_not_on_its_callers_values"),
        fact("serde_json::read::parse_escape serde_json::read::parse_unicode_escape", "1", Shallow,
            "the second calls the first only where it has seen that no `u` follows", "a_program_on_serde_json_is_green"),
        fact("stacker::maybe_grow", "0.1", GrowsIfLow, "it switches stacks in assembly", "stacker_protects_too"),
        fact("stacker::grow", "0.1", Grows, "it switches stacks in assembly", "stacker_protects_too"),
        fact("tokio::runtime::scheduler::multi_thread::worker::run", "1", NeverReentered,
            "a worker runs as a task, but it panics on a thread that is already in a runtime", TOKIO),
        fact("tokio::util::wake::* tokio::runtime::scheduler::current_thread::drop_waker \
            tokio::runtime::scheduler::current_thread::wake_by_*", "1", NeverReentered,
            "by the types a runtime's waker could own a runtime that owns such a waker, but each runtime has only one", TOKIO),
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
