//! A stated depth counts only if that many levels fit the stack.

use crate::project::{Outcome, Project, RUNTIME, names};

/// A level by way of `list` takes 22 KB, and one by the direct call next to nothing.
const PARSER: &str = "
    pub fn value(left: u32) -> u32 {
        match left { 0 => leaf(), 1 => value(0), _ => list(left - 1) }
    }
    fn list(left: u32) -> u32 {
        let mut scratch = [1u8; 22_000];
        std::hint::black_box(&mut scratch);
        value(left) + 1
    }
    fn leaf() -> u32 {
        let mut scratch = [1u8; 300_000];
        std::hint::black_box(&mut scratch)[0].into()
    }
";

fn with_depth(project: &Project, manifest: &str, name: &str, depth: u64) {
    let text = project.read(manifest);
    let (start, _) = text.split_once("[package.metadata").unwrap_or((&text, ""));
    let entry = format!("'{name}' = {{ depth = {depth}, reason = 'x' }}");
    project.write(
        manifest,
        &format!("{start}[package.metadata.tailwise.accept]\n{entry}\n"),
    );
}

#[test]
fn the_depth_that_is_said_to_fit_does_and_a_little_more_overflows() {
    let main = "fn main() {
        let depth = std::env::args().nth(1).unwrap().parse().unwrap();
        std::thread::spawn(move || value(depth)).join().unwrap();
    }";
    let project = Project::program("stated-depth", &format!("{PARSER}{main}"));
    with_depth(&project, "Cargo.toml", "value", 150);
    let [finding] = &project.findings("")[..] else {
        panic!()
    };
    assert_eq!(finding["stated_depth"], 150);
    let fits = finding["overflow_depth"].as_u64().unwrap();
    project.cargo(&format!("run {fits}")).exits_with(0);
    assert!(
        project
            .cargo(&format!("run {}", fits + 4))
            .stderr
            .contains("overflowed its stack")
    );

    project.tailwise("check --stack-size 8MiB").exits_with(0);
    with_depth(&project, "Cargo.toml", "value", fits + 1);
    project.tailwise("check").exits_with(1);
    // Another entry for the same cycle does not hide it.
    project.append("Cargo.toml", "list = 'x'\n");
    project.tailwise("check").exits_with(1);
    with_depth(&project, "Cargo.toml", "value", fits);
    assert!(
        project
            .tailwise("check")
            .exits_with(0)
            .stdout
            .starts_with("no unprotected recursion, 1 accepted")
    );
}

#[test]
fn the_levels_of_nested_cycles_add_up() {
    let outer = "pub fn block(left: u32) -> u32 {
        let mut scratch = [1u8; 22_000];
        std::hint::black_box(&mut scratch);
        if left == 0 { value(50) } else { block(left - 1) }
    }";
    let project = Project::library("nested-depths", &format!("{PARSER}{outer}"));
    with_depth(&project, "Cargo.toml", "value", 50);
    project.append("Cargo.toml", "block = { depth = 20, reason = 'x' }\n");
    project.tailwise("check").exits_with(0);
    project.replace("Cargo.toml", "depth = 20", "depth = 40");
    assert_eq!(project.findings("").len(), 1);
}

#[test]
fn only_a_dependencys_entries_with_a_depth_count_and_are_checked_again() {
    let project = Project::program("uses-depth", "fn main() { parser::value(3); }")
        .with_dependency("parser", PARSER);
    project.append(
        "parser/Cargo.toml",
        "[package.metadata.tailwise.accept]\nvalue = 'x'\n",
    );
    assert_eq!(names(&project.findings("")), ["list value"]);
    with_depth(&project, "parser/Cargo.toml", "value", 50);
    project.tailwise("check").exits_with(0);
    let findings = project.findings("--stack-size 1MiB");
    assert!(findings[0]["package"] == "parser" && findings[0]["stated_depth"] == 50);
}

#[test]
fn a_depth_that_cannot_be_checked_gets_a_warning() {
    let project = Project::library(
        "unsized-depth",
        "pub fn count(n: u64) -> u64 { if n == 0 { 0 } else { count(n - 1) } }",
    );
    with_depth(&project, "Cargo.toml", "count", 5);
    assert!(
        project
            .tailwise("check --release")
            .exits_with(0)
            .stderr
            .contains("is not checked")
    );
}

#[test]
fn a_depth_is_a_positive_number_with_a_reason() {
    for (entry, reason) in [
        ("{ depth = 5 }", "`a` has no reason"),
        ("{ depth = 0, reason = 'x' }", "at least 1"),
        ("{ depth = '5', reason = 'x' }", "`a` is not understood"),
        ("{ dpeth = 5, reason = 'x' }", "unknown field `dpeth`"),
    ] {
        let project = Project::library("bad-depth", "");
        project.accept(&format!("a = {entry}"));
        project.tailwise("check").fails_with(reason);
    }
}

#[test]
#[ignore = "needs the target wasm32-unknown-unknown"]
fn on_wasm_a_limit_protects_if_its_levels_fit_one_mebibyte() {
    let check = |project: &Project, limit: &str| {
        let source = format!(
            "#[tailwise::deep(limit = {limit}, error = ())]
            pub fn parse(most: u32) -> Result<u8, ()> {{
                let mut scratch = [1u8; 10_000];
                Ok(parse(most)? + std::hint::black_box(&mut scratch)[0])
            }}"
        );
        project.write("src/lib.rs", &source);
        Outcome::of(&mut project.tailwise_command("check --target wasm32-unknown-unknown"))
    };
    let project = Project::library("wasm-limit", "");
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    assert!(
        check(&project, "100")
            .exits_with(0)
            .stdout
            .contains("1 within a `limit`")
    );
    assert!(
        check(&project, "110")
            .exits_with(1)
            .stdout
            .contains("1 MiB of stack holds only")
    );
    assert!(
        check(&project, "most")
            .exits_with(1)
            .stdout
            .contains("its `limit` is no constant")
    );
}
