//! Where a new dependency on the runtime comes from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tailwise_program::cargo::normalised;
use toml_edit::{DocumentMut, InlineTable};

#[derive(Debug, clap::Args)]
pub(super) struct OriginOptions {
    /// Take the `tailwise` dependency from this checkout [default: where this command came from]
    #[arg(long, value_name = "PATH")]
    runtime_path: Option<PathBuf>,
    /// Take the `tailwise` dependency from this git repository
    #[arg(long, value_name = "URL", conflicts_with = "runtime_path")]
    runtime_git: Option<String>,
}

impl OriginOptions {
    pub fn is_published(&self, manifest: &Path) -> bool {
        self.entry(manifest)
            .is_ok_and(|it| !it.contains_key("path") && !it.contains_key("git"))
    }

    /// The entry for a package with this manifest. `cargo package` needs its version.
    pub fn entry(&self, manifest: &Path) -> Result<InlineTable> {
        let source: Vec<(String, String)> = match (&self.runtime_git, &self.runtime_path) {
            (Some(url), _) => vec![("git".to_owned(), url.clone())],
            (_, Some(path)) => checkout(path, manifest)?,
            _ => own_source(manifest).context(
                "the edits need the `tailwise` crate, and the checkout that this command was built \
                 from is gone: pass `--runtime-path PATH` with a checkout, or `--runtime-git URL`, \
                 or add the dependency yourself",
            )?,
        };
        let version: (String, String) =
            ("version".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        Ok([version].into_iter().chain(source).collect())
    }
}

/// What `cargo install` has noted beside the command, or else the checkout that it was built in.
fn own_source(manifest: &Path) -> Result<Vec<(String, String)>> {
    let noted = || -> Option<Vec<(String, String)>> {
        let program: PathBuf = std::env::current_exe().ok()?;
        let list: String =
            std::fs::read_to_string(program.parent()?.with_file_name(".crates.toml")).ok()?;
        remote_source(&list)
    };
    let built_in: &Path = env!("CARGO_MANIFEST_DIR").as_ref();
    noted().map_or_else(|| checkout(&built_in.with_file_name(RUNTIME), manifest), Ok)
}

/// Reads a key such as `cargo-tailwise 0.1.0 (git+URL?branch=next#COMMIT)`.
fn remote_source(installed: &str) -> Option<Vec<(String, String)>> {
    let list: DocumentMut = installed.parse().ok()?;
    let mut keys = list.get("v1")?.as_table()?.iter().map(|(key, _)| key);
    let key: &str = keys.find(|key| key.starts_with("cargo-tailwise "))?;
    let (kind, address): (&str, &str) =
        key.split_once('(')?.1.strip_suffix(')')?.split_once('+')?;
    let address: &str = address.split('#').next()?;
    let (url, reference): (&str, &str) = address.split_once('?').unwrap_or((address, ""));
    let reference = reference
        .split_once('=')
        .map(|(key, name)| (key.to_owned(), name.replace("%2F", "/")));
    match kind {
        "git" => Some(
            [("git".to_owned(), url.to_owned())]
                .into_iter()
                .chain(reference)
                .collect(),
        ),
        "path" => None,
        // A registry that serves the command serves the runtime.
        _ => Some(Vec::new()),
    }
}

/// The runtime's directory in or at `given`, from `manifest` if `given` is relative.
fn checkout(given: &Path, manifest: &Path) -> Result<Vec<(String, String)>> {
    let is_runtime = |directory: &PathBuf| -> bool {
        let text: String =
            std::fs::read_to_string(directory.join("Cargo.toml")).unwrap_or_default();
        (text.parse::<DocumentMut>().ok()).is_some_and(|found| {
            found.get("package").and_then(|p| p.get("name")?.as_str()) == Some(RUNTIME)
        })
    };
    let absolute: PathBuf = normalised(&std::path::absolute(given)?);
    let directory: PathBuf = ([absolute.join("crates").join(RUNTIME), absolute].into_iter())
        .find(is_runtime)
        .with_context(|| format!("{} holds no `tailwise` crate", given.display()))?;
    Ok(vec![(
        "path".to_owned(),
        written(&directory, given.is_relative().then_some(manifest))?,
    )])
}

/// An absolute path as a manifest has it, relative to that manifest if one is given.
pub(super) fn written(directory: &Path, manifest: Option<&Path>) -> Result<String> {
    let relative = |manifest: &Path| pathdiff::diff_paths(directory, manifest.parent()?);
    let path: PathBuf = manifest.and_then(relative).unwrap_or(directory.to_owned());
    let text: &str = path.to_str().context("the runtime's path is not UTF-8")?;
    Ok(text.replace(std::path::MAIN_SEPARATOR, "/"))
}

pub(super) const RUNTIME: &str = "tailwise";
