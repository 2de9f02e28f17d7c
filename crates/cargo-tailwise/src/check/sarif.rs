//! The findings as a log in SARIF 2.1.0.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tailwise_analysis::cycles::Cause;

use super::Report;
use super::baseline::named_part;
use super::marks::{Mark, Place};
use crate::checked::Checked;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const RULES: [(&str, &str); 4] = [
    ("recursion", "Recursion can overflow the stack"),
    (
        "dependency-recursion",
        "Recursion in a dependency can overflow the stack",
    ),
    ("limit", "A stated depth does not fit the stack"),
    ("frames", "A chain of calls does not fit the stack"),
];

pub(super) fn log(reports: &[Report<'_>]) -> Value {
    let rules: [Value; 4] =
        RULES.map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    let mut namesakes: FxHashMap<String, usize> = FxHashMap::default();
    let result = |report: &Report<'_>| -> Value {
        let (rule, subject): (usize, String) = identity(report);
        let key: String = format!("{}:{}:{subject}", RULES[rule].0, report.package());
        let count: &mut usize = namesakes.entry(key.clone()).or_default();
        *count += 1;
        let steps: Vec<Value> = (report.flow().iter())
            .filter(|mark| !mark.label.is_empty())
            .map(|mark| json!({ "location": step(report.analysis, mark) }))
            .collect();
        let mut result: Value = json!({
            "ruleId": RULES[rule].0,
            "ruleIndex": rule,
            "level": "error",
            "message": message(&report.message()),
            "locations": [{ "physicalLocation": location(report.analysis, &report.place()) }],
            // GitHub reads no other key.
            "partialFingerprints": { "primaryLocationLineHash": format!("{key}:{count}") },
        });
        if !steps.is_empty() {
            result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
        }
        result
    };
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "tailwise", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": reports.iter().map(result).collect::<Vec<Value>>(),
        }],
    })
}

/// Its rule, and a name for it that stays when code moves or frames change their size.
fn identity(report: &Report<'_>) -> (usize, String) {
    let name = |id| -> &str { named_part(&report.analysis.definitions[id].name) };
    let first: &str = report
        .finding
        .members
        .iter()
        .copied()
        .map(name)
        .min()
        .unwrap_or_default();
    let (rule, subject): (usize, &str) = match report.finding.cause {
        Cause::Cycle if report.finding.dependency.is_none() => (0, first),
        Cause::Cycle => (1, first),
        Cause::Limit { member, .. } => (2, name(member)),
        Cause::Chain { .. } | Cause::Margin { .. } => (3, first),
    };
    (rule, subject.to_owned())
}

fn step(analysis: &Checked, mark: &Mark) -> Value {
    let mut step: Value = json!({
        "message": message(&format!("`{}` {}", mark.function, mark.label)),
        "logicalLocations": [{ "fullyQualifiedName": mark.function, "kind": "function" }],
    });
    if let Some(site) = &mark.site {
        step["physicalLocation"] = location(analysis, &Place::of(analysis, site));
    }
    step
}

fn location(analysis: &Checked, place: &Place) -> Value {
    let encoded = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    json!({
        "artifactLocation": { "uri": place.in_repository(analysis).bytes().map(encoded).collect::<String>() },
        "region": { "startLine": place.line, "startColumn": place.column, "endColumn": place.end_column },
    })
}

/// In SARIF's plain text, braces make a placeholder and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
