//! `explain`, `trace` and `growth`, run as a user runs them.

mod assembly;
mod explain;
mod failures;
mod growth;
mod guide;
mod packages;
mod page;
mod trace;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const NUMBERS: &str = include_str!("files/numbers.rs");
const STRUCTURES: &str = include_str!("files/structures.rs");
const FAILING: &str = include_str!("files/failing.rs");

/// A directory outside any package, and a temporary directory that each command must leave empty.
struct Folder {
    files: TempDir,
    temporary: TempDir,
}

struct Output {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self {
            files: TempDir::with_prefix("a folder é ").unwrap(),
            temporary: TempDir::with_prefix("scratch é ").unwrap(),
        };
        for (name, text) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-tailwise"));
        command
            .args(["tailwise", "--color=never"])
            .args(arguments)
            .current_dir(&self.files)
            .env_remove("CARGO_TARGET_DIR")
            .env("TMPDIR", self.temporary.path())
            .env(
                "TAILWISE_CACHE",
                Path::new(env!("CARGO_TARGET_TMPDIR")).join("inspect"),
            );
        command
    }

    fn assert_no_scratch_files(&self) {
        let left: Vec<_> = fs::read_dir(&self.temporary).unwrap().collect();
        assert!(left.is_empty(), "{left:?}");
    }

    /// The second argument is the file, which has to stay as it is.
    fn run(&self, arguments: &[&str]) -> Output {
        let before = fs::read(self.path(arguments[1])).ok();
        let output = self.command(arguments).output().unwrap();
        assert_eq!(before, fs::read(self.path(arguments[1])).ok());
        self.assert_no_scratch_files();
        Output {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn ok(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
        assert!(!output.stderr.contains("warning"), "{}", output.stderr);
        output.stdout
    }
}

fn file(text: &str) -> Folder {
    Folder::with(&[("a.rs", text)])
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// A trace without the stack's size, which depends on the compiler.
fn steps(trace: &str) -> Vec<&str> {
    trace
        .lines()
        .map(|line| line.split(", peak stack").next().unwrap())
        .collect()
}

/// The orders of calls, depth, stack and heap in a table of `growth`.
#[track_caller]
fn orders(table: &str, version: &str) -> String {
    let line = table.lines().find_map(|line| line.strip_prefix(version));
    let line = line.unwrap_or_else(|| panic!("no {version} in:\n{table}"));
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}
