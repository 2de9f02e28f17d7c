//! The calls of one MIR body, with what its control flow says about each.

use std::collections::HashSet;

use tailwise_program::model::mir::{self, Code, SourcePosition, Statement, Value};
use tailwise_program::model::types::{Segment, Shape, Type};

use super::control_flow::{live_blocks, tail_blocks};

/// A call, or the making of a `&dyn Debug`, which stands for the call that std then makes.
#[derive(Debug)]
pub struct Call {
    /// A path, or the type of the pointer that is called.
    pub callee: Type,
    pub result: Type,
    pub position: Option<SourcePosition>,
    /// Whether the result is returned with no call, drop or other work in between.
    pub is_tail: bool,
    /// Whether an attribute makes it only if it does not lead to the function that it stands in.
    pub is_fallback: bool,
}

/// In the order of their blocks.
pub fn calls_of(code: &Code) -> Vec<Call> {
    let answers: HashSet<usize> = (code
        .calls()
        .filter(|call| is_route(code.type_of(&call.callee))))
    .filter_map(|call| call.target.as_ref()?.as_local())
    .collect();
    let live: Option<HashSet<usize>> = (!answers.is_empty()).then(|| live_blocks(code, &answers));
    // A raw pointer to a local would dangle once the frame is gone.
    let has_raw_borrow: bool = code
        .statements()
        .any(|it| matches!(it.value, Value::RawPointer(_)));
    let mut calls: Vec<Call> = Vec::new();
    for ((index, block), is_tail) in code.blocks.iter().enumerate().zip(tail_blocks(code)) {
        calls.extend(
            block
                .statements
                .iter()
                .filter_map(|it| debug_object(code, it)),
        );
        if let Some(mir::Call { target, callee, .. }) = block.terminator.call() {
            calls.push(Call {
                callee: code.type_of(callee).clone(),
                result: target
                    .as_ref()
                    .map_or(Type::Unknown, |it| code.type_at(it).clone()),
                position: block.terminator.position.clone(),
                is_tail: is_tail && !has_raw_borrow,
                is_fallback: live.as_ref().is_some_and(|live| !live.contains(&index)),
            });
        }
    }
    calls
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

fn debug_object(code: &Code, statement: &Statement) -> Option<Call> {
    let Value::Cast {
        operand,
        to: Type::Built(Shape::Reference, object),
        ..
    } = &statement.value
    else {
        return None;
    };
    let of_trait: &Type = object
        .first()?
        .as_object()
        .filter(|it| it.name() == "Debug")?;
    Some(Call {
        callee: Type::Member {
            owner: Box::new(code.type_at(operand.place()?).clone()),
            of_trait: Some(Box::new(of_trait.clone())),
            rest: vec![Segment {
                name: "fmt".to_owned(),
                arguments: Vec::new(),
            }],
        },
        result: Type::Unknown,
        position: statement.position.clone(),
        is_tail: false,
        is_fallback: false,
    })
}
