//! `--write-baseline`, and what later runs make of the file.

use crate::project::{Project, manifest, names};

const FILE: &str = "tailwise-baseline.toml";

const SOURCE: &str = "
pub fn value(n: u8) -> u8 { if n == 0 { 0 } else { list(n ^ 1) } }
pub fn list(n: u8) -> u8 { (0..n).map(|each| value(each)).sum::<u8>() + map(n) }
pub fn map(n: u8) -> u8 { value(n) }
pub struct Tree(pub Vec<Tree>);
";

fn recorded(name: &str) -> Project {
    let project = Project::library(name, SOURCE);
    project.tailwise("check --write-baseline").exits_with(0);
    project
}

#[test]
fn the_file_names_calls_and_moved_code_passes() {
    let project = recorded("moved");
    let written = project.read(FILE);
    let (calls, levels) = written.split_once("\n[levels.moved]\n").unwrap();
    assert_eq!(levels.lines().count(), 2);
    // The first version had no levels.
    let text = calls.replace("version = 2", "version = 1");
    assert_eq!(
        text.split_once("version").unwrap().1,
        r#" = 1
packages = ["moved"]

[calls.moved]
"drop_in_place::<Tree> -> drop_in_place::<Tree>" = 1
"list -> map" = 1
"list -> value" = 1
"map -> value" = 1
"value -> list" = 1
"#
    );
    let looped = SOURCE.replace("(0..n).map(|each| value(each)).sum::<u8>()", "value(n)");
    project.write("src/lib.rs", "pub mod elsewhere;");
    project.write("src/elsewhere.rs", &format!("\n\n{looped}"));
    project.write(FILE, &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(
        project.tailwise("check --deny-unused").exits_with(0).stdout,
        "no new recursion, 2 in the baseline\nnot checked: the release profile\n"
    );
    assert_eq!(project.findings("--no-baseline").len(), 2);
}

#[test]
fn a_new_call_fails_inside_a_known_group_and_is_shown() {
    let project = recorded("new-call");
    project.replace("src/lib.rs", "{ value(n) }", "{ value(n) + list(n) }");
    let report = project.tailwise("check").exits_with(1).stdout;
    assert!(
        report.contains("calls `map`") && report.contains("this call to `list` is new"),
        "{report}"
    );
    assert!(
        report.contains("1 unprotected cycle, 1 in the baseline\n"),
        "{report}"
    );

    project.replace("src/lib.rs", "+ list(n) }", "+ value(n) }");
    let findings = project.findings("");
    assert_eq!(findings[0]["new_calls"].as_array().unwrap().len(), 2);

    project.write(
        "src/lib.rs",
        &format!("{SOURCE} pub mod twin {{ pub struct Tree(pub Box<Tree>); }}"),
    );
    assert!(names(&project.findings("")).contains(&"drop_in_place::<Tree>".to_owned()));
}

#[test]
fn what_is_stale_fails_only_on_request() {
    let project = recorded("stale");
    project.replace("src/lib.rs", " + map(n)", "");
    assert!(
        project
            .tailwise("check")
            .exits_with(0)
            .stderr
            .contains("2 stale lines")
    );
    let denied = project.tailwise("check --deny-unused").exits_with(1);
    assert!(denied.stderr.contains("`list -> map` of stale"));
    project.tailwise("check --write-baseline").exits_with(0);
    project.tailwise("check --deny-unused").exits_with(0);
    project.accept("gone = 'x'");
    assert!(
        project
            .tailwise("check --deny-unused")
            .exits_with(1)
            .stderr
            .contains("`gone`")
    );
}

#[test]
fn recorded_calls_do_not_hide_a_depth_that_does_not_fit() {
    let project = recorded("recorded-depth");
    project.accept("value = { depth = 1_000_000, reason = 'x' }");
    project.tailwise("check").exits_with(1);
}

#[test]
fn a_damaged_or_later_file_is_refused_and_kept() {
    let project = recorded("damaged");
    let sound = project.read(FILE);
    for (text, reason) in [
        (String::new(), "missing field `version`"),
        (sound[..sound.len() - 9].to_owned(), "is damaged"),
        (sound.replace("[calls", "<<<<<<< HEAD\n[calls"), "line 6"),
        (sound.replace("[calls", "[cals"), "unknown field `cals`"),
        (
            sound.replace("version = 2", "version = 3\nmore = 1"),
            "has version 3",
        ),
    ] {
        project.write(FILE, &text);
        project
            .tailwise("check --write-baseline")
            .fails_with(reason);
        assert_eq!(project.read(FILE), text);
    }
}

#[test]
fn a_run_on_one_package_leaves_the_lines_of_the_others() {
    let project = Project::program("gated-app", "fn main() { engine::value(1); }")
        .with_dependency("engine", SOURCE);
    project.replace("Cargo.toml", "exclude =", "members = ['other']\nexclude =");
    project.write("other/Cargo.toml", &manifest("gated-other"));
    project.write("other/src/lib.rs", crate::COUNT);
    project
        .tailwise("check --workspace --write-baseline")
        .exits_with(0);
    let whole = project.read(FILE);
    assert!(
        whole.contains("[cycles.engine]\n\"engine::list\" = 1\n"),
        "{whole}"
    );
    project
        .tailwise("check -p gated-other --write-baseline --deny-unused")
        .exits_with(0);
    assert_eq!(project.read(FILE), whole);

    // The dependency may change its cycle, but one more that is reached is new.
    project.replace("engine/src/lib.rs", "{ value(n) }", "{ list(n) }");
    project.tailwise("check --deny-unused").exits_with(0);
    project.write(
        "src/main.rs",
        "fn main() { engine::value(1); std::env::args().fold(engine::Tree(vec![]), |it, _| engine::Tree(vec![it])); }",
    );
    assert_eq!(names(&project.findings("")), ["drop_in_place::<Tree>"]);
}

#[test]
fn a_level_may_double_and_no_more_in_each_profile() {
    let source = "pub fn walk(n: u8) -> u8 { let buffer = [n; 1_000]; std::hint::black_box(&buffer); walk(n) + buffer[1] }";
    let project = Project::library("levels", source);
    project.tailwise("check --write-baseline").exits_with(0);
    project
        .tailwise("check --write-baseline --release")
        .exits_with(0);
    project.write("src/lib.rs", &source.replace("1_000", "1_500"));
    project.tailwise("check --deny-unused").exits_with(0);
    project.write("src/lib.rs", &source.replace("1_000", "3_000"));
    for words in ["check", "check --release"] {
        let report = project.tailwise(words).exits_with(1).stdout;
        assert!(
            report.contains("bytes when the baseline was written"),
            "{report}"
        );
    }
}

#[test]
fn a_generic_that_version_1_recorded_with_fewer_calls_keeps_passing() {
    let project = Project::library(
        "generic-baseline",
        "pub struct Named<K>(pub Vec<Holder<Named<K>>>, pub K);\npub struct Holder<T>(pub Box<T>);\n",
    );
    let recorded = "version = 1\npackages = ['generic-baseline']\n[calls.generic-baseline]\n\
        'drop_in_place::<Named> -> drop_in_place::<Named>' = 1\n";
    project.write("tailwise-baseline.toml", recorded);
    project.tailwise("check").exits_with(0);
    project.append("src/lib.rs", "pub fn spin<T>(it: T) { spin(it) }");
    assert_eq!(crate::project::names(&project.findings("")), ["spin"]);
    project.replace("tailwise-baseline.toml", "version = 1", "version = 2");
    assert_eq!(project.findings("").len(), 2);
}
