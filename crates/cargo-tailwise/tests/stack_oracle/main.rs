//! Holds the bounds of `stack` to a painted stack.
//!
//! Each program fills its stack with a pattern, runs, and prints how far the pattern is gone. A program
//! whose first line says "worst path" takes that, and must then be close to its bound.

#[path = "../commands/project.rs"]
mod project;

mod firmware;
mod native;
mod wasm;

use std::path::Path;
use std::process::Command;

use project::{Outcome, Project};
use serde_json::Value;

/// A copy of a package, in a `folder` of one test's own.
fn package(name: &str, folder: &str) -> Project {
    let project = Project::at(
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("stack-oracle/{folder}-{name}")),
    );
    project.copy_from(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/stack_oracle/packages")
            .join(name),
    );
    project.replace(
        "Cargo.toml",
        "\"../../../../../tailwise\"",
        &format!("{:?}", project::RUNTIME),
    );
    project
}

const OTHER_TARGET_DIRECTORY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/stack-oracle/target");

/// Without the variables by which the test's own cargo chooses its toolchain.
fn with_other_rust(mut command: Command) -> Command {
    command
        .env_remove("CARGO")
        .env_remove("RUSTC")
        .env_remove("RUSTUP_TOOLCHAIN")
        .env_remove("LD_LIBRARY_PATH");
    command.env("CARGO_TARGET_DIR", OTHER_TARGET_DIRECTORY);
    command
}

fn programs(project: &Project) -> Vec<String> {
    let files = project.root.join("src/bin").read_dir().unwrap();
    let mut names = Vec::from_iter(files.map(|it| {
        it.unwrap()
            .path()
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned()
    }));
    names.sort();
    names
}

/// Compares the worst stack of this `kind` with the run, and returns what is wrong.
fn compare(
    project: &Project,
    (name, profile): (&str, &str),
    kind: &str,
    mut stack: Command,
    mut run: Command,
) -> Option<String> {
    let rows = Outcome::of(&mut stack);
    assert!(matches!(rows.code, Some(0 | 1)), "{}", rows.stderr);
    let rows = rows
        .stdout
        .lines()
        .map(|it| serde_json::from_str::<Value>(it).unwrap());
    let row = rows
        .filter(|it| it["kind"] == kind)
        .max_by_key(|it| it["bytes"].as_u64())
        .unwrap();
    let run = Outcome::of(&mut run).exits_with(0);
    // qemu prints on stderr.
    let said = run.stdout + &run.stderr;
    let peak: u64 = said
        .rsplit_once("peak ")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let bound = row["bytes"].as_u64().unwrap();
    let is_worst = project
        .read(&format!("src/bin/{name}.rs"))
        .lines()
        .next()
        .unwrap()
        .contains("worst path");
    let line = format!(
        "{name:16} {profile:8} peak {peak:>9}, {} {bound:>9} ({:+.1}%)",
        row["answer"],
        100.0 * (bound as f64 / peak as f64 - 1.0)
    );
    println!(
        "{line}{}",
        if is_worst { ", on the worst path" } else { "" }
    );
    let holds = row["answer"] == "at-most"
        && bound >= peak
        && (!is_worst || bound - peak <= (peak / 10).max(256));
    (!holds).then(|| format!("{line} {}", row["unknown"]))
}
