//! Runs rustdoc for its JSON, and keeps that beside the compiler's output.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::cargo::process::{self, Finished};
use crate::cargo::{hash, write};
use crate::model::Unit;

const STD_TRAITS: &str = include_str!("std_traits.rs.txt");

/// The flags that say what a crate is.
const FLAGS: &str = "--crate-name --edition --cfg --extern --target --sysroot -L -C";

pub(super) fn of_unit(unit: &Unit, with_private: bool) -> Result<Vec<u8>> {
    let topic: &str = if with_private { "items" } else { "api" };
    let json: PathBuf = unit.output(topic).with_added_extension("json");
    unit.remembered(topic, (), || {
        let mut rustdoc: Command = unit.rustdoc(FLAGS)?;
        rustdoc.args(with_private.then_some("--document-private-items"));
        document(rustdoc.arg(&unit.root_file), &json)
    })?;
    Ok(fs::read(json)?)
}

/// They are documented for the host, which has `std` whatever the target of `member` is.
pub(super) fn of_std_traits(member: &Unit) -> Result<Vec<u8>> {
    let name: String = format!("std_traits_{:x}.json", hash((STD_TRAITS, &member.compiler)));
    let json: PathBuf = member.stem.with_file_name(name);
    if !json.exists() {
        let folder: TempDir = tempfile::tempdir()?;
        let source: PathBuf = folder.path().join("std_traits.rs");
        write(&source, STD_TRAITS.as_bytes())?;
        let mut rustdoc: Command = member.rustdoc("")?;
        document(rustdoc.arg("--edition=2021").arg(source), &json)?;
    }
    Ok(fs::read(json)?)
}

fn document(rustdoc: &mut Command, json: &Path) -> Result<()> {
    let folder: TempDir = tempfile::tempdir_in(json.parent().unwrap_or(json))?;
    rustdoc
        .args(["-Zunstable-options", "--output-format=json"])
        .args(["--document-hidden-items", "--cap-lints=allow", "--out-dir"])
        .arg(folder.path())
        .env("RUSTC_BOOTSTRAP", "1");
    let finished: Finished = process::output(rustdoc, "")?;
    ensure!(finished.succeeded(), "rustdoc failed:\n{}", finished.stderr);
    let written = fs::read_dir(&folder)?
        .next()
        .context("rustdoc wrote nothing")?;
    Ok(fs::rename(written?.path(), json)?)
}
