//! From a finished build to its [`Program`].

mod cache;
mod modules;
mod origins;
mod precompiled;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cargo::{Mode, process};
use crate::generics::{self, Instances};
use crate::model::layouts::Layouts;
use crate::model::{Bodies, Modules, Precompiled, Program, STAND_INS, Unit};
use crate::read;
use crate::source::Sources;
use cache::Entry;

/// The least that a function of the caller's would take. The stand-ins' own frames say nothing.
const STAND_IN_FRAME: u32 = 16;

/// `optimised` is the same build with the profile's optimisation, and `root` that of the workspace.
pub fn program(mut units: Vec<Unit>, optimised: Option<&[Unit]>, root: &Path) -> Result<Program> {
    let mut modules: Modules = modules::of(&units)?;
    let unfollowed: BTreeSet<String> = add_generics(&mut modules, &units, Mode::Calls)?;
    let member: usize = Unit::for_target(&units).context("nothing is selected")?;
    let precompiled: Precompiled = precompiled::of(&units[member])?;
    let mut optimised_modules: Option<Modules> = None;
    if let Some(shipped) = optimised {
        let modules: &mut Modules = optimised_modules.insert(modules::of(shipped)?);
        for (_, module) in modules.iter_mut().filter(|it| shipped[it.0].is_linked) {
            precompiled::set_apart(module, &precompiled, shipped);
        }
        add_generics(modules, shipped, Mode::Optimised)?;
        units
            .iter_mut()
            .zip(shipped)
            .for_each(|(unit, shipped)| unit.is_linked = shipped.is_linked);
    }
    let mut layouts: Layouts = Layouts::default();
    for (_, module) in &mut modules {
        module.layouts.drain(..).for_each(|it| layouts.add(it));
    }
    Ok(Program {
        layouts,
        precompiled,
        sources: Sources::load(&units, root)?,
        optimised: optimised_modules,
        bodies: bodies(&units)?,
        units,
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
        for (_, mut module) in modules::of(&scratch)? {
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

/// The MIR of each unit.
fn bodies(units: &[Unit]) -> Result<Bodies> {
    let entry = |unit: &Unit| Entry::new(unit.output("bodies"), &[&unit.output("mir")], ());
    let stale: Vec<&Unit> = units.iter().filter(|it| !entry(it).is_fresh()).collect();
    process::in_parallel(&stale, |unit| {
        entry(unit).store(&unit.read("mir", read::mir::read)?)
    })?;
    let mut bodies: Bodies = Bodies::default();
    for unit in units {
        bodies.add(unit, entry(unit).load()?);
    }
    Ok(bodies)
}
