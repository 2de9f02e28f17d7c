//! The copy that reports each call with its values.

use std::collections::HashMap;

use anyhow::Result;
use quote::ToTokens;
use syn::ReturnType;
use tailwise_program::edits::{Edited, Edits};
use tailwise_syntax::analysis::shapes;

use super::template::{self, Template};
use crate::inspect::attribute::{self, Attribute};
use crate::inspect::probes;
use crate::inspect::recursion::Recursive;
use crate::inspect::subject::{Attempt, Subject};
use crate::parsed::{Function, Source};
use crate::scratch::program::shown;
use crate::scratch::run::Program;
use crate::scratch::{PROBE, RUNTIME};

/// The templates of each function that has them.
pub type Templates = HashMap<usize, Vec<Template>>;

/// How much is reported. Wrapping an expression can upset its inference or its borrows, and then
/// less has to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Arguments,
    Results,
    Operands,
}

/// The program of the copy with all detail, or else of a simpler copy.
pub fn program(
    subject: &Subject<'_>,
    mut attempt: Attempt,
    mut templates: Templates,
) -> Result<(Program, Templates)> {
    for detail in [Detail::Results, Detail::Arguments] {
        if !attempt.0.errors.is_empty() {
            let simpler: Edited;
            (simpler, templates) = copy(subject, detail);
            attempt = subject.compile(&[simpler])?.remove(0);
        }
    }
    Ok((subject.program(attempt)?, templates))
}

pub fn copy(subject: &Subject<'_>, detail: Detail) -> (Edited, Templates) {
    let source: &Source = subject.source;
    let mut edits: Edits<'_> = source.edits();
    let mut templates: Templates = HashMap::new();
    for &index in &subject.functions {
        // A `limit` changes the answer, so it has to stay. `#[deep]` takes any code.
        for written in attribute::written(source, index) {
            match written.attribute {
                Attribute::Deep => {}
                Attribute::Cps => edits.replace(written.path_bytes, format!("::{RUNTIME}::deep")),
                _ => edits.replace(written.bytes, ""),
            }
        }
        let function: &Function = &source.functions[index];
        let (bindings, arguments): (String, String) = probes::arguments(function);
        edits.insert(
            function.body_start(),
            format!(" {bindings} let __call = ::{PROBE}::enter({index}, {arguments});"),
        );
        if detail == Detail::Arguments || function.item.sig.asyncness.is_some() {
            continue;
        }
        let returned: String = match &function.item.sig.output {
            ReturnType::Type(_, ty) if shapes::mentions(ty, "impl") => String::new(),
            output => output.to_token_stream().to_string(),
        };
        edits.insert(
            function.body_start(),
            format!(" let __result = ::{PROBE}::once(|| {returned} {{"),
        );
        let mut members = subject.groups.iter().flat_map(|group| &group.members);
        let member: Option<&Recursive> =
            members.find(|it| it.function == index && detail == Detail::Operands);
        if let Some(own) =
            member.and_then(|member| template::read(&source.text, member, &mut edits))
        {
            templates.insert(index, own);
        }
        edits.insert(
            function.bytes.end - 1,
            format!("}}); __call.returns({}); __result ", shown("&__result")),
        );
    }
    probes::allow_in_const_functions(source, &subject.leading, &mut edits);
    (edits.finish(), templates)
}
