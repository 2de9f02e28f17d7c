//! What counts as protection.

use crate::project::{Project, names};

#[test]
fn only_the_cycles_that_pass_no_guard_are_left() {
    let project = Project::fixture("protected");
    let leaks = names(&project.findings(""));
    assert!(
        leaks.iter().all(|members| members.contains("leak")),
        "{leaks:#?}"
    );
    insta::assert_snapshot!("leaks", leaks.join("\n"));

    let findings = project.findings("--no-default-features");
    let (guards, lowered): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .partition(|each| each["members"][0]["file"] == "src/guards.rs");
    assert!(
        names(&lowered)
            .iter()
            .all(|members| leaks.contains(members))
    );
    insta::assert_snapshot!("without_growth", names(&guards).join("\n"));
}

#[test]
fn stacker_protects_too() {
    let project = Project::library(
        "with-stacker",
        "pub fn grown(n: u8) -> u8 { stacker::maybe_grow(1, 2, || grown(n)) + 1 }
        pub fn generic<T>(value: T) -> u8 { stacker::maybe_grow(1, 2, || generic(value)) + 1 }",
    );
    project.append("Cargo.toml", "[dependencies]\nstacker = \"0.1\"\n");
    project.tailwise("check").exits_with(0);
}
