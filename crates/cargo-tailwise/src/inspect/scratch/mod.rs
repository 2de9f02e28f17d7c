//! Compiles changed copies of the user's file, within copies of the rest of its crate.

mod libraries;
mod package;
pub mod process;
pub mod program;

use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use tempfile::TempDir;

use super::source::{Source, read_as_rustc};
use libraries::Library;
pub use package::wrap_rustc;
use package::{Invocation, Package};
use process::Finished;

/// The name under which a scratch copy finds the `tailwise` crate, whatever else it depends on.
pub const RUNTIME: &str = "__tailwise";
/// The name under which it finds the probe.
pub const PROBE: &str = "__probe";

/// How to build the file's crate.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Features of the file's package to activate
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// The edition of a file that is in no package
    #[arg(long, value_name = "YEAR", default_value = "2024", value_parser = ["2015", "2018", "2021", "2024"])]
    edition: String,
    #[arg(skip)]
    pub is_release: bool,
}

/// A temporary directory, which is removed when this drops, and what rustc needs to be told.
pub struct Scratch {
    directory: TempDir,
    copies: AtomicUsize,
    rustc: PathBuf,
    file: PathBuf,
    /// The file's path in messages.
    shown: PathBuf,
    root: PathBuf,
    /// Everything that rustc reads for the crate.
    inputs: Vec<PathBuf>,
    /// The error, if the package's dependencies cannot be built.
    invocation: Result<Invocation, String>,
    is_release: bool,
    tailwise: OnceLock<Result<PathBuf, String>>,
    probe: OnceLock<Result<PathBuf, String>>,
}

/// What rustc said and made.
pub struct Compiled {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub output: PathBuf,
}

impl Compiled {
    /// The output, or the errors as rustc shows them under `headline`.
    pub fn or_fail(self, headline: &str) -> Result<PathBuf> {
        let shown: String = self
            .errors
            .iter()
            .filter_map(|error| error.rendered.as_deref())
            .collect();
        ensure!(self.errors.is_empty(), "{headline}\n\n{}", shown.trim_end());
        Ok(self.output)
    }
}

impl Scratch {
    pub fn new(source: &Source, options: &Options) -> Result<Self> {
        let file: PathBuf = source.path.canonicalize()?;
        let mut scratch: Self = Self {
            directory: TempDir::with_prefix("tailwise-")
                .context("cannot make a temporary directory")?,
            copies: AtomicUsize::new(0),
            rustc: rustc_for(&file)?,
            shown: source.path.clone(),
            root: file.clone(),
            file,
            inputs: Vec::new(),
            invocation: Ok(Invocation::default()),
            is_release: options.is_release,
            tailwise: OnceLock::new(),
            probe: OnceLock::new(),
        };
        if let Some(package) = Package::around(&scratch.file)? {
            for target in package.targets_near(&scratch.file) {
                scratch.root = target.src_path.canonicalize()?;
                let invocation: Result<Invocation> =
                    package.invocation(target, options, &scratch.new_folder()?);
                scratch.invocation = invocation.map_err(|error| format!("{error:#}"));
                if scratch.invocation.is_err() || scratch.list_inputs()? {
                    return Ok(scratch);
                }
            }
        }
        let flags = [("--crate-name", "scratch"), ("--edition", &options.edition)];
        let flags: Vec<(String, String)> = flags
            .map(|(flag, value)| (flag.to_owned(), value.to_owned()))
            .into();
        scratch.invocation = Ok(Invocation {
            flags,
            environment: Vec::new(),
        });
        scratch.root = scratch.file.clone();
        scratch.list_inputs()?;
        Ok(scratch)
    }

    /// Checks the types and borrows of the crate, with `text` as the file. Of all warnings, only
    /// those about deprecated items come back.
    pub fn check(&self, text: &str) -> Result<Compiled> {
        let flags: [&str; 3] = [
            "--crate-type=lib",
            "--emit=metadata",
            "--force-warn=deprecated",
        ];
        self.compile(&self.new_folder()?, text, &str::to_owned, &flags)
    }

