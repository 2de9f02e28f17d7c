//! Reads the stack of a process that has stopped at an overflow, from its memory and its files.

mod memory;
mod modules;
mod rules;
mod symbols;

use std::ops::Range;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use crate::model::backtrace::{Backtrace, CallSite};
pub use memory::Memory;
use modules::Modules;
pub use modules::can_preload;
use rules::{Registers, Rule, STACK_POINTER};
pub use symbols::{functions, is_test};

/// Ends the walk of a stack that is damaged. The large stack holds a quarter as many.
const MAX_FRAMES: usize = 1 << 28;

/// A stack is larger than its frames, by less than this.
const GRAIN: u64 = 64 << 10;

/// A place that a frame is stopped at.
struct Stop {
    address: u64,
    rule: Option<Rule>,
    bytes: u64,
}

/// The stack of the thread with these `registers`, which is about to run the instruction at `address`.
/// `stack_top` lies in the thread's own stack.
pub fn backtrace(
    memory: &mut Memory,
    mut address: u64,
    mut registers: Registers,
    stack_top: u64,
) -> Result<Backtrace> {
    let mut modules: Modules = Modules::new(memory.mappings.clone());
    let stack: Range<u64> = memory
        .stack_at(registers[STACK_POINTER])
        .context("the stack is not mapped")?;
    let mut top: u64 = stack.start;
    let (mut stops, mut indices): (Vec<Stop>, FxHashMap<u64, u32>) = Default::default();
    let (mut frames, mut on_stack, mut is_complete): (Vec<u32>, Option<usize>, bool) =
        Default::default();
    while frames.len() < MAX_FRAMES {
        let index: u32 = *indices.entry(address).or_insert_with(|| {
            stops.push(Stop {
                address,
                rule: modules.rule(address),
                bytes: 0,
            });
            stops.len() as u32 - 1
        });
        frames.push(index);
        let Stop {
            rule: Some(rule),
            bytes,
            ..
        } = &mut stops[index as usize]
        else {
            break;
        };
        is_complete = rule.is_outermost;
        let below: u64 = registers[STACK_POINTER];
        let Some(caller) = rule.unwind(&mut registers, memory).filter(|&it| it != 0) else {
            break;
        };
        let above: u64 = registers[STACK_POINTER];
        if on_stack.is_none() && above >= below && above <= stack.end {
            top = above;
            // The last function has not got all of its frame.
            *bytes = (above - below).max(if frames.len() == 1 {
                rule.whole_frame
            } else {
                0
            });
        } else {
            on_stack.get_or_insert(frames.len());
        }
        if caller == address + 1 && above == below {
            break;
        }
        // A return address may be the first of another line, or of another function.
        address = caller - 1;
    }
    let first_on_stack: usize = frames.len() - on_stack.unwrap_or(frames.len());
    frames.reverse();
    let site = |stop: &Stop| CallSite {
        bytes: stop.bytes,
        calls: modules.calls(stop.address),
    };
    Ok(Backtrace {
        sites: stops.iter().map(site).collect(),
        frames,
        first_on_stack,
        switched_size: (!stack.contains(&stack_top))
            .then(|| (top - stack.start).next_multiple_of(GRAIN)),
        is_complete,
    })
}
