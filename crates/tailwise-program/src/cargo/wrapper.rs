//! This program as cargo's wrapper around rustc.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Output, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::outputs::{FRAME_FLAGS, IR_FLAGS, Outputs};
use super::record::{self, Record};
use super::shipping::{self, Shipping};

const MODE_VARIABLE: &str = "CARGO_TAILWISE_WRAPPER";
pub(super) const STAMP_VARIABLE: &str = "CARGO_TAILWISE_STAMP";

pub(super) const FLAGS_VARIABLE: &str = "CARGO_TAILWISE_FLAGS";

/// The `--cfg` that marks the crate whose [`Invocation`] is wanted, and the start of the answer.
pub(super) const WANTED: &str = "TAILWISE_INSPECT";

/// The flags with a value that say what a crate is, and not what is made of it.
const KEPT_FLAGS: &str = "--crate-name --edition --cfg --extern --target -L -l";

/// Codegen options that would put off the code, or its frame sizes, until link time. [`Shipping`] has its own `lto`.
const DROPPED: [&str; 4] = ["lto", "linker-plugin-lto", "incremental", "split-debuginfo"];

/// What the wrapper is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Without optimisation, whatever the profile says, so that every call is still there.
    Calls,
    /// With the profile's optimisation, for the sizes of its frames.
    Optimised,
    /// To hand back the command line of one crate, in place of compiling it.
    Invocation,
    /// The same, and to give the crates that it links to the flags in [`FLAGS_VARIABLE`].
    Linked,
}

/// What rustc needs to compile a crate, besides its root.
#[derive(Default, Deserialize, Serialize)]
pub struct Invocation {
    /// Each flag with its value.
    pub flags: Vec<(String, String)>,
    /// The variables that cargo and the build script have set, among all others.
    pub environment: Vec<(String, String)>,
    pub(super) record: Record,
}

impl Invocation {
    /// That of a file that is in no package.
    pub fn alone(edition: &str) -> Self {
        let flags: [(&str, &str); 2] = [("--crate-name", "scratch"), ("--edition", edition)];
        Self {
            flags: flags
                .map(|(flag, value)| (flag.to_owned(), value.to_owned()))
                .into(),
            ..Self::default()
        }
    }
}

impl Mode {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Optimised => "optimised",
            Self::Invocation => "invocation",
            Self::Linked => "linked",
        }
    }

    /// Has `cargo` run this program in place of rustc.
    pub(super) fn wrap(self, cargo: &mut Command) -> Result<()> {
        let program: PathBuf = this_program()?;
        // Otherwise the dependencies are those of the user's own builds.
        if self != Self::Invocation {
            cargo.env("RUSTC_WRAPPER", &program);
        }
        cargo.env("RUSTC_WORKSPACE_WRAPPER", &program);
        cargo.env(MODE_VARIABLE, self.name());
        Ok(())
    }

    /// The mode, if cargo started this process in place of rustc.
    pub fn of_this_process() -> Option<Self> {
        let name: OsString = std::env::var_os(MODE_VARIABLE)?;
        [Self::Calls, Self::Optimised, Self::Invocation, Self::Linked]
            .into_iter()
            .find(|mode| name == mode.name())
    }
}

pub fn this_program() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find this program's path")
}

/// Runs the compiler that `words` name, after this program's own path.
pub fn run(mode: Mode, words: &[OsString]) -> Result<ExitCode> {
    // For the workspace's own crates, cargo puts both wrappers before rustc.
    let is_member: bool = words.get(1) == std::env::var_os("RUSTC_WORKSPACE_WRAPPER").as_ref();
    let (rustc, given): (&OsString, &[OsString]) = (words.get(1 + usize::from(is_member)..))
        .and_then(<[OsString]>::split_first)
        .context("the wrapper was given no compiler")?;
    let arguments: Vec<String> = expanded(given)?;
    if arguments.iter().any(|each| each == WANTED) {
        println!(
            "{WANTED}{}",
            serde_json::to_string(&invocation(rustc.as_ref(), arguments)?)?
        );
        // A failure, so that cargo asks again the next time.
        return Ok(ExitCode::FAILURE);
    }
    let Some(stem) =
        checked_crate(&arguments).filter(|_| matches!(mode, Mode::Calls | Mode::Optimised))
    else {
        let mut command: Command = Command::new(rustc);
        command.args(given);
        // A build script that probes the compiler has no `metadata`, and must not take it for a nightly one.
        let has = |start: &str| arguments.iter().any(|it| it.starts_with(start));
        if mode == Mode::Linked && has("--target") && has("metadata=") {
            command
                .args(std::env::var(FLAGS_VARIABLE)?.split_whitespace())
                .env("RUSTC_BOOTSTRAP", "1");
        }
        return Ok(exit_code(command.status()?));
    };
    let shipping: Option<Shipping> = (mode == Mode::Optimised).then(|| Shipping::of(&arguments));
    let is_incremental: bool =
        mode == Mode::Calls && arguments.iter().any(|it| it.starts_with("incremental="));
    let mut arguments: Vec<String> = without_conflicts(arguments);
    let has = |start: &str| -> bool { arguments.iter().any(|each| each.starts_with(start)) };
    // Their default follows the optimisation level, which is about to be overridden.
    if has("-Copt-level=") && !has("-Copt-level=0") && !has("-Cdebug-assertions") {
        arguments.push("-Cdebug-assertions=off".to_owned());
    }
    let mut record: Record = Record::new(rustc.as_ref(), &arguments)?;
    record.is_incremental = is_incremental;
    record.is_linked = shipping.as_ref().is_some_and(|it| it.is_linked);
    let mut outputs: Outputs = Outputs::start(&stem, is_incremental);
    match shipping {
        Some(shipping) => arguments = shipping.added_to(&arguments),
        // With `-Clink-dead-code`, an `#[inline(always)]` function is only inlined within its own codegen unit.
        None => arguments.extend(outputs.flags(is_member)),
    }
    let mut command: Command = Command::new(rustc);
    let list: PathBuf = stem.with_added_extension("arguments");
    if given.iter().any(is_list_file) {
        std::fs::write(&list, arguments.join("\n"))?;
        command.arg(format!("@{}", list.display()));
    } else {
        command.args(&arguments);
    }
    if is_member {
        let mut query: Command = Command::new(rustc);
        let cfg: Output = query.args(command.get_args()).arg("--print=cfg").output()?;
        record.cfg = cfg.stdout.lines().collect::<Result<_, _>>()?;
        record.compiler = String::from_utf8(Command::new(rustc).arg("-vV").output()?.stdout)?;
    }
    std::fs::write(
        stem.with_added_extension(record::EXTENSION),
        serde_json::to_vec(&record)?,
    )?;
    // It lets a stable compiler take the `-Z` flags. Build scripts and cargo do not see it.
    command.env("RUSTC_BOOTSTRAP", "1");
    command.args(
        record
            .is_linked
            .then_some(shipping::LINKING)
            .into_iter()
            .flatten(),
    );
    let mut child: Child = (command.args(added_flags(mode, is_member)))
        .stderr(Stdio::piped())
        .spawn()?;
    for line in BufReader::new(child.stderr.take().context("rustc has no stderr")?).split(b'\n') {
        let mut line: Vec<u8> = line?;
        if outputs
            .take_remark(&String::from_utf8_lossy(&line))
            .is_none()
        {
            line.push(b'\n');
            std::io::stderr().write_all(&line)?;
        }
    }
    let status: ExitStatus = child.wait()?;
    if status.code().is_some() {
        outputs.finish(status.success())?;
    }
    if status.success() && is_member {
        let mut rules: File = File::options()
            .append(true)
            .open(stem.with_added_extension("d"))?;
        writeln!(
            rules,
            "# env-dep:{STAMP_VARIABLE}={}",
            std::env::var(STAMP_VARIABLE)?
        )?;
    }
    Ok(exit_code(status))
}

