//! How cargo ran rustc for a crate, so that rustc and rustdoc can be run on it again.

use std::io::read_to_string;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::process;
use super::reports::variables_read;
use crate::model::Unit;

pub(super) const EXTENSION: &str = "invocation";

/// The variables that a procedural macro may read unseen. Others may hold secrets, so none is kept.
const KEPT_VARIABLES: [&str; 6] = [
    "CARGO_PKG_",
    "CARGO_MANIFEST_",
    "CARGO_CRATE_NAME",
    "CARGO_BIN_",
    "OUT_DIR",
    "RUSTUP_TOOLCHAIN",
];

/// What only the wrapper sees.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub directory: PathBuf,
    pub program: PathBuf,
    /// Without those that write files.
    pub arguments: Vec<String>,
    environment: Vec<(String, String)>,
    pub is_incremental: bool,
    pub is_linked: bool,
    /// For a member, what `rustc -vV` prints.
    pub compiler: String,
    /// For a member, its configuration.
    pub cfg: Vec<String>,
}

impl Record {
    /// For the wrapper, whose own directory and environment are those of rustc.
    pub fn new(program: &Path, arguments: &[String]) -> Result<Self> {
        let mut kept: Vec<String> = Vec::new();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if word == "--out-dir" {
                words.next();
            } else if !word.starts_with("--emit=") && !word.starts_with("-Cextra-filename=") {
                kept.push(word.clone());
            }
        }
        let is_kept = |name: &str| KEPT_VARIABLES.iter().any(|start| name.starts_with(start));
        Ok(Self {
            directory: std::env::current_dir()?,
            program: program.to_owned(),
            arguments: kept,
            environment: environment().filter(|it| is_kept(&it.0)).collect(),
            ..Self::default()
        })
    }
}

impl Unit {
    pub(super) fn record(&self) -> Result<Record> {
        self.read(EXTENSION, |file| {
            Ok(serde_json::from_str(&read_to_string(file)?)?)
        })
    }

    /// rustc with this crate's directory and variables, and with those of its flags in `kept`.
    pub(crate) fn rustc(&self, kept: &str) -> Result<Command> {
        self.command(None, kept)
    }

    /// The same for that compiler's rustdoc, unless the user has chosen another.
    pub(crate) fn rustdoc(&self, kept: &str) -> Result<Command> {
        let program: PathBuf = match std::env::var_os("RUSTDOC") {
            Some(chosen) => chosen.into(),
            None => {
                let sysroot: String =
                    process::output(self.rustc("")?.arg("--print=sysroot"), "")?.stdout;
                Path::new(sysroot.trim_end()).join("bin").join("rustdoc")
            }
        };
        self.command(Some(program), kept)
    }

    fn command(&self, program: Option<PathBuf>, kept: &str) -> Result<Command> {
        let record: Record = self.record()?;
        let rules: String = self.read("d", |file| Ok(read_to_string(file)?))?;
        let mut command: Command = Command::new(program.unwrap_or(record.program));
        command
            .args(
                flags(&record.arguments, kept)
                    .into_iter()
                    .flat_map(<[&str; 2]>::from),
            )
            .envs(record.environment)
            .envs(variables_read(&rules))
            .current_dir(record.directory);
        Ok(command)
    }
}

/// Each of the flags in `wanted`, which has spaces between them, with its value.
pub(super) fn flags<'a>(arguments: &'a [String], wanted: &str) -> Vec<(&'a str, &'a str)> {
    let mut found: Vec<(&str, &str)> = Vec::new();
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let (flag, value): (&str, &str) = match word.starts_with("--") {
            true => word.split_once('=').unwrap_or((word, "")),
            false => word.split_at_checked(2).unwrap_or_default(),
        };
        if wanted.split_whitespace().any(|it| it == flag) {
            let value: Option<&str> = Some(value)
                .filter(|it| !it.is_empty())
                .or_else(|| words.next());
            found.extend(value.map(|value| (flag, value)));
        }
    }
    found
}

pub(super) fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, _)| !name.ends_with("MAKEFLAGS"))
}

#[test]
fn a_flag_is_found_however_its_value_is_attached() {
    let arguments = [
        "--cfg",
        "a",
        "--cfg=b=\"c\"",
        "-Lhere",
        "-L",
        "there",
        "--check-cfg",
        "d",
        "é.rs",
    ]
    .map(String::from);
    let expected = [
        ("--cfg", "a"),
        ("--cfg", "b=\"c\""),
        ("-L", "here"),
        ("-L", "there"),
    ];
    assert_eq!(flags(&arguments, "--cfg -L"), expected);
}
