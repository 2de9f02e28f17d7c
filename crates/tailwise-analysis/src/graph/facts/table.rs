//! What is known of particular libraries, where their compiled code does not show it.

/// What a library's function does, as far as the call graph goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A cycle of such functions alone is never deep.
    Shallow(Depth),
    /// It is C or assembly, and takes no more than so many bytes, with all that it calls.
    Takes(u32),
    /// It sets the size of the stack for the thread that its builder starts.
    SetsStackSize,
    /// The same, for all threads that its crate starts.
    SetsPoolStackSize,
    /// It makes such a pool from a builder.
    BuildsPool,
    /// It is where a task is entered.
    IsTask,
    /// It enters one.
    PollsTask,
    /// Without it, only the threads of its crate's pool poll tasks.
    PollsOnAnyThread,
    /// It runs only where `RUST_BACKTRACE` asks for that, and is not followed.
    PrintsBacktrace,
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
    /// A panic starts with it, and a second one below it aborts. So do all precompiled functions that never return.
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

/// How many calls of a function can be active at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Depth {
    Calls(u8),
    /// So many `calls` for every so many `bits` of a length.
    Logarithm {
        calls: u8,
        bits: u8,
    },
    Unknown,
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
const SORTS: &str = "the_levels_of_a_sort_count";
const THREADS: &str = "each_thread_has_the_size_that_its_builder_gives_it";
const POOLS: &str = "the_pools_of_tokio_and_rayon_have_the_size_that_they_are_given";
const PAINTED: &str = "native_programs_stay_within_their_bounds";
const FIRMWARE: &str = "firmware_stays_within_its_bounds";
const RAYON: &str = "the_scheduler_of_rayon_is_no_finding_by_itself";