fn invocation(rustc: &Path, arguments: Vec<String>) -> Result<Invocation> {
    let mut flags: Vec<(String, String)> = Vec::new();
    for (flag, value) in record::flags(&arguments, KEPT_FLAGS) {
        // A library is compiled against the metadata alone, but a program is linked.
        let linkable: Option<String> =
            (value.strip_suffix(".rmeta")).map(|it| format!("{it}.rlib"));
        flags.extend(
            (linkable.into_iter().chain([value.to_owned()])).map(|it| (flag.to_owned(), it)),
        );
    }
    let environment: Vec<(String, String)> = record::environment().collect();
    Ok(Invocation {
        flags,
        environment,
        record: Record::new(rustc, &without_conflicts(arguments))?,
    })
}

pub(super) fn added_flags(mode: Mode, is_member: bool) -> Vec<&'static str> {
    let mut flags: Vec<&str> = [&IR_FLAGS[..], &FRAME_FLAGS].concat();
    if mode == Mode::Calls {
        flags.extend(["--emit=mir", "-Copt-level=0"]);
        flags.extend(["-Ztrim-diagnostic-paths=no", "-Zmir-include-spans=on"]);
        flags.extend(is_member.then_some("-Clink-dead-code"));
    } else {
        // Equal functions keep their names. They are merged last of all, so no frame changes.
        flags.push("-Zmerge-functions=disabled");
    }
    flags
}

/// The arguments, with those of each `@file` in its place.
fn expanded(given: &[OsString]) -> Result<Vec<String>> {
    let mut arguments: Vec<String> = Vec::new();
    for word in given {
        let word: &str = word.to_str().context("rustc takes only UTF-8 arguments")?;
        match word.strip_prefix('@') {
            Some(file) => arguments.extend(std::fs::read_to_string(file)?.lines().map(Into::into)),
            None => arguments.push(word.to_owned()),
        }
    }
    Ok(arguments)
}

fn is_list_file(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(b"@")
}

/// The path of the outputs without an extension, if cargo only checks this crate.
fn checked_crate(arguments: &[String]) -> Option<PathBuf> {
    let value = |flag: &str| -> Option<&String> {
        arguments.iter().skip_while(|each| *each != flag).nth(1)
    };
    let suffix: &str = (arguments.iter()).find_map(|each| each.strip_prefix("extra-filename="))?;
    let name: String = format!("{}{suffix}", value("--crate-name")?);
    let is_checked: bool = (arguments.iter()).any(|each| each == "--emit=dep-info,metadata");
    is_checked.then_some(PathBuf::from(value("--out-dir")?).join(name))
}

fn without_conflicts(arguments: Vec<String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    let mut words: std::vec::IntoIter<String> = arguments.into_iter();
    while let Some(mut word) = words.next() {
        if word == "-C" {
            word.extend(words.next());
        } else if word == "--remap-path-prefix" {
            words.next();
        }
        let option: &str = word.strip_prefix("-C").unwrap_or_default();
        let is_dropped: bool = DROPPED.contains(&option.split('=').next().unwrap_or_default());
        // Findings point at files by their real paths.
        if !is_dropped && !word.starts_with("--remap-path-prefix") {
            kept.push(word);
        }
    }
    kept
}

pub(super) fn exit_code(status: ExitStatus) -> ExitCode {
    let code: Option<u8> = status.code().and_then(|code| code.try_into().ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}
