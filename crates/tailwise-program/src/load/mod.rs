//! From a finished build to its [`Program`].

mod cache;
mod origins;

pub use cache::remembered;

use std::collections::HashMap;
use std::io::read_to_string;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::cargo::wrapper::FRAMES_EXTENSION;
use crate::cargo::{Mode, process};
use crate::model::ir::{Function, Module};
use crate::model::mir::Body;
use crate::model::{Bodies, Program, Unit, not_understood};
use crate::read;
use crate::source::Sources;

/// `optimised` is the same build with the profile's optimisation, and `root` that of the workspace.
pub fn program(units: Vec<Unit>, optimised: Option<&[Unit]>, root: &Path) -> Result<Program> {
    let mut bodies: Bodies = Bodies::default();
    let mut modules: Vec<Module> = Vec::new();
    for (unit, (module, own)) in units.iter().zip(crates(&units, Mode::Calls)?) {
        bodies.add(unit, own);
        modules.push(module);
    }
    let modules_of = |units: &[Unit]| -> Result<Vec<Module>> {
        Ok(crates(units, Mode::Optimised)?
            .into_iter()
            .map(|it| it.0)
            .collect())
    };
    Ok(Program {
        sources: Sources::load(&units, root)?,
        optimised: optimised.map(modules_of).transpose()?,
        units,
        bodies,
        modules,
    })
}

/// Only the crates that were compiled anew are read from the compiler's output.
fn crates(units: &[Unit], mode: Mode) -> Result<Vec<(Module, Vec<Body>)>> {
    let stale: Vec<&Unit> = units.iter().filter(|unit| !cache::is_fresh(unit)).collect();
    process::in_parallel(&stale, |unit| {
        let bodies: Vec<Body> = match mode {
            Mode::Calls => unit.read("mir", read::mir::read)?,
            _ => Vec::new(),
        };
        cache::store(unit, module(unit)?, bodies)
    })?;
    units.iter().map(cache::load).collect()
}

fn module(unit: &Unit) -> Result<Module> {
    let mut module: Module = unit.read("ll", read::ir)?;
    let frames: HashMap<String, u32> = unit.read(FRAMES_EXTENSION, |file| {
        Ok(serde_json::from_str(&read_to_string(file)?)?)
    })?;
    for function in &mut module.functions {
        function.frame = frames.get(&function.symbol).copied();
    }
    agrees(&module.functions, frames.is_empty())
        .with_context(|| not_understood(&unit.output("ll")))?;
    Ok(module)
}

/// A reader that skips what it does not know would turn a change of format into an "all clear". But
/// functions and frames come together, and so do functions and their sources.
fn agrees(functions: &[Function], has_no_frames: bool) -> Result<()> {
    ensure!(
        functions.is_empty() && has_no_frames || functions.iter().any(|it| it.frame.is_some()),
        "its functions and frame sizes do not match"
    );
    let mut mangled = (functions.iter().filter(|it| it.symbol.starts_with("_R"))).peekable();
    ensure!(
        mangled.peek().is_none() || mangled.any(|each| each.origin.is_some()),
        "its functions have no debug info"
    );
    Ok(())
}
