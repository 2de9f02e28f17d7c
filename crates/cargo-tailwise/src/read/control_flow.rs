//! Which blocks of a MIR body can run, and what runs between a call and the end of its function.

use std::collections::HashSet;

use super::leading_number;

/// A longer way from a call to the end is not followed, and counts as pending work.
const MAX_STEPS: usize = 32;

/// What matters here of a basic block. Its number is its index.
pub(super) struct Block {
    /// Each local that the block assigns, with its value if that is a constant `bool`.
    flags: Vec<(u32, Option<bool>)>,
    /// Whether it does more than set flags and move whole locals.
    computes: bool,
    /// The locals that it borrows mutably, which can then change unseen.
    lent: Vec<u32>,
    pub exit: Exit,
    successors: Vec<usize>,
}

pub(super) enum Exit {
    /// The function returns, or goes on unwinding.
    End,
    /// To the only successor.
    Jump,
    /// To the first successor if the local is false, and else to the second.
    Branch(u32),
    /// To each successor: on return and on a panic.
    Call,
    /// A drop, a check or a `match`.
    Other,
}

impl Block {
    pub fn new(statements: &[&str], terminator: &str) -> Self {
        let mut flags: Vec<(u32, Option<bool>)> = Vec::new();
        let mut computes: bool = false;
        let mut lent: Vec<u32> = Vec::new();
        for statement in statements {
            let (place, value): (&str, &str) = statement.split_once(" = ").unwrap_or_default();
            let flag: Option<bool> = match value {
                "const true;" => Some(true),
                "const false;" => Some(false),
                _ => None,
            };
            let is_move: bool = ["move _", "copy _", "const ();"]
                .iter()
                .any(|start| value.starts_with(start) && !value.contains(" as "));
            lent.extend(value.strip_prefix("&mut _").and_then(leading_number));
            match local(place) {
                Some(local) => flags.push((local, flag)),
                None => computes |= !statement.starts_with("Storage"),
            }
            computes |= !value.is_empty() && flag.is_none() && !is_move;
        }
        let targets: &str = terminator.rsplit_once(" -> ").unwrap_or_default().1;
        let successors: Vec<usize> = (targets.split("bb").skip(1))
            .filter_map(|number| Some(leading_number(number)? as usize))
            .collect();
        let exit: Exit = match terminator.split(['(', ' ', ';']).next().unwrap_or_default() {
            "return" | "resume" => Exit::End,
            "goto" => Exit::Jump,
            "switchInt" if targets.starts_with("[0: ") && successors.len() == 2 => {
                let operand: &str = terminator.split([' ', ')']).nth(1).unwrap_or_default();
                local(operand).map_or(Exit::Other, Exit::Branch)
            }
            "switchInt" | "drop" | "assert" | "unreachable" | "terminate" | "abort" | "asm!"
            | "tailcall" | "coroutine_drop" => Exit::Other,
            _ => {
                let destination: &str = terminator.split(' ').next().unwrap_or_default();
                flags.extend(local(destination).map(|local| (local, None)));
                Exit::Call
            }
        };
        Self {
            flags,
            computes,
            lent,
            exit,
            successors,
        }
    }
}

/// For each block, whether the function ends right after it, on a panic too.
///
/// A drop behind a flag that is known to be off does not run, so it does not count.
pub(super) fn tail_blocks(blocks: &[Block]) -> Vec<bool> {
    let mut predecessors: Vec<Vec<usize>> = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        for &next in block.successors.iter().filter(|&&next| next < blocks.len()) {
            predecessors[next].push(index);
        }
    }
    let lent: HashSet<u32> = blocks
        .iter()
        .flat_map(|block| &block.lent)
        .copied()
        .collect();
    let only_way_in = |&index: &usize| -> Option<usize> {
        match predecessors[index][..] {
            [only] if index > 0 => Some(only),
            _ => None,
        }
    };
    let is_tail = |index: usize| -> bool {
        let before: Vec<usize> = std::iter::successors(Some(index), only_way_in)
            .take(MAX_STEPS)
            .collect();
        let known: Vec<(u32, Option<bool>)> =
            (before.iter().rev().flat_map(|&each| &blocks[each].flags))
                .copied()
                .filter(|(local, _)| !lent.contains(local))
                .collect();
        (blocks[index].successors.iter()).all(|&next| way_to_end(blocks, next, &known).is_some())
    };
    let can_be = |block: &Block| -> bool {
        let next: Option<&Block> = block.successors.first().and_then(|&next| blocks.get(next));
        matches!(block.exit, Exit::Call) && next.is_none_or(|next| !next.computes)
    };
    (blocks.iter().enumerate())
        .map(|(index, block)| can_be(block) && is_tail(index))
        .collect()
}

/// Which blocks can run, if the calls that end the blocks `questions` all return `true`.
pub(super) fn live_blocks(blocks: &[Block], questions: impl Iterator<Item = usize>) -> Vec<bool> {
    let answers: HashSet<u32> = questions
        .filter_map(|block| Some(blocks[block].flags.last()?.0))
        .collect();
    let mut live: Vec<bool> = vec![answers.is_empty(); blocks.len()];
    let mut pending: Vec<usize> = vec![0];
    while let Some(index) = pending.pop() {
        if live.get(index) == Some(&false) {
            live[index] = true;
            let block: &Block = &blocks[index];
            let is_settled: bool =
                matches!(block.exit, Exit::Branch(flag) if answers.contains(&flag));
            pending.extend(&block.successors[usize::from(is_settled)..]);
        }
    }
    live
}

fn way_to_end(blocks: &[Block], start: usize, known: &[(u32, Option<bool>)]) -> Option<()> {
    let mut flags: Vec<(u32, Option<bool>)> = known.to_vec();
    let mut block: &Block = blocks.get(start)?;
    for _ in 0..MAX_STEPS {
        flags.extend(&block.flags);
        let way: usize = match block.exit {
            _ if block.computes => return None,
            Exit::End => return Some(()),
            Exit::Jump => 0,
            Exit::Branch(flag) => usize::from(flags.iter().rfind(|each| each.0 == flag)?.1?),
            Exit::Call | Exit::Other => return None,
        };
        block = blocks.get(*block.successors.get(way)?)?;
    }
    None
}

fn local(place: &str) -> Option<u32> {
    place.strip_prefix('_')?.parse().ok()
}
