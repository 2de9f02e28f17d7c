//! Builds the libraries once with cargo, and then calls rustc on each program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::Settings;
use crate::variant::Profile;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

const SANITIZER: &str = "-Zsanitizer=address";

const WASM: &str = "--target=wasm32-unknown-unknown";

pub(crate) struct Toolchain {
    pub is_wasm: bool,
    folder: TempDir,
    /// The arguments that link a program, for each profile.
    libraries: [Vec<String>; Profile::ALL.len()],
}

/// An error or a warning, at the outermost place in the program that it comes from.
pub(crate) struct Diagnostic {
    pub is_error: bool,
    pub line: usize,
    /// The lint's name or the error's number, if it has one.
    pub code: String,
    pub message: String,
}

impl Toolchain {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut toolchain: Self = Self {
            is_wasm: settings.wasm,
            folder: TempDir::new()?,
            libraries: Default::default(),
        };
        for profile in settings.profiles() {
            let mut libraries: Vec<String> = build_tailwise(profile, settings)?;
            libraries.extend(settings.wasm.then(|| WASM.to_owned()));
            let support: PathBuf = toolchain.path(&format!("libsupport_{profile:?}.rlib"));
            let mut rustc: Command = rustc(profile);
            rustc.args([
                "--edition=2024",
                "--crate-type=rlib",
                "--crate-name=support",
                "-Copt-level=2",
            ]);
            succeed(
                rustc
                    .args(&libraries)
                    .arg(format!("{PACKAGE}/support/lib.rs"))
                    .arg("-o")
                    .arg(&support),
            )?;
            libraries.push(format!("--extern=support={}", support.display()));
            toolchain.libraries[profile as usize] = libraries;
        }
        Ok(toolchain)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Starts the program that [`compile`](Self::compile) has left.
    pub fn program(&self) -> Command {
        if !self.is_wasm {
            return Command::new(self.executable());
        }
        let mut node: Command = Command::new("node");
        // In KiB. The engine's stack has to hold the plain function too.
        node.arg("--stack-size=4000")
            .arg(format!("{PACKAGE}/support/harness/wasm.mjs"))
            .arg(self.executable());
        node
    }

    fn executable(&self) -> PathBuf {
        self.path(&format!("program{}", std::env::consts::EXE_SUFFIX))
    }

    pub fn compile(&self, source: &str, edition: u32, profile: Profile) -> Result<Vec<Diagnostic>> {
        let file: PathBuf = self.path("program.rs");
        fs::write(&file, source)?;
        let mut rustc: Command = rustc(profile);
        rustc.args([
            "--error-format=json",
            "--json=diagnostic-short",
            // Some refusals are denied lints, so only those that generated code may meet are lowered.
            "-Warithmetic_overflow",
            "-Wunconditional_panic",
            "-Cstrip=debuginfo",
        ]);
        if profile == Profile::Release {
            rustc.arg("-Copt-level=3");
        }
        if self.is_wasm {
            rustc.arg(format!("-Clink-arg=-zstack-size={}", 128 << 20));
        }
        rustc
            .arg(format!("--edition={edition}"))
            .args(&self.libraries[profile as usize]);
        let output: Output = rustc
            .arg(&file)
            .arg("-o")
            .arg(self.executable())
            .output()
            .context("cannot run rustc")?;
        let messages: String = String::from_utf8_lossy(&output.stderr).into_owned();
        let diagnostics: Vec<Diagnostic> = messages
            .lines()
            .filter_map(|line| diagnostic(line, &file))
            .collect();
        ensure!(
            output.status.success() || diagnostics.iter().any(|it| it.is_error),
            "rustc failed without naming a line:\n{messages}"
        );
        Ok(diagnostics)
    }
}

/// rustup's proxy for a program of the nightly toolchain, whatever toolchain runs this one.
fn nightly(program: &str) -> Command {
    let mut command: Command = Command::new(program);
    command.arg("+nightly").env_remove("RUSTC");
    command
}

