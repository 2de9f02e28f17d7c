//! `check` against what really runs: each function that callgrind sees entered while it is active
//! must be on a cycle that it lists.
//!
//! The copies, builds, profiles and findings stay in `target/tmp/oracle`.

mod callgrind;
#[path = "../commands/project.rs"]
mod project;
mod subject;

use std::collections::BTreeSet;

use serde_json::Value;
use subject::Run::{Program, Tests};
use subject::{Run, Subject};

/// Prints the subject's row of the table in the docs, and fails on a miss.
fn compare(package: &'static str, run: Run) {
    let subject = Subject { package, run };
    let project = subject.project();
    let reentered = subject.reentered(&project);
    assert!(
        !reentered.is_empty(),
        "nothing recursed, so nothing is tested"
    );

    let findings = project.cycles(subject.flags());
    project.write("findings.json", &serde_json::to_string(&findings).unwrap());
    let functions = |finding: &Value| -> Vec<String> {
        serde_json::from_value(finding["functions"].clone()).unwrap()
    };
    let reported: BTreeSet<String> = findings.iter().flat_map(functions).collect();
    let missed: Vec<_> = reentered.difference(&reported).collect();
    let has_run = |finding: &&Value| functions(finding).iter().any(|it| reentered.contains(it));
    println!(
        "| {package} | {} | {} | {} | {} |",
        reentered.len(),
        missed.len(),
        findings.len(),
        findings.iter().filter(has_run).count(),
    );
    assert!(missed.is_empty(), "{missed:#?}");
}

macro_rules! subjects {
    ($($name:ident: $package:literal, $run:expr;)*) => {$(
        #[test]
        #[ignore = "downloads a package, and needs valgrind"]
        fn $name() {
            compare($package, $run);
        }
    )*};
}

mod quick {
    use super::*;

    subjects! {
        json: "json@0.12.4", Tests(&["value", "stringify"], &[]);
        pom: "pom@3.4.0", Tests(&["list"], &[]);
        rustc_demangle: "rustc-demangle@0.1.24", Tests(&[], &[]);
    }
}

mod wide {
    use super::*;

    const TOML: &str = "a = [[1, [2]], { b = { c = [3] } }]\n[x.y.z]\nw = 1\n";
    const SYMBOL: &str = "_RINvNtC3std3mem8align_ofINtNtC3std3vec3VecTRhSRmEEE\n";

    subjects! {
        boolean_expression: "boolean_expression@0.4.4", Tests(&[], &["indoc", "rand", "rand_xorshift"]);
        evalexpr: "evalexpr@11.3.1", Tests(&["integration"], &["ron"]);
        glob: "glob@0.3.1", Tests(&[], &["doc-comment"]);
        matchit: "matchit@0.8.4", Tests(&["insert", "remove"], &[]);
        miniserde: "miniserde@0.1.40", Tests(&["test_value", "test_derive"], &["indoc"]);
        pretty: "pretty@0.12.3", Tests(&[], &["difference", "expect-test", "tempfile"]);
        radix_trie: "radix_trie@0.2.1", Tests(&[], &["quickcheck", "rand"]);
        regex_lite: "regex-lite@0.1.6", Tests(&[], &[]);
        roxmltree: "roxmltree@0.20.0", Tests(&["dom-api"], &[]);
        tinytemplate: "tinytemplate@1.2.1", Tests(&[], &["serde_derive"]);
        toml: "toml@0.5.11", Tests(&["enum_external_deserialize"], &["serde_derive"]);
        yaml_rust: "yaml-rust@0.4.5", Tests(&["test_round_trip"], &[]);

        mini_redis: "mini-redis@0.4.1", Tests(&["client", "server"], &["tokio"]);
        rustfilt: "rustfilt@0.2.1", Program("--input input", SYMBOL);
        toml2json: "toml2json@1.3.1", Program("--pretty input", TOML);
    }
}
