//! Passes a count from function to function. One that unseen code may call keeps its signature, and starts the count.

use std::collections::BTreeSet;

use tailwise_program::source::{Item, ItemId, WrittenCall};

use super::edit::{Carried, Change, Edit, Passed};
use super::functions::{Caller, Callers, Functions};
use crate::repair::Unseen;

/// The calls of the `stepping` functions are one level down.
pub fn thread(
    functions: &Functions<'_>,
    all: &BTreeSet<ItemId>,
    carried: Carried,
    stepping: &BTreeSet<ItemId>,
) -> Result<Vec<Edit>, String> {
    let unseen: Unseen<'_> = Unseen::new(
        functions.analysis,
        functions.analysis.sources.builds.clone(),
    );
    let mut edits: Vec<Edit> = Vec::new();
    for &callee in all {
        let item: &Item = functions.item(callee);
        let Callers { named, has_others } = functions.callers(callee);
        let written = |it: &Caller| -> Option<WrittenCall> {
            let is_by_name = |call: &WrittenCall| {
                functions.analysis.sources.file_of(it.function).text[call.name.clone()]
                    .trim_start_matches("r#")
                    == item.name
            };
            functions
                .call(it.function, it.byte)
                .filter(|call| functions.is_editable(it.function) && is_by_name(call))
        };
        let is_plain_start =
            |it: &Caller| functions.item(it.function).file == item.file && written(it).is_some();
        let (inner, outer): (Vec<&Caller>, Vec<&Caller>) =
            named.iter().partition(|it| all.contains(&it.function));
        let keeps_signature: bool =
            has_others || !outer.iter().all(|it| is_plain_start(it)) || unseen.may_call(callee);
        if !functions.is_free_standing(callee) || keeps_signature && !functions.can_split(callee) {
            return Err(format!("`{}` can take no parameter", item.name));
        }
        edits.push(Edit {
            item: callee,
            change: Change::Parameter {
                carried,
                keeps_signature,
            },
        });
        for caller in inner
            .into_iter()
            .chain(outer.into_iter().filter(|_| !keeps_signature))
        {
            let call: WrittenCall = written(caller)
                .ok_or_else(|| format!("a call of `{}` can take no argument", item.name))?;
            let passed: Passed = match caller.function {
                it if stepping.contains(&it) => Passed::Next,
                it if all.contains(&it) => Passed::Same,
                _ => Passed::First,
            };
            edits.push(Edit {
                item: caller.function,
                change: Change::Argument {
                    call,
                    callee,
                    passed,
                },
            });
        }
    }
    Ok(edits)
}
