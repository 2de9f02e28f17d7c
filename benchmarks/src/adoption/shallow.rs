//! Instructions on ordinary input, for a published crate and for its copy after `fix --breaking`.
//! It needs valgrind, whose counts do not depend on the machine's load.

use std::path::PathBuf;
use std::process::{Command, Output};

use super::package::{Package, checkout, succeed};
use crate::harness::Report;

pub fn json() -> Report {
    compare("json", "0.12.4", include_str!("programs/json.rs"))
}

pub fn sqlparser() -> Report {
    compare("sqlparser", "0.9.0", include_str!("programs/sqlparser.rs"))
}

fn compare(name: &str, version: &str, program: &str) -> Report {
    let package: Package = Package::new(name, &format!("{name} = \"={version}\""), program);
    // Both builds take the copy, so that they differ in nothing but the repairs.
    let _ = std::fs::remove_dir_all(package.root.join("vendor"));
    succeed(&mut package.cargo(&["vendor"]));
    let copy: PathBuf = package.root.join("vendor").join(name);
    let package: Package = Package::new(name, &format!("{name}.path = {copy:?}"), program);
    let (published, answer): (f64, Vec<u8>) = instructions(&package);

    let mut fix: Command = Command::new(env!("CARGO"));
    fix.args([
        "run",
        "--quiet",
        "-p",
        "cargo-tailwise",
        "--",
        "fix",
        "--breaking",
        "--allow-no-vcs",
        "--allow-dirty",
    ]);
    fix.args(["-p", name, "--manifest-path"])
        .arg(package.root.join("Cargo.toml"));
    let fixed: Output = fix
        .arg("--runtime-path")
        .arg(checkout())
        .current_dir(checkout())
        .output()
        .expect("cargo");
    // It exits with 1 where a drop is left to `Deep<T>`.
    assert!(
        matches!(fixed.status.code(), Some(0 | 1)),
        "{}",
        String::from_utf8_lossy(&fixed.stderr)
    );

    let (repaired, repaired_answer): (f64, Vec<u8>) = instructions(&package);
    assert_eq!(repaired_answer, answer);
    Report::default()
        .figure("published", published / 1e6, "M instructions")
        .figure("after fix", repaired / 1e6, "M instructions")
        .at_most("after fix", 1.005, "published")
}

/// What the package's program costs, and what it prints.
fn instructions(package: &Package) -> (f64, Vec<u8>) {
    succeed(&mut package.cargo(&["build", "--release"]));
    let mut valgrind: Command = Command::new("valgrind");
    let output: Output = succeed(
        valgrind
            .arg("--tool=callgrind")
            .arg(package.release_program())
            .current_dir(package.root.join("target")),
    );
    let log: std::borrow::Cow<'_, str> = String::from_utf8_lossy(&output.stderr);
    let count: Option<f64> = log
        .split("Collected :")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    (count.expect("callgrind's total"), output.stdout)
}
