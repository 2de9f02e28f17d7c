//! The calls of one MIR body, with what its control flow says about each.

use rustc_hash::FxHashSet;
use tailwise_program::model::mir::{self, Body, Code, Value};
use tailwise_program::model::types::Type;

use super::control_flow::{live_blocks, tail_blocks};

#[derive(Debug)]
pub struct Call {
    /// A path, or the type of the pointer that is called.
    pub callee: Type,
    /// Whether the result is returned with no call, drop or other work in between.
    pub is_tail: bool,
    /// Whether an attribute makes it only if it does not lead to the function that it stands in.
    pub is_fallback: bool,
}

/// In the order of their blocks.
pub fn calls_of(code: &Code) -> Vec<Call> {
    let answers: FxHashSet<usize> = (code
        .calls()
        .filter(|call| is_route(code.type_of(&call.callee))))
    .filter_map(|call| call.target.as_ref()?.as_local())
    .collect();
    let live: Option<FxHashSet<usize>> = (!answers.is_empty()).then(|| live_blocks(code, &answers));
    // A raw pointer to a local would dangle once the frame is gone.
    let has_raw_borrow: bool = code
        .statements()
        .any(|it| matches!(it.value, Value::RawPointer(_)));
    let mut calls: Vec<Call> = Vec::new();
    for ((index, block), is_tail) in code.blocks.iter().enumerate().zip(tail_blocks(code)) {
        if let Some(mir::Call { callee, .. }) = block.terminator.call() {
            calls.push(Call {
                callee: code.type_of(callee).clone(),
                is_tail: is_tail && !has_raw_borrow,
                is_fallback: live.as_ref().is_some_and(|live| !live.contains(&index)),
            });
        }
    }
    calls
}

pub(super) fn has_fallbacks(body: &Body) -> bool {
    body.calls_by_name("jumps") || body.calls_by_name("is_caller")
}

/// Whether it is the question by which an attribute tells its function from a namesake.
fn is_route(callee: &Type) -> bool {
    let names: Vec<&str> = callee.segments().iter().map(|each| &*each.name).collect();
    // The user may have an `is_caller` too, but hardly one that takes a function and a closure.
    matches!(
        (&names[..], callee.arguments()),
        ([.., "Recursive", "jumps"], _) | ([.., "is_caller"], [_, Type::Anonymous(_)])
    )
}
