//! Whether anything runs between a call in MIR and the end of its function.

use super::leading_number;

/// A longer way from a call to the end is not followed, and counts as pending work.
const MAX_STEPS: usize = 32;

/// What matters here of a basic block. Its number is its index.
pub(super) struct Block {
    /// Each local that the block assigns, with its value if that is a constant `bool`.
    flags: Vec<(u32, Option<bool>)>,
    /// Whether it does more than set flags and move whole locals.
    computes: bool,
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
    pub fn new(statements: &[String], terminator: &str) -> Self {
        let mut flags: Vec<(u32, Option<bool>)> = Vec::new();
        let mut computes: bool = false;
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
            exit,
            successors,
        }
    }
}

/// Whether the function ends right after the call that ends `blocks[call]`, on a panic too.
///
/// A drop behind a flag that is known to be off does not run, so it does not count.
pub(super) fn is_tail_call(blocks: &[Block], call: usize) -> bool {
    // rustc clears the flag of a moved argument in the block of the call.
    let call: &Block = &blocks[call];
    (call.successors.iter()).all(|&next| way_to_end(blocks, next, &call.flags).is_some())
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
