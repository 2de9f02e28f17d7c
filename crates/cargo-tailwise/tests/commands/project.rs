//! A package in a scratch folder, and the command run on it.
#![allow(dead_code, reason = "several test binaries share this module")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tailwise");

pub struct Project {
    pub root: PathBuf,
    _folder: Option<TempDir>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// An empty folder outside any repository, with a space and another script in its path.
    pub fn empty() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("tail wisé")
            .tempdir()
            .unwrap();
        Self {
            root: folder.path().to_owned(),
            _folder: Some(folder),
        }
    }

    /// A folder that stays when the test ends.
    pub fn at(root: PathBuf) -> Self {
        if root.exists() {
            fs::remove_dir_all(&root).unwrap();
        }
        fs::create_dir_all(&root).unwrap();
        Self::existing(root)
    }

    pub fn existing(root: PathBuf) -> Self {
        Self {
            root,
            _folder: None,
        }
    }

    /// A copy of a package from the registry, in a folder that stays.
    pub fn published(name: &str, version: &str, root: PathBuf) -> Self {
        let words = format!("info --quiet {name}@{version}");
        Outcome::of(&mut Self::empty().command(env!("CARGO"), &words)).exits_with(0);
        let home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cargo"));
        let source = (home.join("registry/src").read_dir().unwrap())
            .map(|registry| registry.unwrap().path().join(format!("{name}-{version}")))
            .find(|folder| folder.exists());
        let project = Self::at(root);
        project.copy_from(&source.unwrap());
        project
    }

    /// A library. All tests share a target directory, so each needs a name of its own.
    pub fn library(name: &str, source: &str) -> Self {
        let project = Self::empty();
        project.write("Cargo.toml", &manifest(name));
        project.write("src/lib.rs", source);
        project.pin_versions();
        project
    }

    pub fn program(name: &str, source: &str) -> Self {
        let project = Self::empty();
        project.write("Cargo.toml", &manifest(name));
        project.write("src/main.rs", source);
        project.pin_versions();
        project
    }

    /// Adds a library that is no member of the workspace. The manifest then ends in `[dependencies]`.
    pub fn with_dependency(self, name: &str, source: &str) -> Self {
        self.write(&format!("{name}/Cargo.toml"), &manifest(name));
        self.write(&format!("{name}/src/lib.rs"), source);
        let tables =
            format!("[workspace]\nexclude = ['{name}']\n[dependencies]\n{name}.path = '{name}'\n");
        self.append("Cargo.toml", &tables);
        self
    }

    pub fn accept(&self, entries: &str) {
        self.append(
            "Cargo.toml",
            &format!("[package.metadata.tailwise.accept]\n{entries}\n"),
        );
    }

    pub fn fixture(name: &str) -> Self {
        Self::copy_of(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("tests/fixtures")
                .join(name),
        )
    }

    pub fn copy_of(folder: &Path) -> Self {
        let project = Self::empty();
        project.copy_from(folder);
        project.replace(
            "Cargo.toml",
            "\"../../../../tailwise\"",
            &format!("{RUNTIME:?}"),
        );
        project.pin_versions();
        project
    }

    pub fn copy_from(&self, folder: &Path) {
        let mut pending = vec![folder.to_owned()];
        while let Some(path) = pending.pop() {
            let copy = self.root.join(path.strip_prefix(folder).unwrap());
            if path.is_file() {
                fs::write(copy, fs::read(&path).unwrap()).unwrap();
            } else if !path.ends_with("target") {
                fs::create_dir_all(copy).unwrap();
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            }
        }
    }

    /// Takes over the workspace's lock file, so that the runtime's dependencies are built once.
    pub fn pin_versions(&self) {
        let locked = fs::read_to_string(format!("{RUNTIME}/../../Cargo.lock")).unwrap();
        self.write("Cargo.lock", &locked);
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn append(&self, file: &str, text: &str) {
        self.write(file, &(self.read(file) + text));
    }

    pub fn replace(&self, file: &str, old: &str, new: &str) {
        self.write(file, &self.read(file).replace(old, new));
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    pub fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(words.split_whitespace())
            .current_dir(&self.root)
            .env("CARGO_TARGET_DIR", target_directory())
            .env("CARGO_INCREMENTAL", "0")
            .env_remove("CARGO_TERM_COLOR");
        command
    }

    pub fn tailwise_command(&self, words: &str) -> Command {
        self.command(
            env!("CARGO_BIN_EXE_cargo-tailwise"),
            &format!("tailwise {words}"),
        )
    }

    pub fn tailwise(&self, words: &str) -> Outcome {
        Outcome::of(&mut self.tailwise_command(words))
    }

    /// `fix`, with the runtime of this checkout and no version control.
    pub fn fix_command(&self, flags: &str) -> Command {
        let mut command = self.tailwise_command(&format!("fix --allow-no-vcs {flags}"));
        command.args(["--runtime-path", RUNTIME]);
        command
    }

    pub fn fix(&self, flags: &str) -> Outcome {
        Outcome::of(&mut self.fix_command(flags))
    }

    pub fn findings(&self, flags: &str) -> Vec<Value> {
        self.tailwise(&format!("check --message-format json {flags}"))
            .findings()
    }

    /// The findings, and the cycles that are none.
    pub fn cycles(&self, flags: &str) -> Vec<Value> {
        let listing = self.tailwise(&format!("check --all --message-format json {flags}"));
        assert!(matches!(listing.code, Some(0 | 1)), "{}", listing.stderr);
        let lines = listing.stdout.lines();
        lines.map(|it| serde_json::from_str(it).unwrap()).collect()
    }

    /// Runs cargo where `fix` has already built the macros.
    pub fn cargo(&self, words: &str) -> Outcome {
        let directory = target_directory().join("tailwise/fix");
        Outcome::of(
            self.command(env!("CARGO"), words)
                .env("CARGO_TARGET_DIR", directory),
        )
    }

    pub fn git(&self, words: &str) {
        let words = format!("-c user.name=test -c user.email=test@localhost {words}");
        Outcome::of(&mut self.command("git", &words)).exits_with(0);
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits_with(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Exit code 2, the reason on stderr, and no result.
    #[track_caller]
    pub fn fails_with(self, reason: &str) {
        assert!(self.stderr.contains(reason), "{}", self.stderr);
        assert_eq!(self.exits_with(2).stdout, "");
    }

    #[track_caller]
    pub fn findings(self) -> Vec<Value> {
        let code = i32::from(!self.stdout.is_empty());
        let stdout = self.exits_with(code).stdout;
        stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

pub fn manifest(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
}

fn target_directory() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("commands")
}

/// The members of each finding, by name and in order.
pub fn names(findings: &[Value]) -> Vec<String> {
    let members = |finding: &Value| {
        let members = finding["members"].as_array().unwrap().iter();
        let mut names: Vec<_> = members.map(|each| each["name"].as_str().unwrap()).collect();
        names.sort();
        names.join(" ")
    };
    let mut all: Vec<String> = findings.iter().map(members).collect();
    all.sort();
    all
}