    /// The crate's assembly, with `text` as the file, and with the functions that nothing calls.
    pub fn assembly(&self, text: &str, is_release: bool) -> Result<String> {
        let mut flags: Vec<&str> = vec![
            "--crate-type=lib",
            "--emit=asm",
            "-Cdebuginfo=1",
            "-Ccodegen-units=1",
            "-Clink-dead-code",
            "-Csymbol-mangling-version=v0",
            if is_release {
                "-Copt-level=3"
            } else {
                "-Copt-level=0"
            },
        ];
        if cfg!(target_os = "linux") {
            // As in a program, a call then names its target, and does not go through a table.
            flags.push("-Crelocation-model=static");
        }
        if cfg!(any(target_arch = "x86_64", target_arch = "x86")) {
            flags.push("-Cllvm-args=-x86-asm-syntax=intel");
        }
        let compiled: Compiled = self.compile(&self.new_folder()?, text, &str::to_owned, &flags)?;
        Ok(fs::read_to_string(
            compiled.or_fail(&self.does_not_compile())?,
        )?)
    }

    /// The text of the crate's other Rust files.
    pub fn modules(&self) -> impl Iterator<Item = String> {
        let is_module =
            |path: &&PathBuf| **path != self.file && path.extension().is_some_and(|it| it == "rs");
        self.inputs
            .iter()
            .filter(is_module)
            .flat_map(|path| read_as_rustc(path))
    }

    pub fn does_not_compile(&self) -> String {
        let place: &str = if self.root == self.file {
            ""
        } else {
            " in its package"
        };
        format!("{} does not compile{place}", self.shown.display())
    }

    /// The bytes of the compiled text that a diagnostic is about, or that its macro was called at.
    pub fn bytes_of(&self, diagnostic: &Diagnostic) -> Option<Range<usize>> {
        let primary: &DiagnosticSpan = diagnostic.spans.iter().find(|span| span.is_primary)?;
        std::iter::successors(Some(primary), |span| Some(&span.expansion.as_ref()?.span))
            .find(|span| Path::new(&span.file_name) == self.shown)
            .map(|span| span.byte_start as usize..span.byte_end as usize)
    }

    fn new_folder(&self) -> Result<PathBuf> {
        let number: usize = self.copies.fetch_add(1, Ordering::Relaxed);
        let folder: PathBuf = self.directory.path().join(number.to_string());
        fs::create_dir(&folder)?;
        Ok(folder)
    }

    /// Asks rustc what it reads for the crate, and returns whether the file is among that.
    fn list_inputs(&mut self) -> Result<bool> {
        let list: PathBuf = self.new_folder()?.join("inputs");
        let mut rustc: Command = self.rustc(&read_as_rustc(&self.file)?)?;
        process::run(
            rustc
                .arg(&self.root)
                .args(["--crate-type=lib", "--emit=dep-info", "-o"])
                .arg(&list),
        )?;
        let rules: String = fs::read_to_string(list).unwrap_or_default();
        self.inputs = (rules.lines().filter(|line| !line.starts_with('#')))
            .filter_map(|line| Some(PathBuf::from(line.strip_suffix(':')?.replace("\\ ", " "))))
            .filter(|input| input.is_absolute() && input.is_file())
            .collect();
        // A crate that does not parse has no list, and rustc will say so again.
        Ok(self.inputs.is_empty()
            || self
                .inputs
                .iter()
                .flat_map(|it| it.canonicalize())
                .any(|it| it == self.file))
    }

    /// rustc with the crate's flags, and with the libraries that `text` mentions.
    fn rustc(&self, text: &str) -> Result<Command> {
        let invocation: &Invocation = self
            .invocation
            .as_ref()
            .map_err(|error| anyhow!("{error}"))?;
        let mut rustc: Command = Command::new(&self.rustc);
        rustc.args(
            invocation
                .flags
                .iter()
                .flat_map(|(flag, value)| [flag, value]),
        );
        rustc
            .envs(invocation.environment.iter().cloned())
            .env("TMPDIR", self.directory.path());
        rustc.args([
            "--cap-lints=allow",
            "--error-format=json",
            "--json=diagnostic-rendered-ansi",
        ]);
        let has_own: bool = invocation
            .flags
            .iter()
            .any(|(_, value)| value.starts_with("tailwise="));
        let wants_ours: bool =
            !has_own && (text.contains("tailwise::") || text.contains("crate tailwise"));
        for (is_wanted, name, cell, library) in [
            (wants_ours, "tailwise", &self.tailwise, Library::Tailwise),
            (
                text.contains(RUNTIME),
                RUNTIME,
                &self.tailwise,
                Library::Tailwise,
            ),
            (text.contains(PROBE), PROBE, &self.probe, Library::Probe),
        ] {
            if is_wanted {
                let built = cell.get_or_init(|| {
                    library
                        .build(&self.rustc)
                        .map_err(|error| format!("{error:#}"))
                });
                link(
                    &mut rustc,
                    name,
                    built.as_ref().map_err(|error| anyhow!("{error}"))?,
                );
            }
        }
        Ok(rustc)
    }

