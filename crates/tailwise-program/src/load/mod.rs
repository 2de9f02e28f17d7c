//! From a finished build to its [`Program`].

mod cache;
mod origins;
mod precompiled;

use std::collections::{BTreeSet, HashMap};
use std::io::read_to_string;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cargo::wrapper::FRAMES_EXTENSION;
use crate::cargo::{Mode, process};
use crate::generics::{self, Instances};
use crate::model::ir::{Function, Module};
use crate::model::mir::Body;
use crate::model::{Bodies, Modules, Program, STAND_INS, Unit, not_understood};
use crate::read;
use crate::source::Sources;

/// Locals that are aligned to more than this make a function round its stack pointer down.
const STACK_ALIGNMENT: u32 = 16;
/// The least that a function of the caller's would take. The stand-ins' own frames say nothing.
const STAND_IN_FRAME: u32 = 16;

/// `optimised` is the same build with the profile's optimisation, and `root` that of the workspace.
pub fn program(units: Vec<Unit>, optimised: Option<&[Unit]>, root: &Path) -> Result<Program> {
    let mut bodies: Bodies = Bodies::default();
    let mut modules: Modules = Vec::new();
    for (index, (module, own)) in crates(&units, Mode::Calls)?.into_iter().enumerate() {
        bodies.add(&units[index], own);
        modules.push((index, module));
    }
    let unfollowed: BTreeSet<String> = add_generics(&mut modules, &units, Mode::Calls)?;
    let modules_of = |units: &[Unit]| -> Result<Modules> {
        let own = crates(units, Mode::Optimised)?.into_iter().map(|it| it.0);
        let mut modules: Modules = own.enumerate().collect();
        add_generics(&mut modules, units, Mode::Optimised)?;
        Ok(modules)
    };
    // A procedural macro is compiled for the host, whatever the target.
    let member: Option<&Unit> =
        (units.iter().filter(|it| it.is_selected)).min_by_key(|it| it.has_cfg("proc_macro"));
    Ok(Program {
        precompiled: precompiled::of(member.context("nothing is selected")?)?,
        sources: Sources::load(&units, root)?,
        optimised: optimised.map(modules_of).transpose()?,
        units,
        bodies,
        modules,
        unfollowed,
    })
}

/// Adds instances of the selected libraries' generics, and returns the names of those that got none.
fn add_generics(modules: &mut Modules, units: &[Unit], mode: Mode) -> Result<BTreeSet<String>> {
    let libraries: Vec<usize> = (0..units.len())
        .filter(|&it| units[it].is_selected && units[it].is_library && units[it].exports_generics)
        .collect();
    let all: Vec<Instances> =
        process::in_parallel(&libraries, |&it| generics::instantiate(units, it, mode))?;
    let mut unfollowed: BTreeSet<String> = BTreeSet::new();
    for (library, instances) in libraries.into_iter().zip(all) {
        let unit = |stem: PathBuf| Unit {
            stem,
            ..Unit::default()
        };
        let scratch: Vec<Unit> = instances.stems.into_iter().map(unit).collect();
        // They have no MIR, as optimised crates have none.
        for (mut module, _) in crates(&scratch, Mode::Optimised)? {
            for function in &mut module.functions {
                if function
                    .origin
                    .as_ref()
                    .is_some_and(|it| it.crate_name == STAND_INS)
                {
                    function.frame = Some(STAND_IN_FRAME);
                }
            }
            modules.push((library, module));
        }
        unfollowed.extend(instances.unfollowed);
    }
    Ok(unfollowed)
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
