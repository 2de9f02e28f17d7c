//! The IR of each crate, with its frames. Only what was compiled anew is read again.

use std::io::read_to_string;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::cache::Entry;
use super::origins::Origins;
use crate::cargo::outputs::{self, FRAMES_EXTENSION, Frames};
use crate::cargo::{process, read_file};
use crate::model::ir::{Function, Helpers, Module};
use crate::model::{Modules, Unit, not_understood};
use crate::read;

/// Locals that are aligned to more than this make a function round its stack pointer down.
const STACK_ALIGNMENT: u32 = 16;

/// What a function that calls nothing may use below the stack pointer, on wasm and on x86-64 outside Windows.
const RED_ZONE: u32 = 128;

/// On Cortex-M3 the routines of compiler_builtins take up to 104 and 448 bytes, which leaves room for other processors and for libm.
const SMALL_HELPERS: u32 = 160;
const LARGE_HELPERS: u32 = 1 << 10;

/// A frame in a wasm engine has a header, and a slot for each value. `.ci/wasm` holds this to Node.
const ENGINE_HEADER: u32 = 48;
const ENGINE_SLOT: u32 = 8;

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
        // A linked program has modules of std's and the compiler's own, which need no debug info.
        if !units[*unit].is_linked {
            agrees(&module.functions).with_context(|| not_understood(file))?;
        }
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
    let has_red_zone: bool =
        module.triple.starts_with("x86_64") && !module.triple.contains("windows");
    let is_wasm: bool = module.triple.starts_with("wasm");
    for function in &mut module.functions {
        let padding: u32 = function.alignment * u32::from(function.alignment > STACK_ALIGNMENT);
        function.frame = (frames.bytes.get(&function.symbol))
            .map(|it| it.saturating_add(return_address + padding));
        function.extras.below = RED_ZONE * u32::from(has_red_zone || is_wasm)
            + match function.helpers {
                Helpers::None => 0,
                Helpers::Small => SMALL_HELPERS,
                Helpers::Large => LARGE_HELPERS,
            };
        let slots: Option<&u32> = frames.wasm_slots.get(&function.symbol);
        function.extras.in_engine = slots.map_or(0, |it| {
            (ENGINE_HEADER + ENGINE_SLOT * it).next_multiple_of(16)
        });
    }
    Ok(module)
}

/// A reader that skips what it does not know would turn a change of format into an "all clear". But
/// functions and frames come together, and so do functions and their sources.
pub(super) fn agrees(functions: &[Function]) -> Result<()> {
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
