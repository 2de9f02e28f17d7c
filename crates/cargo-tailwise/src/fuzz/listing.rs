//! The expressions that would fit, for a user who has named none. The model proposes them, and rustc judges.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use serde_json::json;
use tailwise_analysis::graph::{DefinitionId, Entry, Role};
use tailwise_program::cargo::reports::is_error;
use tailwise_program::model::Unit;
use tailwise_program::model::types::{Shape, Type};
use tailwise_program::terminal;
use tailwise_program::units::counted;

use super::hints;
use super::programs::Subject;
use super::results::Format;
use crate::checked::Checked;

/// rustc's errors for a type that the user has to choose.
const NEEDS_TYPE: [&str; 3] = ["E0282", "E0283", "E0284"];

struct Function {
    /// The ways to call it that might compile, the best first.
    spellings: Vec<String>,
    findings: usize,
}

pub fn print(analysis: &Checked, subject: &Subject, format: Format) -> Result<ExitCode> {
    let unit: usize = subject.index_in(&analysis.units)?;
    let mut fitting: Vec<(Reverse<usize>, String)> =
        compiling(&analysis.units[unit], functions(analysis, unit))?;
    fitting.sort();
    fitting.dedup();
    let width: usize = fitting
        .iter()
        .map(|it| it.1.chars().count())
        .max()
        .unwrap_or(0);
    let mut text: String = match (format, fitting.is_empty()) {
        (Format::Json, _) => String::new(),
        (_, true) => "no public function takes only text or bytes\n".to_owned(),
        (_, false) => "each of these would fit as EXPR; nothing was run:\n".to_owned(),
    };
    for (Reverse(findings), expression) in fitting {
        text += &match format {
            Format::Json => format!(
                "{}\n",
                json!({ "expression": expression, "findings": findings })
            ),
            Format::Human => format!(
                "  {expression:width$}  reaches {}\n",
                counted(findings, "finding")
            ),
        };
    }
    if format == Format::Human {
        text += "EXPR can be any expression with `text` or `bytes`, such as `Parser::new(text).parse()`\n";
    }
    terminal::print_verbatim(text)?;
    Ok(ExitCode::SUCCESS)
}

fn functions(analysis: &Checked, unit: usize) -> Vec<Function> {
    let calls = &analysis.calls;
    let mut instances: BTreeMap<DefinitionId, Vec<NodeIndex>> = BTreeMap::new();
    for node in calls.node_indices() {
        let is_open: bool =
            calls[node].entry == Some(Entry::Public) || !analysis.units[unit].is_library;
        let id: Option<DefinitionId> = calls[node]
            .definition
            .filter(|&it| is_open && analysis.definitions[it].unit == unit);
        id.into_iter()
            .for_each(|it| instances.entry(it).or_default().push(node));
    }
    let function = |(id, nodes): (DefinitionId, Vec<NodeIndex>)| -> Option<Function> {
        let Role::Function(item) = analysis.definitions[id].role else {
            return None;
        };
        let code = analysis
            .mir
            .code_of(calls[nodes[0]].origin.as_ref()?)
            .next()
            .filter(|it| it.parameters == 1)?;
        let has_self: bool = code.variables.iter().any(|it| it.name == "self");
        (!has_self && !analysis.sources[item].is_async).then_some(())?;
        let path: String = analysis.path(id);
        let is_from_str: bool = analysis.definitions[id]
            .name
            .ends_with(" as FromStr>::from_str");
        let call = |path: &String, argument: &str| match path.rsplit_once("::") {
            Some((owner, _)) if is_from_str => format!("text.parse::<{owner}>()"),
            _ => format!("{path}({argument})"),
        };
        let (paths, arguments): (Vec<String>, &[&str]) =
            (paths(&path), arguments(&code.locals[1].of_type));
        let spellings: Vec<String> = paths
            .iter()
            .flat_map(|path| arguments.iter().map(move |it| call(path, it)))
            .collect();
        let below: FxHashSet<NodeIndex> =
            hints::below(calls, nodes.into_iter().filter(|_| !spellings.is_empty()));
        let findings = analysis
            .findings
            .iter()
            .filter(|it| it.functions.iter().any(|it| below.contains(it)));
        Some(Function {
            spellings,
            findings: findings.count(),
        })
    };
    instances.into_iter().filter_map(function).collect()
}

/// From the root. A private module may be left out, where the item is exported again above it.
fn paths(path: &str) -> Vec<String> {
    let names: Vec<&str> = path.split("::").skip(1).collect();
    let ends = [2, 1]
        .into_iter()
        .filter_map(|it| names.len().checked_sub(it));
    let shortened = ends.flat_map(|end| (0..end).rev().map(move |start| (start, end)));
    [(0, 0)]
        .into_iter()
        .chain(shortened)
        .map(|(start, end)| [&names[..start], &names[end..]].concat().join("::"))
        .collect()
}

fn arguments(parameter: &Type) -> &'static [&'static str] {
    match parameter {
        Type::Built(Shape::Reference, inner) if inner[0].name() == "str" => &["text"],
        Type::Built(Shape::MutReference, _) => &["&mut &*bytes"],
        Type::Built(Shape::Reference | Shape::Impl, _) => &["bytes", "text"],
        _ if parameter.name() == "String" => &["text.to_owned()"],
        _ if parameter.name() == "Vec" => &["bytes.to_vec()"],
        _ if parameter
            .as_parameter()
            .is_some_and(|it| it.starts_with(char::is_uppercase)) =>
        {
            &["bytes", "text"]
        }
        _ => &[],
    }
}

/// The first spelling of each function that compiles, or that lacks only a type.
fn compiling(unit: &Unit, functions: Vec<Function>) -> Result<Vec<(Reverse<usize>, String)>> {
    let mut root: String = fs::read_to_string(&unit.root_file)? + "\n";
    let first_line: usize = root.lines().count() + 1;
    for (index, spelling) in functions.iter().flat_map(|it| &it.spellings).enumerate() {
        root +=
            &format!("fn __tailwise_{index}(text: &str, bytes: &[u8]) {{ let _ = {spelling}; }}\n");
    }
    let (mut refused, mut open): (BTreeSet<usize>, BTreeSet<usize>) = Default::default();
    for error in unit
        .probe(&[(unit.root_file.clone(), root)].into())?
        .iter()
        .filter(|it| is_error(it))
    {
        let lines = error
            .spans
            .iter()
            .filter(|it| it.is_primary && Path::new(&it.file_name) == unit.root_file);
        let needs_type: bool = error
            .code
            .as_ref()
            .is_some_and(|it| NEEDS_TYPE.contains(&&*it.code));
        (if needs_type { &mut open } else { &mut refused }).extend(lines.map(|it| it.line_start));
    }
    let mut lines = first_line..;
    let fitting = functions.into_iter().filter_map(
        |Function {
             spellings,
             findings,
         }| {
            let numbered: Vec<(String, usize)> = spellings.into_iter().zip(&mut lines).collect();
            let (spelling, line): (String, usize) =
                numbered.into_iter().find(|it| !refused.contains(&it.1))?;
            Some((
                Reverse(findings),
                if open.contains(&line) {
                    spelling.replacen('(', "::<…>(", 1)
                } else {
                    spelling
                },
            ))
        },
    );
    Ok(fitting.collect())
}
