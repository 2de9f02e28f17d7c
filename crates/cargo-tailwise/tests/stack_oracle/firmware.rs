//! These need qemu, and a Rust for Cortex-M3 on `PATH`. `.ci/small-stacks` provides both.

use crate::project::{Outcome, Project};
use crate::{compare, package, programs, with_other_rust};

fn hold(project: &Project, runs: &[(&str, &str)]) {
    let wrong = runs.iter().filter_map(|&(name, profile)| {
        let flags = format!(
            "--bin {name} --profile {profile} {}",
            if name == "tasks" {
                "--features embassy-executor"
            } else {
                ""
            }
        );
        let stack = with_other_rust(
            project.tailwise_command(&format!("stack --message-format json {flags}")),
        );
        let run = with_other_rust(project.command("timeout", &format!("600 cargo run -q {flags}")));
        compare(project, (name, profile), "main", stack, run)
    });
    assert_eq!(Vec::from_iter(wrong), [] as [&str; 0]);
}

#[test]
#[ignore = "needs .ci/small-stacks"]
fn firmware_stays_within_its_bounds() {
    let project = package("firmware", "some");
    hold(
        &project,
        &["nested", "peers", "panic_message", "float", "cps"].map(|it| (it, "release")),
    );

    // Each binary has its own handlers under the same names.
    let check = |flags: &str| {
        Outcome::of(&mut with_other_rust(project.tailwise_command(&format!(
            "check --release --bin nested --bin peers {flags}"
        ))))
    };
    let found = check("--stack-size 7KiB --message-format json").findings();
    let alone = project
        .tailwise_command("check --release --bin nested --stack-size 7KiB --message-format json");
    let alone = Outcome::of(&mut with_other_rust(alone)).findings();
    assert_eq!(
        (found.len(), &found[0]["bytes_needed"]),
        (1, &alone[0]["bytes_needed"])
    );
    let unsized_run = check("").exits_with(0);
    assert!(
        unsized_run
            .stderr
            .contains("the size of the stack is not known"),
        "{}",
        unsized_run.stderr
    );
    assert!(
        unsized_run.stdout.contains("; the size of the stack"),
        "{}",
        unsized_run.stdout
    );
    project.replace(
        "Cargo.toml",
        "[package.metadata.tailwise]",
        "[package.metadata.tailwise]\nstack-size = '7KiB'",
    );
    check("").exits_with(1);
}

#[test]
#[ignore = "needs .ci/small-stacks, and takes minutes"]
fn all_firmware_in_each_profile() {
    let project = package("firmware", "all");
    let names = programs(&project);
    hold(
        &project,
        &Vec::from_iter(
            ["release", "dev"]
                .into_iter()
                .flat_map(|profile| names.iter().map(move |it| (&**it, profile))),
        ),
    );
}
