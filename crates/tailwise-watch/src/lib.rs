//! Hands a stack overflow over to `cargo tailwise`, from inside the program that has it.
//!
//! With the feature `preload` this is a shared library for `LD_PRELOAD`. It does nothing until a fault
//! beside the stack pointer is about to end the process. Then:
//!
//! ```text
//! the program ── fork ──> the copy: keeps the memory, waits ──> goes on dying
//!      └──────── exec ──> the command: reads the copy, reports ──> ends as the copy did
//! ```
//!
//! So other threads stop at once, as in an abort, and the parent sees one process end in the usual way.
#![cfg_attr(not(feature = "preload"), forbid(unsafe_code))]

#[cfg(all(feature = "preload", target_os = "linux"))]
mod preload;

use std::fmt::{self, Display, Formatter};

/// The variable with the path of the command. The library takes it out of the environment again.
pub const COMMAND_VARIABLE: &str = "CARGO_TAILWISE_WATCHER";
/// The command's first argument. A [`Fault`] is the second, and the end of stdin releases the copy.
pub const SUBCOMMAND: &str = "__overflow";

/// rustdoc merges its tests into one program, which runs the one in this variable, itself, for each.
pub const DOC_TESTS_VARIABLE: &str = "RUSTDOC_DOCTEST_BIN_PATH";

/// As many as aarch64 has, with its stack pointer.
pub const REGISTERS: usize = 32;

/// What only the program knows of its overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fault {
    /// The process id of the copy.
    pub copy: u64,
    /// The address of the instruction.
    pub address: u64,
    /// By their numbers in DWARF.
    pub registers: [u64; REGISTERS],
    /// The thread that has overflowed.
    pub thread: Thread,
    /// It or its ancestor, whichever the main thread has started, if that still runs. A test is such a thread.
    pub ancestor: Thread,
    /// The main thread, whose name is the program's.
    pub main: Thread,
}

/// All zeros if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    /// Its id in the kernel.
    pub id: u64,
    /// An address just above its first frame.
    pub stack_top: u64,
    /// The bytes that it has asked for. The main thread has none, since its stack is as large as a limit allows.
    pub stack_size: u64,
    /// The first 15 bytes of its name, in two little-endian words.
    pub name: [u64; 2],
}

impl Fault {
    /// Reads what [`Display`] writes.
    pub fn parse(text: &str) -> Option<Self> {
        let mut fault: Self = Self::default();
        let mut words = text.split_terminator(',');
        for field in fault.fields() {
            *field = u64::from_str_radix(words.next()?, 16).ok()?;
        }
        words.next().is_none().then_some(fault)
    }

    fn fields(&mut self) -> impl Iterator<Item = &mut u64> {
        let threads = [&mut self.thread, &mut self.ancestor, &mut self.main]
            .into_iter()
            .flat_map(|it| {
                [&mut it.id, &mut it.stack_top, &mut it.stack_size]
                    .into_iter()
                    .chain(&mut it.name)
            });
        [&mut self.copy, &mut self.address]
            .into_iter()
            .chain(&mut self.registers)
            .chain(threads)
    }
}

impl Display for Fault {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        { *self }.fields().try_for_each(|it| write!(out, "{it:x},"))
    }
}

#[test]
fn a_fault_is_read_as_it_was_written() {
    let mut fault = Fault::default();
    (0..)
        .zip(fault.fields())
        .for_each(|(index, it)| *it = u64::MAX - index);
    assert_eq!(Fault::parse(&fault.to_string()), Some(fault));
    assert_eq!(Fault::parse("1,2,"), None);
}
