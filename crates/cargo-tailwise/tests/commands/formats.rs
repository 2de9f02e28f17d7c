//! The formats for editors and pull requests, and `--only`.

use serde_json::{Value, json};

use crate::project::{Outcome, Project};

const SOURCE: &str = "pub fn even(n: u64) -> bool { n == 0 || odd(n - 1) }
pub fn odd(n: u64) -> bool { n != 0 && (even(n - 1) || third(n)) }
pub fn third(n: u64) -> bool { n > 9 && third(n - 1) || odd(n) }
";

/// The source is in a file whose name means something in each format.
fn awkward(name: &str) -> Project {
    let project = Project::library(name, "#[path = \"é, 100%.rs\"] pub mod numbers;");
    project.write(
        "src/é, 100%.rs",
        "pub fn é(n: u8) -> u8 { (0..n).map(|n| é(n)).sum() }",
    );
    project
}

#[test]
fn short_is_a_line_a_finding() {
    let outcome = awkward("short")
        .tailwise("check --message-format short")
        .exits_with(1);
    assert!(
        outcome
            .stdout
            .starts_with("src/é, 100%.rs:1:46: warning: `é` recurses: 2 MiB"),
        "{}",
        outcome.stdout
    );
    assert_eq!(outcome.stdout.lines().count(), 1);
    assert!(outcome.stderr.contains("1 unprotected cycle"));
}

#[test]
fn an_annotation_keeps_its_path_as_text_and_counts_it_from_the_repository() {
    let project = awkward("github");
    let mut check = project.tailwise_command("check --message-format github");
    let root = project.root.canonicalize().unwrap();
    let text = Outcome::of(check.env("GITHUB_WORKSPACE", root.parent().unwrap()))
        .exits_with(1)
        .stdout;
    let folder = root.file_name().unwrap().display();
    let start = format!(
        "::error file={folder}/src/é%2C 100%25.rs,line=1,col=46,endColumn=49,title=tailwise%3A closure::`é` recurses"
    );
    assert!(
        text.starts_with(&start) && text.contains("%0Ahelp: "),
        "{text}"
    );
    assert_eq!(text.lines().count(), 1);
}

#[test]
fn sarif_has_a_code_flow_and_a_fingerprint_that_outlasts_a_move() {
    let project = awkward("sarif");
    let results = |code| {
        let mut check = project.tailwise_command("check --message-format sarif");
        let log = Outcome::of(check.env_remove("GITHUB_WORKSPACE"))
            .exits_with(code)
            .stdout;
        serde_json::from_str::<Value>(&log).unwrap()["runs"][0]["results"].take()
    };
    let before = results(1);
    let place = &before[0]["locations"][0]["physicalLocation"];
    assert_eq!(
        place["artifactLocation"]["uri"],
        "src/%C3%A9%2C%20100%25.rs"
    );
    let steps = &before[0]["codeFlows"][0]["threadFlows"][0]["locations"];
    assert_eq!(steps.as_array().unwrap().len(), 2);
    assert_eq!(
        steps[1]["location"]["message"]["text"],
        "`é::{{closure}}` calls `é`"
    );

    project.write("src/lib.rs", "\n\npub fn é(n: u8) -> u8 { é(n) + 1 }");
    assert_eq!(
        results(1)[0]["partialFingerprints"]["primaryLocationLineHash"]
            .as_str()
            .unwrap(),
        before[0]["partialFingerprints"]["primaryLocationLineHash"]
    );
    project.write("src/lib.rs", "");
    assert_eq!(results(0), json!([]));
}

#[test]
fn only_shows_each_way_round_through_one_function() {
    let project = Project::library(
        "only",
        &format!(
            "{SOURCE}{}pub fn flat() {{}} pub fn above() {{ count(1); }}",
            crate::COUNT
        ),
    );
    project.tailwise("check --write-baseline").exits_with(0);
    let titles = |name: &str| {
        let text = project
            .tailwise(&format!("check --message-format short --only {name}"))
            .stdout;
        let mut titles: Vec<String> = text
            .lines()
            .map(|line| line.split(": ").nth(2).unwrap().into())
            .collect();
        titles.sort();
        titles
    };
    assert_eq!(titles("even"), ["`even` and `odd` recurse"]);
    assert_eq!(
        titles("only::third"),
        ["`odd` and `third` recurse", "`third` recurses"]
    );
    assert_eq!(titles("above"), ["`count` recurses"]);
    project.tailwise("check --only flat").exits_with(0);
    project
        .tailwise("check --only nothing")
        .fails_with("`nothing` names no function");
}

#[test]
fn the_tenth_annotation_lists_the_rest() {
    let source: String = (0..12)
        .map(|it| format!("pub fn f{it}() {{ f{it}() }}\n"))
        .collect();
    let text = Project::library("annotations", &source)
        .tailwise("check --message-format github")
        .stdout;
    assert_eq!(text.lines().count(), 10);
    assert!(
        (0..12).all(|it| text.contains(&format!("`f{it}` recurses"))),
        "{text}"
    );
}

#[test]
fn one_test_or_benchmark_is_selected_by_its_name() {
    let project = Project::library("by-name", "");
    for (folder, name) in [("tests", "one"), ("tests", "two"), ("benches", "three")] {
        project.write(
            &format!("{folder}/{name}.rs"),
            &format!("#[test] fn {name}() {{ {name}() }}"),
        );
    }
    let found = project.findings("--test one --bench three");
    assert_eq!(crate::project::names(&found), ["one", "three"]);
}

#[test]
fn the_title_has_the_depth_of_the_worst_route() {
    let source = "pub fn unary(n: u8) { std::hint::black_box(&[n; 500]); unary(n); a(n) }
        fn a(n: u8) { std::hint::black_box(&[n; 300]); b(n) } fn b(n: u8) { std::hint::black_box(&[n; 300]); unary(n) }";
    let finding = &Project::library("worst-route", source).findings("")[0];
    assert_eq!(finding["routes"][0]["members"], json!(["unary", "a", "b"]));
    assert!(finding["bytes_per_level"].as_u64().unwrap() > 1_100);
}
