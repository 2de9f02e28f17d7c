//! The libraries that scratch copies link to. The command carries their sources, and compiles them
//! once into the user's cache, so it needs neither a checkout nor a dependency in the user's package.

use std::env;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use tempfile::TempDir;
use toml_edit::DocumentMut;

use super::process::{self, Finished};
use crate::terminal;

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
    /// What measures a scratch program. It has no dependencies.
    Probe,
}

impl Library {
    /// Compiles the library if need be, and returns the path of its `.rlib`.
    pub fn build(self, rustc: &Path) -> Result<PathBuf> {
        let (folder, package, name): (&str, &str, &str) = match self {
            Self::Tailwise => ("bundled", "tailwise", "tailwise's attributes"),
            Self::Probe => ("probe", "tailwise-probe", "the probe"),
        };
        let cache: PathBuf = cache_directory()?;
        let sources: PathBuf = unpack(&cache, folder).with_context(|| {
            format!(
                "cannot write to {}; TAILWISE_CACHE names another cache",
                cache.display()
            )
        })?;
        let stamp: PathBuf = sources.join(format!("built-{:x}", hash(rustc)));
        if !stamp.exists() {
            terminal::status(
                "Compiling",
                format_args!("{name}, once, into {}", cache.display()),
            );
        }
        let target: PathBuf = cache.join(format!("{folder}-target"));
        let build = |network: &[&str]| {
            let mut cargo: Command = crate::cargo::cargo();
            cargo.args([
                "build",
                "--release",
                "--target=host-tuple",
                "--message-format=json-render-diagnostics",
            ]);
            cargo
                .args(["--package", package])
                .args(network)
                .current_dir(&sources)
                .env("RUSTC", rustc);
            process::run(
                cargo
                    .env("CARGO_TARGET_DIR", &target)
                    .env("CARGO_BUILD_BUILD_DIR", &target),
            )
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
        library_in(&cargo.stdout).with_context(|| format!("cargo did not say where it put {name}"))
    }
}

/// The last artifact's file under `deps`, which other toolchains and versions do not overwrite.
fn library_in(messages: &str) -> Option<PathBuf> {
    let mut files = messages
        .lines()
        .rev()
        .flat_map(|line| match serde_json::from_str(line) {
            Ok(Message::CompilerArtifact(artifact)) => artifact.filenames,
            _ => Vec::new(),
        });
    Some(
        files
            .find(|file| file.extension() == Some("rmeta"))?
            .with_extension("rlib")
            .into(),
    )
}

fn cache_directory() -> Result<PathBuf> {
    let variable = |name: &str| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let of_user = || {
        let caches: Option<PathBuf> =
            variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
        Some(
            caches
                .or_else(|| Some(env::home_dir()?.join(".cache")))?
                .join("tailwise"),
        )
    };
    let cache: PathBuf = (variable("TAILWISE_CACHE").or_else(of_user))
        .context("there is no home directory for the cache; set TAILWISE_CACHE")?;
    Ok(std::path::absolute(cache)?)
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
    let write = |name: &str, contents: &[u8]| super::write(&draft.path().join(name), contents);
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

fn hash(value: impl Hash) -> u64 {
    let mut hasher: DefaultHasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
