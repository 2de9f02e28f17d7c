//! An overflow that has happened, for `run`, `test` and `fuzz`.
//!
//! `owners` tells which of its functions are the user's, `table` lays them out, and `remedy` names the edit.

mod owners;
mod remedy;
mod table;

use anyhow::Result;
use clap_cargo::style::{ERROR, HEADER};
use serde::{Deserialize, Serialize};
use tailwise_analysis::overflow::Overflow;
use tailwise_program::crash::{self, Memory};
use tailwise_program::model::backtrace::{Backtrace, Call};
use tailwise_program::terminal::BOLD;
use tailwise_program::units::size;
use tailwise_watch::{Fault, Thread};

pub use owners::Owners;

const NO_LINES: &str = "this build has no line tables, so a line is that of the function, and inlined calls are missing; \
    `--config profile.release.debug=1` adds them";

#[derive(Debug, Serialize, Deserialize)]
pub struct Crash {
    pub overflow: Overflow,
    /// `None` if the thread has no name.
    thread: Option<String>,
    test: Option<String>,
    stack_size: Option<u64>,
    /// Whether the stack is one that the thread has switched to.
    is_switched: bool,
    is_complete: bool,
}

impl Crash {
    /// For the process that has taken the program's place.
    pub fn of(fault: &Fault) -> Result<Self> {
        let mut memory: Memory = Memory::of_process(fault.copy)?;
        let backtrace: Backtrace = crash::backtrace(
            &mut memory,
            fault.address,
            fault.registers,
            fault.thread.stack_top,
        )?;
        let mut name = |thread: &Thread| -> String {
            let bytes: [[u8; 8]; 2] = thread.name.map(u64::to_le_bytes);
            let start: Option<&[u8]> = bytes.as_flattened().split(|&it| it == 0).next();
            memory.thread_name(start.unwrap_or_default(), thread.stack_top)
        };
        let is_main: bool = fault.thread.id == u64::from(std::process::id());
        // A thread with no name keeps that of the one that has started it.
        let has_name = |thread: &Thread| thread.id != 0 && thread.name != fault.main.name;
        let is_named: bool = has_name(&fault.thread)
            && (fault.thread.id == fault.ancestor.id || fault.thread.name != fault.ancestor.name);
        let is_test: bool = has_name(&fault.ancestor) && crash::is_test(fault.copy);
        let own_size: Option<u64> = if is_main {
            main_stack_size()
        } else {
            Some(fault.thread.stack_size)
        };
        Ok(Self {
            overflow: Overflow::of(&backtrace),
            thread: if is_main {
                Some("main".to_owned())
            } else {
                is_named.then(|| name(&fault.thread))
            },
            test: is_test.then(|| name(&fault.ancestor)),
            stack_size: backtrace.switched_size.or(own_size).filter(|&it| it > 0),
            is_switched: backtrace.switched_size.is_some(),
            is_complete: backtrace.is_complete,
        })
    }

    /// All that a report can name.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let rows = self.overflow.rows().iter().chain(&self.overflow.largest);
        rows.map(|it| &it.call).chain(&self.overflow.callers)
    }

    /// One screen.
    pub fn report(&self, owners: &Owners) -> String {
        let mut text: String = format!("{ERROR}error{ERROR:#}{BOLD}: {}{BOLD:#}\n", self.title());
        text += &self.frames(owners);
        if !self.is_complete {
            text += &format!(
                "{BOLD}note{BOLD:#}: the outer frames are missing, since a function has no unwind table\n"
            );
        }
        let mut own = self.calls().filter(|it| owners.owns(it)).peekable();
        if own.peek().is_some() && own.all(|it| it.place.is_none()) {
            text += &format!("{BOLD}note{BOLD:#}: {NO_LINES}\n");
        }
        text + &format!("{HEADER}help{HEADER:#}: {}\n", remedy::of(self, owners))
    }

    /// The cycle or the largest frames, and the call that has led there.
    pub fn frames(&self, owners: &Owners) -> String {
        table::of(&self.overflow, owners)
    }

    fn title(&self) -> String {
        let thread: String = self
            .thread
            .as_ref()
            .map_or("a thread with no name".to_owned(), |it| {
                format!("thread `{it}`")
            });
        let subject: String = match &self.test {
            Some(test) if self.thread == self.test => format!("the thread of the test `{test}`"),
            Some(test) => format!("{thread}, which the test `{test}` has started,"),
            None => thread,
        };
        let bytes: String = self
            .stack_size
            .map_or(String::new(), |it| format!(" of {}", size(it)));
        match self.is_switched {
            true => format!("{subject} has overflowed a stack{bytes} that it had switched to"),
            false => format!("{subject} has overflowed its stack{bytes}"),
        }
    }
}

/// This process has inherited the program's limit.
fn main_stack_size() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::Stack).current;
    #[cfg(not(unix))]
    None
}
