//! Published libraries, in a version before they had a limit on their depth and in one after.

use std::path::Path;

use serde_json::Value;
use toml_edit::DocumentMut;

use crate::project::Project;

/// What `check` makes of the later version.
#[derive(Debug, PartialEq)]
enum After {
    Proved,
    /// A finding, whose line to change has this role.
    Leaks(String),
    /// A finding with no line.
    Reported,
}

/// The package, its two versions, a part of the name of a function on the cycle, and what is expected.
#[rustfmt::skip]
fn libraries() -> [(&'static str, [&'static str; 2], &'static str, After); 16] {
    use After::*;
    [
        ("async-graphql-parser", ["4.0.5", "4.0.16"], "parse_selection_set", Proved),
        ("jiter", ["0.0.1", "0.0.2"], "take_value", Proved),
        ("protobuf", ["3.7.1", "3.7.2"], "CodedInputStream::skip_group", Proved),
        ("serde-json-wasm", ["1.0.0", "1.0.1"], "SeqAccess>::next_element_seed", Proved),
        ("serde_cbor", ["0.10.1", "0.10.2"], "parse_value", Proved),
        ("serde_json", ["0.8.3", "0.8.6"], "parse_value", Proved),
        ("serde_yaml", ["0.8.3", "0.8.26"], "::visit_sequence", Proved),
        ("time", ["0.3.46", "0.3.47"], "ccontent", Proved),
        // Limits that hold, and are not proved.
        ("redis", ["0.22.0", "0.23.0"], "value::{closure}", Reported),
        ("ron", ["0.8.0", "0.8.1"], "CommaSeparated as SeqAccess", Reported),
        ("rustc-demangle", ["0.1.18", "0.1.21"], "print_type", Reported),
        ("toml_edit", ["0.15.0", "0.17.1"], "inline_table_keyvals", Reported),
        // Limits that leak. The last stands in the lexer.
        ("apollo-parser", ["0.2.7", "0.2.12"], "selection_set", Leaks("restart".into())),
        ("minijinja", ["0.23.0", "0.30.0"], "parse_not", Leaks("skip".into())),
        ("sqlparser", ["0.28.0", "0.47.0"], "parse_subexpr", Leaks("skip".into())),
        ("yaml-rust", ["0.4.0", "0.4.1"], "load_node", Reported),
    ]
}

fn outcome(name: &str, version: &str, function: &str) -> After {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("bounds-oracle/{name}-{version}"));
    let project = Project::published(name, version, folder);
    let mut manifest: DocumentMut = project.read("Cargo.toml").parse().unwrap();
    manifest.remove("dev-dependencies");
    project.write("Cargo.toml", &format!("{manifest}\n[workspace]\n"));
    _ = std::fs::remove_file(project.root.join("Cargo.lock"));
    let features = if name == "time" {
        "--features parsing"
    } else {
        ""
    };
    let findings = project.findings(&format!(
        "--lib --no-deps --config build.rustflags=['--cap-lints=allow'] {features}"
    ));
    let has_function = |finding: &&Value| {
        let mut members = finding["members"].as_array().unwrap().iter();
        members.any(|it| it["name"].as_str().unwrap().contains(function))
    };
    match findings
        .iter()
        .find(has_function)
        .map(|it| it["evidence"][0]["role"].as_str())
    {
        None => After::Proved,
        Some(None) => After::Reported,
        Some(Some(role)) => After::Leaks(role.to_owned()),
    }
}

#[test]
#[ignore = "downloads and builds 32 packages"]
fn limits_of_published_libraries() {
    let mut surprises = Vec::new();
    for (name, [before, after], function, expected) in libraries() {
        let (before, after) = (
            outcome(name, before, function),
            outcome(name, after, function),
        );
        println!("{name}: {before:?}, then {after:?}");
        surprises.extend((before == After::Proved || after != expected).then_some(name));
    }
    assert_eq!(surprises, [""; 0]);
}
