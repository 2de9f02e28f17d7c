//! How `fix` gives a package the runtime.

use crate::COUNT;
use crate::project::{Project, RUNTIME, manifest};

fn added_lines(project: &Project, flags: &str) -> Vec<String> {
    let diff = project
        .tailwise(&format!("fix --diff {flags}"))
        .exits_with(0)
        .stdout;
    let added = diff.lines().filter(|line| !line.starts_with("+++"));
    added
        .filter_map(|line| line.strip_prefix('+'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn without_a_flag_the_runtime_is_that_of_the_command() {
    let project = Project::library("no-source", COUNT);
    project
        .tailwise("fix --allow-no-vcs --runtime-path src")
        .fails_with("holds no `tailwise` crate");
    let checkout = std::fs::canonicalize(RUNTIME).unwrap();
    assert_eq!(
        added_lines(&project, "")[2],
        format!("tailwise = {{ version = \"0.1.0\", path = {checkout:?} }}")
    );
}

#[test]
fn a_rust_version_below_the_runtimes_stops_it() {
    let project = Project::library("old-rust", COUNT);
    project.replace(
        "Cargo.toml",
        "\"2024\"",
        "\"2021\"\nrust-version = \"1.70\"",
    );
    let manifest = project.read("Cargo.toml");
    for flag in ["", "--behind deep"] {
        let refusal = project.fix(flag).exits_with(2).stderr;
        for text in [
            "`fix --limit`",
            "raise `rust-version` to 1.85",
            "`--ignore-rust-version`",
        ] {
            assert!(refusal.contains(text), "{refusal}");
        }
    }
    assert_eq!(
        (project.read("Cargo.toml"), &*project.read("src/lib.rs")),
        (manifest, COUNT)
    );
    assert!(
        added_lines(&project, "--ignore-rust-version")
            .iter()
            .any(|line| line.starts_with("tailwise = "))
    );
}

#[test]
fn a_library_that_may_be_published_is_told_that_it_then_cannot_be() {
    let project = Project::library("publishable", COUNT);
    let said = || project.fix("--diff --behind deep").exits_with(0).stderr;
    assert!(said().contains("`cargo package` will fail for `publishable`"));
    project.append("Cargo.toml", "publish = false\n");
    assert!(!said().contains("cargo package"));
}

#[test]
fn behind_a_feature_no_locked_version_moves() {
    let project = Project::library("old-lock", COUNT);
    project.append("Cargo.toml", "[dependencies]\nlibc = \"0.2\"\n");
    project.cargo("update libc --precise 0.2.150").exits_with(0);
    let files = || ["Cargo.toml", "Cargo.lock", "src/lib.rs"].map(|it| project.read(it));
    let before = files();
    project
        .fix("--behind deep")
        .fails_with("the locked `libc 0.2.150`");
    assert_eq!(files(), before);
}

#[test]
fn behind_a_feature_the_crate_is_as_before_without_it() {
    let source = "#[cfg(feature = \"serde\")]
use serde::Serialize;

/// A tree.
#[derive(Clone, Default, Debug)]
#[cfg_attr(feature = \"serde\", derive(Serialize))]
#[cfg_attr(feature = \"serde\", serde(rename_all = \"UPPERCASE\"))]
pub struct Tree {
    children: Vec<Tree>,
}

pub fn fork(children: Vec<Tree>) -> Tree {
    Tree { children }
}

pub fn size(tree: &Tree) -> usize {
    tree.children.iter().map(size).sum::<usize>() + 1
}
";
    let project = Project::library("behind", source);
    let tables =
        "[dependencies]\nserde = { version = \"1\", features = [\"derive\"], optional = true }\n";
    project.append("Cargo.toml", tables);
    project.fix("--behind deep --features serde").exits_with(0);
    let files = || {
        ["Cargo.toml", "src/lib.rs"]
            .map(|file| project.read(file))
            .join("\n")
    };
    let after = files();
    let checkout = std::fs::canonicalize(RUNTIME).unwrap();
    insta::assert_snapshot!(
        "behind",
        after.replace(checkout.to_str().unwrap(), "RUNTIME")
    );
    project.cargo("fmt --check").exits_with(0);
    for features in ["serde", "deep", "serde,deep"] {
        let build = project
            .cargo(&format!("check --features {features}"))
            .exits_with(0);
        assert!(!build.stderr.contains("warning"), "{}", build.stderr);
        let tree = project.cargo(&format!("tree --features {features}")).stdout;
        assert_eq!(tree.contains("tailwise"), features.contains("deep"));
    }
    // The optional dependency now says which feature the edits go under.
    project.fix("--features serde").exits_with(0);
    assert_eq!(files(), after);
}

#[test]
fn a_no_std_member_does_not_inherit_std() {
    let project = Project::empty();
    let shared = format!("[workspace.dependencies]\ntailwise.path = {RUNTIME:?}\n");
    project.write(
        "Cargo.toml",
        &format!("[workspace]\nresolver = \"3\"\nmembers = [\"bare\"]\n{shared}"),
    );
    project.write("bare/Cargo.toml", &manifest("bare"));
    project.write("bare/src/lib.rs", &format!("#![no_std]\n{COUNT}"));
    project.pin_versions();
    project.fix("--breaking").exits_with(0);
    let features = project.cargo("tree --edges features").exits_with(0).stdout;
    assert!(
        features.contains("tailwise feature \"alloc\"")
            && features.matches("tailwise feature").count() == 1,
        "{features}"
    );
}

#[test]
fn a_no_std_crate_that_always_links_std_gets_the_growing_stack() {
    let project = Project::library(
        "links-std",
        &format!("#![no_std]\nextern crate std;\n{COUNT}"),
    );
    let added = added_lines(&project, "");
    assert!(
        !added[2].contains("default-features") && added[3] == "#[tailwise::deep]",
        "{added:?}"
    );
    project.replace("src/lib.rs", "extern", "#[cfg(test)] extern");
    assert_eq!(added_lines(&project, "--breaking")[3], "#[tailwise::cps]");
}

#[test]
fn a_git_url_stays_text() {
    let added = added_lines(
        &Project::library("from-git", COUNT),
        "--runtime-git file:///a\"b",
    );
    assert_eq!(
        added[1..],
        [
            "[dependencies]",
            "tailwise = { version = \"0.1.0\", git = 'file:///a\"b' }",
            "#[tailwise::deep]"
        ]
    );
}

#[test]
fn a_relative_path_starts_at_each_manifest_and_a_shared_dependency_comes_first() {
    let project = Project::empty();
    project.write("Cargo.toml", "[workspace]\nmembers = [\"member\"]\n");
    project.write(
        "member/Cargo.toml",
        &(manifest("member") + "[dependencies]\n"),
    );
    project.write("member/src/lib.rs", COUNT);
    project.write("vendor/crates/tailwise/Cargo.toml", &manifest("tailwise"));
    let added = added_lines(&project, "--runtime-path vendor");
    assert_eq!(
        added[0],
        "tailwise = { version = \"0.1.0\", path = \"../vendor/crates/tailwise\" }"
    );
    project.append(
        "Cargo.toml",
        &format!("[workspace.dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    assert_eq!(
        added_lines(&project, "")[0],
        "tailwise = { workspace = true }"
    );
}

#[test]
fn recursion_in_tests_needs_only_a_development_dependency() {
    let project = Project::library("in-tests", "");
    project.write("tests/deep.rs", COUNT);
    assert_eq!(
        added_lines(&project, "--tests --runtime-git file:///a")[1],
        "[dev-dependencies]"
    );
}

#[test]
fn a_no_std_crate_ties_the_runtime_to_its_std_feature() {
    let project = Project::library("portable", &format!("#![no_std]\n{COUNT}"));
    let features =
        "[features]\ndefault = [\"std\"]\nstd = [\n    \"other\", # why\n]\nother = []\n";
    project.append("Cargo.toml", features);
    project.fix("").exits_with(0);
    let manifest = project.read("Cargo.toml");
    assert!(
        manifest.contains("std = [\n    \"tailwise/std\",\n    \"other\", # why\n]"),
        "{manifest}"
    );
    assert!(
        manifest.ends_with(", default-features = false }\n"),
        "{manifest}"
    );
    // Without `std` the stack cannot grow, so the guard does not count.
    project
        .tailwise("check --no-default-features")
        .exits_with(1);
}

#[test]
fn a_renamed_dependency_is_used_as_it_is() {
    let nests = "pub fn run() { std::env::args().fold(T(vec![]), |it, _| T(vec![it.clone()])); }\n";
    let project = Project::library(
        "renamed",
        &format!("#[derive(Clone)]\nstruct T(Vec<T>);\n{COUNT}{nests}"),
    );
    let dependency =
        format!("[dependencies]\nmy-tw = {{ package = \"tailwise\", path = {RUNTIME:?} }}\n");
    project.append("Cargo.toml", &dependency);
    let manifest = project.read("Cargo.toml");
    project.tailwise("fix --allow-no-vcs").exits_with(0);
    assert_eq!(project.read("Cargo.toml"), manifest);
    let attributes = "#[derive(my_tw::deep::Clone, my_tw::deep::Drop)]\n#[deep(crate = my_tw)]\n";
    let expected =
        format!("{attributes}struct T(Vec<T>);\n#[my_tw::deep(crate = my_tw)]\n{COUNT}{nests}");
    assert_eq!(project.read("src/lib.rs"), expected);
}

#[test]
fn an_optional_dependency_is_used_behind_its_feature() {
    let project = Project::library("optional", COUNT);
    let dependency =
        format!("[dependencies]\ntailwise = {{ path = {RUNTIME:?}, optional = true }}\n");
    project.append("Cargo.toml", &dependency);
    project.append("Cargo.toml", "[features]\nsafe = [\"dep:tailwise\"]\n");
    assert_eq!(
        added_lines(&project, ""),
        ["#[cfg_attr(feature = \"safe\", tailwise::deep)]"]
    );
}

#[test]
fn a_loop_asks_for_an_allocator_only_where_the_crate_has_one() {
    let source = "#![no_std]\npub fn last(n: u64) -> u8 { if n == 0 { 0 } else { last(n - 1) } }\n";
    let project = Project::library("no-allocator", source);
    let has_alloc = || {
        added_lines(&project, "")
            .concat()
            .contains("features = [\"alloc\"]")
    };
    assert!(!has_alloc());
    project.append("src/lib.rs", "extern crate alloc;\n");
    assert!(has_alloc());
}
