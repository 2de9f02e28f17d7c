//! Which blocks of a MIR body can run, and what runs between a call and the end of its function.

use rustc_hash::FxHashSet;
use tailwise_program::components::reached;
use tailwise_program::model::mir::{Block, Code, Exit, Operand, Statement, Value};

/// A longer way from a call to the end is not followed, and counts as pending work.
const MAX_STEPS: usize = 32;

/// A local that is assigned, with its value if that is a constant `bool`.
type Flag = (usize, Option<bool>);

/// For each block, whether it ends in a call after which the function ends, on a panic too.
///
/// A drop behind a flag that is known to be off does not run, so it does not count.
pub(super) fn tail_blocks(code: &Code) -> Vec<bool> {
    let blocks: &[Block] = &code.blocks;
    let mut predecessors: Vec<Vec<usize>> = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        for &next in (block.terminator.successors.iter()).filter(|&&next| next < blocks.len()) {
            predecessors[next].push(index);
        }
    }
    // These can change unseen.
    let lent: FxHashSet<usize> = (code.statements())
        .filter_map(|statement| match &statement.value {
            Value::Reference {
                place,
                is_mutable: true,
            } => place.as_local(),
            _ => None,
        })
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
        let known: Vec<Flag> = (before.iter().rev().flat_map(|&each| flags(&blocks[each])))
            .filter(|(local, _)| !lent.contains(local))
            .collect();
        let mut successors = blocks[index].terminator.successors.iter();
        successors.all(|&next| way_to_end(blocks, next, &known).is_some())
    };
    let can_be = |block: &Block| -> bool {
        let next: Option<&Block> =
            (block.terminator.successors.first()).and_then(|&it| blocks.get(it));
        block.terminator.call().is_some() && next.is_none_or(|next| !computes(next))
    };
    (blocks.iter().enumerate())
        .map(|(index, block)| can_be(block) && is_tail(index))
        .collect()
}

/// The blocks that can run, if the locals `answers` are all `true`.
pub(super) fn live_blocks(code: &Code, answers: &FxHashSet<usize>) -> FxHashSet<usize> {
    reached([0], |index| {
        let successors = code.blocks.get(index).map(|block| {
            let is_settled: bool = branch(block).is_some_and(|flag| answers.contains(&flag));
            &block.terminator.successors[usize::from(is_settled)..]
        });
        successors.unwrap_or_default().iter().copied()
    })
}

fn way_to_end(blocks: &[Block], start: usize, known: &[Flag]) -> Option<()> {
    let mut known: Vec<Flag> = known.to_vec();
    let mut block: &Block = blocks.get(start)?;
    for _ in 0..MAX_STEPS {
        known.extend(flags(block));
        let way: usize = match block.terminator.kind {
            _ if computes(block) => return None,
            Exit::Return | Exit::Resume => return Some(()),
            Exit::Goto => 0,
            _ => {
                let flag: usize = branch(block)?;
                usize::from(known.iter().rfind(|each| each.0 == flag)?.1?)
            }
        };
        block = blocks.get(*block.terminator.successors.get(way)?)?;
    }
    None
}

/// The local that sends the block to its first successor if it is false, and else to its second.
fn branch(block: &Block) -> Option<usize> {
    match &block.terminator.kind {
        Exit::Switch { operand, cases } if *cases == [0] => operand.place()?.as_local(),
        _ => None,
    }
}

fn flags(block: &Block) -> impl Iterator<Item = Flag> {
    let assigned =
        (block.statements.iter()).filter_map(|it| Some((it.target.as_local()?, flag(it))));
    let result = block
        .terminator
        .call()
        .and_then(|call| call.target.as_ref()?.as_local());
    assigned.chain(result.map(|local| (local, None)))
}

fn flag(statement: &Statement) -> Option<bool> {
    match &statement.value {
        Value::Use(Operand::Constant(text)) => text.parse().ok(),
        _ => None,
    }
}

/// Whether it does more than set flags and move whole locals.
fn computes(block: &Block) -> bool {
    let is_move = |statement: &Statement| match &statement.value {
        Value::Use(Operand::Constant(text)) => text == "()" || flag(statement).is_some(),
        Value::Use(operand) => operand.place().is_some_and(|it| it.as_local().is_some()),
        _ => false,
    };
    !(block.statements.iter()).all(|it| it.target.as_local().is_some() && is_move(it))
}
