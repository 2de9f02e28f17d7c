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
fn without_a_source_it_says_what_to_pass() {
    let project = Project::library("no-source", COUNT);
    project
        .tailwise("fix --allow-no-vcs")
        .fails_with("pass `--runtime-path PATH`");
    project
        .tailwise("fix --allow-no-vcs --runtime-path src")
        .fails_with("holds no `tailwise` crate");
    assert_eq!(project.read("src/lib.rs"), COUNT);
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
            "tailwise = { git = 'file:///a\"b' }",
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
        "tailwise = { path = \"../vendor/crates/tailwise\" }"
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
    let project = Project::library(
        "renamed",
        &format!("#[derive(Clone)]\nstruct T(Vec<T>);\n{COUNT}"),
    );
    let dependency =
        format!("[dependencies]\nmy-tw = {{ package = \"tailwise\", path = {RUNTIME:?} }}\n");
    project.append("Cargo.toml", &dependency);
    let manifest = project.read("Cargo.toml");
    project.tailwise("fix --allow-no-vcs").exits_with(0);
    assert_eq!(project.read("Cargo.toml"), manifest);
    let attributes =
        "#[derive(my_tw::deep::Clone)]\n#[derive(my_tw::deep::Drop)]\n#[deep(crate = my_tw)]\n";
    let expected = format!("{attributes}struct T(Vec<T>);\n#[my_tw::deep(crate = my_tw)]\n{COUNT}");
    assert_eq!(project.read("src/lib.rs"), expected);
}

#[test]
fn an_optional_dependency_is_not_relied_on() {
    let project = Project::library("optional", COUNT);
    let dependency =
        format!("[dependencies]\ntailwise = {{ path = {RUNTIME:?}, optional = true }}\n");
    project.append("Cargo.toml", &dependency);
    project.fix("").fails_with("some builds only");
}