fn rustc(profile: Profile) -> Command {
    let mut rustc: Command = match profile {
        Profile::Sanitized => nightly("rustc"),
        _ => Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into())),
    };
    rustc
        .arg("-Ccodegen-units=1")
        .args((profile == Profile::Sanitized).then_some(SANITIZER));
    rustc
}

fn succeed(command: &mut Command) -> Result<String> {
    let output: Output = command
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    if !output.status.success() {
        bail!(
            "{command:?} failed:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Returns the arguments that link to it. Only the runtime differs between debug and release, so the macros
/// are built once for both.
fn build_tailwise(profile: Profile, settings: &Settings) -> Result<Vec<String>> {
    let is_optimised: bool = settings.optimise_macros && profile != Profile::Sanitized;
    let mut cargo: Command = match profile {
        Profile::Sanitized => nightly("cargo"),
        _ if settings.wasm => Command::new("cargo"),
        _ => Command::new(env!("CARGO")),
    };
    cargo.current_dir(PACKAGE);
    cargo.args([
        "build",
        "--package=tailwise",
        "--message-format=json-render-diagnostics",
    ]);
    cargo.args(settings.wasm.then_some(WASM));
    if profile == Profile::Sanitized {
        // With a target, the flags stay off the macros, which rustc could not load.
        cargo.args(["--target=host-tuple", "--features=corosensei/sanitizer"]);
        cargo.env("RUSTFLAGS", SANITIZER);
    }
    let is_debug: bool = profile != Profile::Release;
    for setting in [
        format!("build-override.opt-level={}", u8::from(is_optimised)),
        format!(
            "package.tailwise.opt-level={}",
            if is_debug { 0 } else { 3 }
        ),
        format!("package.tailwise.debug-assertions={is_debug}"),
        format!("package.tailwise.overflow-checks={is_debug}"),
    ] {
        cargo.arg(format!("--config=profile.dev.{setting}"));
    }
    let messages: String = succeed(&mut cargo)?;
    let artifacts: Vec<Value> = (messages
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok()))
    .collect();
    let file_of = |name: &str, ending: &str| -> Result<&Path> {
        let own = artifacts.iter().filter(|it| it["target"]["name"] == name);
        let files = own.filter_map(|it| it["filenames"].as_array()).flatten();
        let file: Option<&str> = files
            .filter_map(Value::as_str)
            .find(|file| file.ends_with(ending));
        file.map(Path::new)
            .with_context(|| format!("cargo built no {name}"))
    };
    // The library that cargo names is a copy that the next build replaces. Its metadata is not.
    let tailwise: PathBuf = file_of("tailwise", ".rmeta")?.with_extension("rlib");
    let macros: &Path = file_of("tailwise_macros", std::env::consts::DLL_SUFFIX)?;
    let folders = [&*tailwise, macros].into_iter().filter_map(Path::parent);
    let mut arguments: Vec<String> = folders
        .map(|it| format!("-Ldependency={}", it.display()))
        .collect();
    arguments.push(format!("--extern=tailwise={}", tailwise.display()));
    Ok(arguments)
}

fn diagnostic(line: &str, file: &Path) -> Option<Diagnostic> {
    let message: Value = serde_json::from_str(line).ok()?;
    if message["level"] == "note" {
        return None;
    }
    let mut span: &Value = message["spans"]
        .as_array()?
        .iter()
        .find(|span| span["is_primary"] == true)?;
    let label: &str = span["label"].as_str().unwrap_or_default();
    // A lint gives its reason in a note.
    let notes = message["children"].as_array().into_iter().flatten();
    let reason: Option<&str> = (message["code"]["code"] == "let_underscore_drop")
        .then(|| notes.filter_map(|note| note["message"].as_str()).next())
        .flatten();
    while span["expansion"].is_object() {
        span = &span["expansion"]["span"];
    }
    Some(Diagnostic {
        is_error: message["level"] != "warning",
        line: if span["file_name"].as_str() == file.to_str() {
            span["line_start"].as_u64()? as usize
        } else {
            0
        },
        code: message["code"]["code"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        message: format!("{} [{label}]", reason.or(message["message"].as_str())?),
    })
}
