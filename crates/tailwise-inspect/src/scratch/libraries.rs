//! The libraries that scratch copies link to. The command carries their sources, and compiles them
//! once into the user's cache, so it needs neither a checkout nor a dependency in the user's package.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use tailwise_program::cargo::process::{self, Finished};
use tailwise_program::cargo::{self, CargoOptions, hash};
use tailwise_program::terminal;
use tempfile::TempDir;
use toml_edit::DocumentMut;

/// Each file's path under the package's root, and its contents.
const BUNDLE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

const PROBE_MANIFEST: &str = r#"
package = { name = "tailwise-probe", edition = "2024" }
lib = { path = "lib.rs" }
workspace = {}
"#;

#[derive(Clone, Copy)]
pub enum Library {
    /// The `tailwise` crate, with the real attributes.
    Tailwise,
    /// The same as a debug build has it, where guards and `#[cps]` take other ways.
    DebugTailwise,
    /// What measures a scratch program. It has no dependencies.
    Probe,
}

/// Where cargo says that it has put a library, and all that the library needs.
pub struct Built {
    metadata: PathBuf,
    directories: BTreeSet<PathBuf>,
}

impl Built {
    /// Makes the library known to `rustc` as `name`.
    pub fn link(&self, rustc: &mut Command, name: &str) {
        for file in [&self.metadata, &self.metadata.with_extension("rlib")] {
            rustc.arg(format!("--extern={name}={}", file.display()));
        }
        rustc.args((self.directories.iter()).map(|it| format!("-Ldependency={}", it.display())));
    }

    fn from_messages(messages: &str) -> Option<Self> {
        let mut files: Vec<PathBuf> = Vec::new();
        for message in Message::parse_stream(messages.as_bytes()).flatten() {
            if let Message::CompilerArtifact(artifact) = message {
                files.extend(artifact.filenames.into_iter().map(PathBuf::from));
            }
        }
        // The `.rlib` that cargo names is a copy, which other toolchains and versions overwrite.
        let is_metadata = |file: &&PathBuf| file.extension().is_some_and(|it| it == "rmeta");
        Some(Self {
            metadata: files.iter().rfind(is_metadata)?.clone(),
            directories: (files.iter().flat_map(|file| file.parent()))
                .map(Path::to_owned)
                .collect(),
        })
    }
}

impl Library {
    /// Compiles the library if need be.
    pub fn build(self, rustc: &Path) -> Result<Built> {
        let (folder, package, name): (&str, &str, &str) = match self {
            Self::Tailwise => ("bundled", "tailwise", "tailwise's attributes"),
            Self::DebugTailwise => (
                "bundled",
                "tailwise",
                "tailwise's attributes for debug builds",
            ),
            Self::Probe => ("probe", "tailwise-probe", "the probe"),
        };
        let cache: PathBuf = cargo::user_cache()?;
        let sources: PathBuf = unpack(&cache, folder).with_context(|| {
            format!(
                "cannot write to {}; TAILWISE_CACHE names another cache",
                cache.display()
            )
        })?;
        let stamp: PathBuf = sources.join(format!("built-{:x}", hash((rustc, name))));
        if !stamp.exists() {
            terminal::status(
                "Compiling",
                format_args!("{name}, once, into {}", cache.display()),
            );
        }
        let build = |network: &[&str]| -> Result<Finished> {
            let mut cargo: Command = CargoOptions::default().cargo("build");
            cargo.args(["--release", "--target=host-tuple", "--package", package]);
            if matches!(self, Self::DebugTailwise) {
                // Unlike another profile, this shares the macros and their dependencies.
                let settings: [&str; 3] = [
                    "opt-level=0",
                    "debug-assertions=true",
                    "overflow-checks=true",
                ];
                cargo.args(
                    settings.map(|it| format!("--config=profile.release.package.tailwise.{it}")),
                );
            }
            cargo.arg("--message-format=json-render-diagnostics");
            cargo::build_into(&mut cargo, &cache.join(format!("{folder}-target")));
            cargo.args(network).current_dir(&sources);
            process::output(cargo.env("RUSTC", rustc), "")
        };
        // Installing the command has downloaded most of what this needs.
        let mut cargo: Finished = build(&["--offline"])?;
        if !cargo.succeeded() {
            cargo = build(&[])?;
        }
        ensure!(
            cargo.succeeded(),
            "cannot compile {name}:\n{}",
            cargo.stderr.trim_end()
        );
        fs::write(stamp, "")?;
        Built::from_messages(&cargo.stdout)
            .with_context(|| format!("cargo did not say where it put {name}"))
    }
}

/// Writes the files of `folder` as a workspace, in a directory that is named after their contents.
fn unpack(cache: &Path, folder: &str) -> Result<PathBuf> {
    let files: Vec<(&str, &[u8])> = (BUNDLE.iter())
        .filter_map(|&(name, contents)| {
            Some((name.strip_prefix(folder)?.strip_prefix('/')?, contents))
        })
        .collect();
    let sources: PathBuf = cache.join(format!("{folder}-{:016x}", hash(&files)));
    if sources.exists() {
        return Ok(sources);
    }
    fs::create_dir_all(cache)?;
    let draft: TempDir = TempDir::new_in(cache)?;
    let write = |name: &str, contents: &[u8]| cargo::write(&draft.path().join(name), contents);
    write("Cargo.toml", PROBE_MANIFEST.as_bytes())?;
    for (name, contents) in files {
        match (name.split_once('/'), name.strip_suffix(".toml")) {
            (Some((package, file)), _) => write(&format!("crates/{package}/src/{file}"), contents),
            (None, Some("workspace")) => write("Cargo.toml", &trimmed(contents)?),
            (None, Some(package)) => {
                write(&format!("crates/{package}/Cargo.toml"), &trimmed(contents)?)
            }
            (None, None) => write(name, contents),
        }?;
    }
    // Another run may have been quicker.
    match fs::rename(draft.path(), &sources) {
        Err(error) if !sources.exists() => Err(error.into()),
        _ => Ok(sources),
    }
}

/// A manifest without the parts that mention what is not bundled.
fn trimmed(manifest: &[u8]) -> Result<Vec<u8>> {
    let mut manifest: DocumentMut = str::from_utf8(manifest)?.parse()?;
    manifest.retain(|key, _| {
        !["dev-dependencies", "example", "test", "bench", "profile"].contains(&key)
    });
    if let Some(workspace) = manifest.get_mut("workspace") {
        workspace["members"] = toml_edit::value(toml_edit::Array::from_iter(["crates/*"]));
    }
    Ok(manifest.to_string().into_bytes())
}
