//! The stacks that a target gives a program, and what it takes from them.

use std::collections::BTreeMap;

use tailwise_program::model::Unit;

/// The stack of a thread that std spawns.
const THREAD_STACK: u64 = 2 << 20;
/// What the linker gives a wasm module, and what MSVC's gives the main thread. iOS has as much.
const SMALL_MAIN_STACK: u64 = 1 << 20;
/// What Node's 984 KiB leave to a module whose caller is not deep itself.
pub(super) const ENGINE_STACK: u64 = 960 << 10;

/// With glibc, a thread's own data and the frames that start it take 4.6 KiB.
const START_OF_THREAD: u64 = 5 << 10;
/// The frames of the C library and of std above `main`.
const START_OF_MAIN: u64 = 1 << 10;

/// The values of `target_os` where only the program's linker script or configuration knows the size.
const WITHOUT_USUAL_SIZE: [&str; 7] = [
    "none",
    "espidf",
    "nuttx",
    "rtems",
    "solid_asp3",
    "uefi",
    "zkvm",
];

/// What a member's manifest says about its stacks.
#[derive(Clone, Debug, Default)]
pub struct PackageSettings {
    pub size: Option<u64>,
    /// The most items that a sort or a B-tree is given.
    pub longest_slice: Option<u64>,
    /// By the name of an interrupt's handler. Those with one priority cannot interrupt one another.
    pub priorities: BTreeMap<String, i64>,
}

/// Where the size of a stack comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SizedBy {
    #[default]
    Default,
    /// `--stack-size`, or the manifest.
    Setting,
    /// The target gives the main thread less than the default.
    Target,
    Linker,
    /// The builder of a thread, or of a pool of them.
    Builder,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Platform {
    pub is_wasm: bool,
    pub is_bare_metal: bool,
    pub is_windows: bool,
    /// On Cortex-M, the registers that the processor pushes for an interrupt, and their alignment.
    pub exception_frame: Option<u64>,
    has_small_main: bool,
    /// Whether a thread's static thread-locals are a part of its stack.
    pub(super) takes_thread_locals: bool,
}

impl Platform {
    /// `triple` is LLVM's name of the target that `member` is compiled for.
    pub fn of(member: &Unit, triple: &str) -> Self {
        let is = |key: &str, value: &str| member.has_cfg(&format!("target_{key} = \"{value}\""));
        let is_wasm: bool = is("family", "wasm");
        let processor: &str = triple.split('-').next().unwrap_or_default();
        let is_cortex_m: bool = matches!(processor, "thumbv6m" | "thumbv7m" | "thumbv7em")
            || processor.starts_with("thumbv8m");
        // Eight registers, and 18 more words with a floating-point unit. One more aligns them.
        let words: u64 = if triple.ends_with("hf") { 27 } else { 9 };
        Self {
            is_wasm,
            is_bare_metal: !is_wasm && WITHOUT_USUAL_SIZE.iter().any(|it| is("os", it)),
            is_windows: is("os", "windows"),
            exception_frame: is_cortex_m.then_some(4 * words),
            has_small_main: is("env", "msvc") || is("vendor", "apple") && !is("os", "macos"),
            takes_thread_locals: is("os", "linux") && is("env", "gnu"),
        }
    }

    /// The size of a stack of which nothing else is known.
    pub(super) fn usual_size(&self) -> Option<u64> {
        (!self.is_bare_metal).then_some(if self.is_wasm {
            SMALL_MAIN_STACK
        } else {
            THREAD_STACK
        })
    }

    /// That of the main thread of `program`, or of a wasm module, if it is not the usual one.
    pub(super) fn own_size(&self, program: &Unit) -> Option<(u64, SizedBy)> {
        let linked: Option<u64> = linked_size(&program.link_arguments, self.is_wasm);
        (linked.map(|it| (it, SizedBy::Linker))).or(self
            .has_small_main
            .then_some((SMALL_MAIN_STACK, SizedBy::Target)))
    }

    /// What the system has on a stack before its first function runs.
    pub(super) fn system_share(&self, is_main: bool) -> u64 {
        match is_main {
            _ if self.is_bare_metal || self.is_wasm => 0,
            true => START_OF_MAIN,
            false => START_OF_THREAD,
        }
    }
}

/// The size in the last of `/STACK:N`, `--stack,N`, `-stack_size,N` and, for wasm, `-zstack-size=N`.
fn linked_size(arguments: &[String], is_wasm: bool) -> Option<u64> {
    let text: String = arguments.join(" ").to_lowercase();
    let words: Vec<&str> = text.split([' ', ',', '=', ':']).collect();
    let names: &[&str] = match is_wasm {
        true => &["-zstack-size", "stack-size", "-sstack_size"],
        false => &["/stack", "-stack", "--stack", "-stack_size"],
    };
    let size: &str = words.windows(2).rfind(|it| names.contains(&it[0]))?[1];
    match size.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => size.parse().ok(),
    }
}

#[test]
fn each_linker_spells_the_size_in_its_own_way() {
    let size = |text: &str, is_wasm| {
        linked_size(&Vec::from_iter(text.split(' ').map(String::from)), is_wasm)
    };
    for flag in [
        "/STACK:4096",
        "/stack:1 /STACK:0x1000,8",
        "-Wl,--stack,4096",
        "-Wl,-stack_size,0x1000",
    ] {
        assert_eq!(size(flag, false), Some(4096), "{flag}");
    }
    assert_eq!(size("-z stack-size=4096", true), Some(4096));
    assert_eq!(size("-Wl,-zstack-size=4096", false), None);
}
