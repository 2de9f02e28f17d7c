//! Runs rustc on one copy of the crate.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use tailwise_bundle::{Built, Library};
use tailwise_program::cargo::process::{self, Finished};
use tailwise_program::cargo::reports::{is_error, with_call_sites};
use tailwise_program::cargo::{Invocation, Mirror, write};

use super::{PROBE, RUNTIME, Scratch};
use crate::parsed::read_as_rustc;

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
    /// Checks the types and borrows of the crate, with `text` as the file. Warnings about deprecated
    /// items always come back.
    pub fn check(&self, text: &str) -> Result<Compiled> {
        let flags: [&str; 2] = ["--emit=metadata", "--force-warn=deprecated"];
        self.compile_as_library(text, self.is_release, &flags)
    }

    /// As [`Self::check`], with MIR as the output, and with the errors that only generating code finds.
    pub fn mir(&self, text: &str) -> Result<Compiled> {
        let flags: [&str; 2] = ["--emit=mir", "-Clink-dead-code"];
        self.compile_as_library(text, self.is_release, &flags)
    }

    /// The crate's assembly, with `text` as the file, and with the functions that nothing calls.
    pub fn assembly(&self, text: &str, is_release: bool) -> Result<String> {
        let mut flags: Vec<&str> = vec![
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
        let compiled: Compiled = self.compile_as_library(text, is_release, &flags)?;
        Ok(fs::read_to_string(
            compiled.or_fail(&self.does_not_compile())?,
        )?)
    }

    fn compile_as_library(&self, text: &str, is_release: bool, flags: &[&str]) -> Result<Compiled> {
        let flags: Vec<&str> = [&["--crate-type=lib"], flags].concat();
        self.compile(
            &self.new_folder()?,
            text,
            &str::to_owned,
            is_release,
            &flags,
        )
    }

    /// The bytes of the compiled text that a diagnostic is about, or that its macro was called at.
    pub fn bytes_of(&self, diagnostic: &Diagnostic) -> Option<Range<usize>> {
        let primary: &DiagnosticSpan = diagnostic.spans.iter().find(|span| span.is_primary)?;
        with_call_sites(primary)
            .find(|span| Path::new(&span.file_name) == self.shown)
            .map(|span| span.byte_start as usize..span.byte_end as usize)
    }

    /// rustc with the crate's flags, and with the libraries that `text` mentions.
    pub(super) fn rustc(&self, text: &str, is_release: bool) -> Result<Command> {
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
            "--cap-lints=warn",
            "--error-format=json",
            "--json=diagnostic-rendered-ansi",
        ]);
        let has_own: bool = invocation
            .flags
            .iter()
            .any(|(_, value)| value.starts_with("tailwise="));
        let wants_ours: bool =
            !has_own && (text.contains("tailwise::") || text.contains("crate tailwise"));
        let tailwise: Library = if is_release {
            Library::Tailwise
        } else {
            Library::DebugTailwise
        };
        let build = |library: Library| {
            library
                .build(&self.rustc, false)
                .map_err(|it| format!("{it:#}"))
        };
        for (is_wanted, name, library) in [
            (wants_ours, "tailwise", tailwise),
            (text.contains(RUNTIME), RUNTIME, tailwise),
            (text.contains(PROBE), PROBE, Library::Probe),
        ] {
            if is_wanted {
                let built: &Result<Built, String> =
                    self.libraries[library as usize].get_or_init(|| build(library));
                (built.as_ref().map_err(|error| anyhow!("{error}"))?).link(&mut rustc, name);
            }
        }
        Ok(rustc)
    }

    pub(super) fn compile(
        &self,
        folder: &Path,
        text: &str,
        edit_root: &dyn Fn(&str) -> String,
        is_release: bool,
        flags: &[&str],
    ) -> Result<Compiled> {
        let mirror: Mirror = Mirror::of(&self.inputs, folder.join("copy"))?;
        let copy_of = |path: &Path| -> PathBuf { mirror.path(path) };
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
        let mut rustc: Command = self.rustc(text, is_release)?;
        rustc
            .arg(copy_of(&self.root))
            .args(flags)
            .arg("-o")
            .arg(&output);
        let top: &Path = self.file.ancestors().last().unwrap_or(&self.file);
        for (from, to) in [
            (folder, Path::new("")),
            (&mirror.0, top),
            (&copy_of(&self.file), &self.shown),
        ] {
            rustc.arg(format!(
                "--remap-path-prefix={}={}",
                from.display(),
                to.display()
            ));
        }
        let rustc: Finished = process::output(&mut rustc, "")?;
        let (errors, warnings): (Vec<Diagnostic>, Vec<Diagnostic>) =
            rustc.diagnostics().partition(is_error);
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