    fn compile(
        &self,
        folder: &Path,
        text: &str,
        edit_root: &dyn Fn(&str) -> String,
        flags: &[&str],
    ) -> Result<Compiled> {
        let mirror: PathBuf = folder.join("copy");
        let copy_of = |path: &Path| -> PathBuf {
            let is_below_root =
                |part: &Component<'_>| !matches!(part, Component::Prefix(_) | Component::RootDir);
            mirror.join(path.components().filter(is_below_root).collect::<PathBuf>())
        };
        for input in &self.inputs {
            write(&copy_of(input), &fs::read(input)?)?;
        }
        write(&copy_of(&self.file), text.as_bytes())?;
        let mut root: String = edit_root(&read_as_rustc(&copy_of(&self.root))?);
        // Edition 2015 needs these declarations.
        for name in [RUNTIME, PROBE]
            .into_iter()
            .filter(|name| text.contains(name))
        {
            root += &format!("\nextern crate {name};");
        }
        write(&copy_of(&self.root), root.as_bytes())?;

        let output: PathBuf = folder
            .join("output")
            .with_extension(std::env::consts::EXE_EXTENSION);
        let mut rustc: Command = self.rustc(text)?;
        rustc
            .arg(copy_of(&self.root))
            .args(flags)
            .arg("-o")
            .arg(&output);
        let top: &Path = self.file.ancestors().last().unwrap_or(&self.file);
        for (from, to) in [
            (folder, Path::new("")),
            (&mirror, top),
            (&copy_of(&self.file), &self.shown),
        ] {
            rustc.arg(joined([
                OsString::from("--remap-path-prefix="),
                from.into(),
                "=".into(),
                to.into(),
            ]));
        }
        let rustc: Finished = process::run(&mut rustc)?;
        let (errors, warnings): (Vec<Diagnostic>, Vec<Diagnostic>) = (rustc.stderr.lines())
            .filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok())
            .filter(|diagnostic| !diagnostic.message.starts_with("aborting due to"))
            .partition(|diagnostic| {
                matches!(
                    diagnostic.level,
                    DiagnosticLevel::Error | DiagnosticLevel::Ice
                )
            });
        ensure!(
            rustc.succeeded() || !errors.is_empty(),
            "rustc failed:\n{}",
            rustc.stderr
        );
        Ok(Compiled {
            errors,
            warnings,
            output,
        })
    }
}

/// Makes `library` known as `name`. Its macros lie in the same place, less the target's directory.
fn link(rustc: &mut Command, name: &str, library: &Path) {
    rustc.arg(joined([format!("--extern={name}=").into(), library.into()]));
    let for_host = library
        .ancestors()
        .nth(4)
        .map(|target| target.join("release").join("deps"));
    for directory in library
        .parent()
        .map(Path::to_owned)
        .into_iter()
        .chain(for_host)
    {
        rustc.arg(joined(["-Ldependency=".into(), directory.into()]));
    }
}

/// The compiler that rustup picks in the file's directory.
fn rustc_for(file: &Path) -> Result<PathBuf> {
    if let Some(rustc) = std::env::var_os("RUSTC") {
        return Ok(rustc.into());
    }
    let directory: &Path = file.parent().unwrap_or(file);
    let sysroot: Finished = process::run(
        Command::new("rustc")
            .arg("--print=sysroot")
            .current_dir(directory),
    )?;
    ensure!(
        sysroot.succeeded(),
        "rustc does not run:\n{}",
        sysroot.stderr
    );
    let rustc: PathBuf = Path::new(sysroot.stdout.trim()).join("bin").join("rustc");
    let rustc: PathBuf = rustc.with_extension(std::env::consts::EXE_EXTENSION);
    Ok(if rustc.exists() {
        rustc
    } else {
        "rustc".into()
    })
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

fn joined(parts: impl IntoIterator<Item = OsString>) -> OsString {
    parts.into_iter().collect()
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