#[rustfmt::skip]
pub(super) const FACTS: &[Fact] = {
    use Effect::*;
    &[
        fact("core::slice::sort::stable::drift::sort", "", Shallow(Depth::Calls(2)), "it is quicksort's fallback, and then sorts only short runs", SORTS),
        fact("core::slice::sort::shared::pivot::*", "", Shallow(Depth::Logarithm { calls: 1, bits: 3 }), "each level takes an eighth of the slice", SORTS),
        fact("core::slice::sort::*", "", Shallow(Depth::Logarithm { calls: 2, bits: 1 }), "quicksort gives up at twice the logarithm of the length", SORTS),
        fact("alloc::collections::btree::*", "", Shallow(Depth::Logarithm { calls: 1, bits: 2 }), "a node of a B-tree has at least six children", DEPENDENCIES),
        fact("core::str::iter::SplitInternal::next_back", "", Shallow(Depth::Calls(2)), "it sets a flag, and calls itself only while that is unset", DEPENDENCIES),
        fact("std::thread::spawnhook::*::drop*", "", Shallow(Depth::Calls(2)), "the list of hooks is unlinked in a loop", PAINTED),
        fact("std::sys::*::Timespec::sub_timespec", "", Shallow(Depth::Calls(2)), "it calls itself once, with its operands swapped", PAINTED),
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
        fact("core::panicking::panic_fmt core::panicking::panic_nounwind_fmt", "", Panics, "link-time optimisation can inline the handler into them", FIRMWARE),
        fact("std::sys::backtrace::BacktraceLock::print*", "", PrintsBacktrace, "it is as deep as the debug info of the program and of its libraries", PAINTED),
        fact("std::thread::*Builder::stack_size", "", SetsStackSize, "it is precompiled", THREADS),
        fact("_Unwind_*", "", Takes(8 << 10), "libgcc keeps two copies of the registers, and binds its own calls lazily", PAINTED),
        fact("malloc calloc realloc free posix_memalign aligned_alloc abort exit _exit getenv getcwd sysconf getauxval dlsym \
            __errno_location __tls_get_addr __xpg_strerror_r strerror_r gnu_get_libc_version syscall gettid getpid getrandom prctl \
            read readv write writev pread* pwrite* open* close lseek* fstat* stat stat64 statx lstat* fcntl ioctl poll pause pipe* dup* \
            mmap* munmap mprotect madvise sigaction sigaltstack clock_gettime *nanosleep sched_yield sched_getaffinity isatty \
            epoll_* eventfd socket* bind listen accept* connect shutdown send* recv* *etsockopt getsockname getpeername \
            pthread_self pthread_join pthread_detach pthread_attr_* pthread_getattr_np pthread_setname_np pthread_*specific \
            pthread_key_delete pthread_mutex* pthread_cond* pthread_sigmask memchr memrchr strnlen", "", Takes(4 << 10),
            "they are system calls, or parts of the C library with no buffer larger than a line", PAINTED),
        fact("memcpy memmove memset memcmp bcmp strlen", "", Takes(160), "they are loops, in compiler_builtins too", FIRMWARE),
        fact("__bkpt __control_r __cpsid __cpsie __delay __dmb __dsb __isb __msp_r __nop __pc_r __lr_r __primask_r __psp_r __sev __udf \
            __wfe __wfi __basepri_* __faultmask_r __fpscr_* __sh_syscall __c_m_sh_syscall", "", Takes(8),
            "they are cortex-m's wrappers of one instruction", FIRMWARE),
        fact("std::panicking::panic_with_hook", "", CallsPanicHook, "the hook is an object in a static", HOOK),
        fact("std::panicking::set_hook", "", SetsPanicHook, "it fills that static", HOOK),
        fact("std::panicking::catch_unwind::do_*", "", CalledWhereNamed, "an intrinsic takes these by their addresses", KINDS),
        fact("__rust_try", "", Takes(16), "the compiler writes it for that intrinsic, with no source", PAINTED),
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
        fact("serde_json::read::parse_escape serde_json::read::parse_unicode_escape", "1", Shallow(Depth::Calls(2)),
            "the second calls the first only where it has seen that no `u` follows", "a_program_on_serde_json_is_green"),
        fact("stacker::maybe_grow", "0.1", GrowsIfLow, "it switches stacks in assembly", "stacker_protects_too"),
        fact("stacker::grow", "0.1", Grows, "it switches stacks in assembly", "stacker_protects_too"),
        fact("tokio::runtime::scheduler::multi_thread::worker::run", "1", NeverReentered,
            "a worker runs as a task, but it panics on a thread that is already in a runtime", TOKIO),
        fact("tokio::util::wake::* tokio::runtime::scheduler::current_thread::drop_waker \
            tokio::runtime::scheduler::current_thread::wake_by_*", "1", NeverReentered,
            "by the types a runtime's waker could own a runtime that owns such a waker, but each runtime has only one", TOKIO),
        fact("tokio::runtime::builder::Builder::thread_stack_size rayon_core::ThreadPoolBuilder::stack_size", "1", SetsPoolStackSize,
            "the size reaches std's builder through memory", POOLS),
        fact("tokio::runtime::builder::Builder::build rayon_core::ThreadPoolBuilder::build rayon_core::ThreadPoolBuilder::build_global", "1", BuildsPool,
            "a pool that is given no size has std's", POOLS),
        fact("tokio::runtime::task::raw::poll async_task::raw::RawTask::run embassy_executor::raw::TaskStorage::poll", "*", IsTask,
            "it is in the hand-made vtable of a task", POOLS),
        fact("tokio::runtime::task::raw::RawTask::poll async_task::runnable::Runnable::run", "*", PollsTask, "it calls through that vtable", POOLS),
        fact("tokio::runtime::builder::Builder::new_current_thread tokio::task::local::LocalSet::new", "1", PollsOnAnyThread,
            "`block_on` has the code of both schedulers, whichever is built", POOLS),
        fact("tokio::*", "1", RunsTasks, "it never polls or drops one task inside another", TOKIO),
        fact("async_task::*", "4", RunsTasks, "as for tokio", "a_task_of_async_task_is_an_entry_point"),
        fact("rayon_core::*", "1", Shallow(Depth::Unknown),
            "a job that is its code alone has a thread waiting for it, so there are no more than threads", RAYON),
        fact("crossbeam_epoch::*", "0.9", Shallow(Depth::Unknown),
            "it pins a thread once more while it ends that thread's last pin", RAYON),
        fact("tailwise::*", "*", Shallow(Depth::Unknown),
            "the drop of a `Tail` unlinks its chain in a loop", "tail_calls_take_no_stack"),
    ]
};
