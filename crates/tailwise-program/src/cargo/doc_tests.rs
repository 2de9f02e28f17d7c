//! Compiles a workspace's doc tests, and runs none of them.
//!
//! Stable rustdoc has no flag for that, so this program stands in for it and adds the unstable one.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::wrapper::{exit_code, this_program};
use super::{CargoOptions, build_into};

/// Holds the real rustdoc.
const RUSTDOC_VARIABLE: &str = "CARGO_TAILWISE_RUSTDOC";

/// A doc test, named in a way that outlasts edits above it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocTest {
    /// Its file and the item that it documents: `src/lib.rs - Stack`.
    pub item: String,
    /// How many tests of that item come before it.
    position: usize,
}

/// The cargo command, whose output [`passed`] reads.
pub fn command(options: &CargoOptions, directory: &Path) -> Result<Command> {
    // A quiet cargo has the tests print dots.
    let quiet: bool = false;
    let mut cargo: Command = CargoOptions {
        quiet,
        ..options.clone()
    }
    .build("test");
    build_into(cargo.env("CARGO_INCREMENTAL", "0"), directory);
    cargo
        .args([
            "--doc",
            "--no-fail-fast",
            "--config=profile.test.debug=false",
        ])
        .args(["--", "--format=pretty", "--color=never"])
        .env(
            RUSTDOC_VARIABLE,
            std::env::var_os("RUSTDOC").unwrap_or("rustdoc".into()),
        )
        .env("RUSTDOC", this_program()?);
    Ok(cargo)
}

/// Runs rustdoc, if cargo started this process in its place.
pub fn stand_in(words: &[OsString]) -> Option<Result<ExitCode>> {
    let mut rustdoc: Command = Command::new(std::env::var_os(RUSTDOC_VARIABLE)?);
    rustdoc.args(words.get(1..)?);
    if words.iter().any(|word| word == "--test") {
        // Merged tests would run all the same.
        rustdoc
            .args(["-Zunstable-options", "--no-run", "--merge-doctests=no"])
            .env("RUSTC_BOOTSTRAP", "1");
    }
    Some(rustdoc.status().map(exit_code).map_err(Into::into))
}

/// Reads the lines such as `test src/lib.rs - Stack (line 5) - compile ... ok`.
pub fn passed(output: &str) -> Vec<DocTest> {
    let result = |line| -> Option<(&str, u32, bool)> {
        let (name, verdict) = str::strip_prefix(line, "test ")?.rsplit_once(" ... ")?;
        let (item, rest) = name.rsplit_once(" (line ")?;
        Some((item, rest.split_once(')')?.0.parse().ok()?, verdict == "ok"))
    };
    let mut results: Vec<(&str, u32, bool)> = output.lines().filter_map(result).collect();
    results.sort_unstable();
    let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
    let mut passed: Vec<DocTest> = Vec::new();
    for (item, _, is_ok) in results {
        let count: &mut usize = counts.entry(item).or_default();
        passed.extend(is_ok.then(|| DocTest {
            item: item.trim_end_matches([' ', '-']).to_owned(),
            position: *count,
        }));
        *count += 1;
    }
    passed
}

#[test]
fn a_doc_test_keeps_its_name_when_its_line_moves() {
    let output = |shift: u32, verdict: &str| {
        format!(
            "test a.rs - A (line {}) - compile ... ok\ntest a.rs - A (line {}) ... {verdict}\n",
            20 + shift,
            9 + shift
        )
    };
    let before = passed(&output(0, "ok"));
    assert_eq!(before.len(), 2);
    assert_eq!(passed(&output(3, "FAILED")), before[1..]);
}
