//! The sources that the command carries, and their copy in the user's cache.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tailwise_program::cargo::{self, hash};
use tempfile::TempDir;
use toml_edit::DocumentMut;

/// Each file's path under `bundled/`, and its contents: `NAME.toml` is a manifest, and `NAME/` its `src/`.
const BUNDLE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

const WORKSPACE: &str = "workspace";

/// A workspace of these packages, in a directory that is named after their contents.
pub fn unpacked(packages: &[&str]) -> Result<PathBuf> {
    let is_wanted = |(name, _): &(&str, &[u8])| -> bool {
        let package: &str = name.split(['/', '.']).next().unwrap_or(name);
        package == WORKSPACE || packages.contains(&package)
    };
    let files: Vec<(&str, &[u8])> = BUNDLE.iter().copied().filter(is_wanted).collect();
    let cache: PathBuf = cargo::user_cache()?;
    let sources: PathBuf = cache.join(format!("{}-{:016x}", packages[0], hash(&files)));
    if !sources.exists() {
        write(&files, &cache, &sources).with_context(|| {
            format!(
                "cannot write to {}; TAILWISE_CACHE names another cache",
                cache.display()
            )
        })?;
    }
    Ok(sources)
}

fn write(files: &[(&str, &[u8])], cache: &Path, sources: &Path) -> Result<()> {
    fs::create_dir_all(cache)?;
    let draft: TempDir = TempDir::new_in(cache)?;
    let write = |name: &str, contents: &[u8]| cargo::write(&draft.path().join(name), contents);
    for &(name, contents) in files {
        match (name.split_once('/'), name.trim_end_matches(".toml")) {
            (Some((package, file)), _) => write(&format!("crates/{package}/src/{file}"), contents),
            (None, WORKSPACE) => write("Cargo.toml", &trimmed(contents)?),
            (None, package) => write(&format!("crates/{package}/Cargo.toml"), &trimmed(contents)?),
        }?;
    }
    // Another run may have been quicker.
    match fs::rename(draft.path(), sources) {
        Err(error) if !sources.exists() => Err(error.into()),
        _ => Ok(()),
    }
}

/// A manifest without the parts that mention what is not bundled.
fn trimmed(manifest: &[u8]) -> Result<Vec<u8>> {
    let mut manifest: DocumentMut = str::from_utf8(manifest)?.parse()?;
    manifest.retain(|key, _| {
        !["dev-dependencies", "example", "test", "bench", "profile"].contains(&key)
    });
    if let Some(workspace) = manifest.get_mut(WORKSPACE) {
        workspace["members"] = toml_edit::value(toml_edit::Array::from_iter(["crates/*"]));
    }
    Ok(manifest.to_string().into_bytes())
}
