//! The IR of each crate, with its frames. Only what was compiled anew is read again.

use std::io::read_to_string;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::cache::Entry;
use super::origins::Origins;
use crate::cargo::outputs::{self, FRAMES_EXTENSION};
use crate::cargo::{process, read_file};
use crate::model::ir::{Function, Module};
use crate::model::{Modules, Unit, not_understood};
use crate::read;

/// Locals that are aligned to more than this make a function round its stack pointer down.
const STACK_ALIGNMENT: u32 = 16;

type Frames = FxHashMap<String, u32>;

pub(super) fn of(units: &[Unit]) -> Result<Modules> {
    let mut files: Vec<(usize, PathBuf, Entry)> = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        for file in outputs::ir_files(&unit.stem)? {
            let entry: Entry = Entry::new(file.with_extension("module"), &[&file], ());
            files.push((index, file, entry));
        }
    }
    let stale: Vec<&(usize, PathBuf, Entry)> = files.iter().filter(|it| !it.2.is_fresh()).collect();
    let mut frames: FxHashMap<usize, Frames> = FxHashMap::default();
    for of_unit in stale.chunk_by(|left, right| left.0 == right.0) {
        frames.insert(of_unit[0].0, frames_of(&units[of_unit[0].0])?);
    }
    process::in_parallel(&stale, |(unit, file, entry)| {
        let module: Module = read_module(file, &frames[unit])?;
        entry.store(&(&module, Origins::of(&module)))
    })?;
    let load = |(unit, file, entry): &(usize, PathBuf, Entry)| -> Result<(usize, Module)> {
        let (mut module, origins): (Module, Origins) = entry.load()?;
        origins
            .restore(&mut module)
            .with_context(|| not_understood(file))?;
        Ok((*unit, module))
    };
    files.iter().map(load).collect()
}

pub(super) fn frames_of(unit: &Unit) -> Result<Frames> {
    unit.read(FRAMES_EXTENSION, |file| {
        Ok(serde_json::from_str(&read_to_string(file)?)?)
    })
}

pub(super) fn read_module(file: &Path, frames: &Frames) -> Result<Module> {
    let mut module: Module = read_file(file, read::ir)?;
    // The call instruction pushes the return address, which LLVM does not count.
    let return_address: u32 = match module.triple.split('-').next() {
        Some("x86_64") => 8,
        Some("i686" | "i586") => 4,
        _ => 0,
    };
    for function in &mut module.functions {
        let padding: u32 = function.alignment * u32::from(function.alignment > STACK_ALIGNMENT);
        function.frame =
            (frames.get(&function.symbol)).map(|it| it.saturating_add(return_address + padding));
    }
    agrees(&module.functions).with_context(|| not_understood(file))?;
    Ok(module)
}

/// A reader that skips what it does not know would turn a change of format into an "all clear". But
/// functions and frames come together, and so do functions and their sources.
fn agrees(functions: &[Function]) -> Result<()> {
    ensure!(
        functions.is_empty() || functions.iter().any(|it| it.frame.is_some()),
        "its functions and frame sizes do not match"
    );
    let mut mangled = (functions.iter().filter(|it| it.symbol.starts_with("_R"))).peekable();
    ensure!(
        mangled.peek().is_none() || mangled.any(|each| each.origin.is_some()),
        "its functions have no debug info"
    );
    Ok(())
}
