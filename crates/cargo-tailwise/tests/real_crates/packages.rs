//! Copies of published packages, which stay in `target/tmp/real-crates`.
#![allow(dead_code, reason = "two test binaries share this module")]

use std::path::{Path, PathBuf};

use crate::project::Project;

pub fn download(name: &str, version: &str, into: &str) -> Project {
    let package = Project::published(name, version, folder(into));
    package.append("Cargo.toml", "\n[workspace]\n");
    package.pin_versions();
    package
}

/// Runs the package's own tests, its doc tests too.
pub fn passed_tests(package: &Project) -> usize {
    let output = package
        .cargo("test --config profile.test.debug=false")
        .exits_with(0)
        .stdout;
    let passed = output
        .lines()
        .filter_map(|line| line.strip_prefix("test result: ok. "));
    let passed = passed.map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap());
    passed.sum()
}

pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("real-crates")
        .join(name)
}
