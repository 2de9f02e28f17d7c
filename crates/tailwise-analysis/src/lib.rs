//! From the model of a program to findings: its call graph, and the cycles and chains in that.
//!
//! Each stage is a function of the data before it. Nothing here runs cargo, reads a file or prints.
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only tailwise's command uses this crate")]

pub mod accepted;
mod allowances;
pub mod bounds;
pub mod choice;
pub mod cycles;
mod filing;
mod findings;
pub mod graph;
pub mod overflow;
mod proved;
mod sizing;
pub mod stacks;
mod standings;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use tailwise_program::model::layouts::Layouts;
use tailwise_program::model::{Program, Unit};
use tailwise_program::source::{ItemId, Sources};

use accepted::Entry;
use bounds::NestingLoop;
use cycles::{Finding, Reach, Standing};
use graph::{
    Build, CallGraph, Definition, DefinitionId, Definitions, Facts, Growth, Maker, Mir, Precedent,
    Resolver, Role,
};
use stacks::{LargeTypes, PackageSettings, Platform, Sizes, Survey, Threads};

/// What counts as a finding.
#[derive(Debug)]
pub struct Settings {
    /// The size of each stack that has none of its own, if it is not the target's usual one.
    pub stack_size: Option<u64>,
    /// By the index of a member.
    pub packages: Vec<PackageSettings>,
    /// Whether [`Analysis::surveys`] is wanted.
    pub surveys_stacks: bool,
    /// Whether cycles count that have no member in a selected package.
    pub with_dependencies: bool,
    pub accepted: Vec<Entry>,
    /// Whether only a bound or a limit ends a cycle, and no stack that grows.
    pub is_untrusted: bool,
    /// Whether a library's callers are taken to nest no value by hand, so that only what its input reaches is left.
    pub trusts_callers: bool,
    /// Whether [`Analysis::others`] is wanted.
    pub lists_all: bool,
}

#[derive(Debug)]
pub struct Analysis {
    pub units: Vec<Unit>,
    pub sources: Sources,
    pub definitions: Definitions,
    pub facts: Facts,
    pub mir: Mir,
    pub layouts: Layouts,
    /// The whole program, without optimisation.
    pub calls: Rc<CallGraph>,
    pub reach: Reach,
    /// The same as the profile optimises it, if it does.
    optimised: Option<CallGraph>,
    /// The size of a stack that has none of its own. On bare metal, only the user can give it.
    pub stack_size: Option<u64>,
    pub sizes: Sizes,
    pub large_types: LargeTypes,
    /// One, and on wasm another for the engine's stack.
    pub surveys: Vec<Survey>,
    pub with_dependencies: bool,
    pub is_untrusted: bool,
    /// What is neither bounded, protected nor accepted. Those with a line to change come first, and then the shallowest.
    pub findings: Vec<Finding>,
    /// All other cycles.
    pub others: Vec<Finding>,
    pub passed: Passed,
    /// The loops in the selected packages that make a value of a recursive type higher.
    pub nesting_loops: Vec<NestingLoop>,
    /// The public generics that could not be instantiated, by name.
    pub unfollowed: BTreeSet<String>,
    /// Whether the frames of precompiled std are known.
    pub has_std_frames: bool,
    pub growth: Growth,
    /// For each type that a hand-written `Drop` can take apart, the type with that `Drop`.
    pub destructors: FxHashMap<ItemId, ItemId>,
}

/// What is no finding, but worth a word.
#[derive(Debug, Default)]
pub struct Passed {
    /// How many there are of each sort.
    pub counts: BTreeMap<Standing, usize>,
    /// The bytes of the largest level on the large stack.
    pub largest_sheltered: Option<u64>,
    /// The selected packages' entries that match no member of a finding.
    pub unused_entries: Vec<Entry>,
    /// Those whose `depth` could not be checked, since a level has no size.
    pub unmeasured_entries: Vec<Entry>,
}

impl Analysis {
    pub fn of(program: Program, settings: Settings) -> Result<Self> {
        let Program {
            units,
            sources,
            bodies,
            layouts,
            mut modules,
            optimised,
            precompiled,
            unfollowed,
        } = program;
        let members = || units.iter().filter(|unit| unit.package.is_some());
        let target_grows: bool = members().all(|unit| graph::target_grows(&unit.cfg));
        let member: usize = Unit::for_target(&units).unwrap_or(0);
        let triple: &str = modules
            .iter()
            .find(|it| it.0 == member)
            .map_or("", |it| &it.1.triple);
        let mut sizes: Sizes = Sizes::new(
            Platform::of(&units[member], triple),
            settings.stack_size,
            settings.packages.clone(),
        );
        sizes.add_thread_locals(&modules, &units);
        let mut large_types: LargeTypes = LargeTypes::default();
        large_types.add(&mut modules);
        let growth: Growth = Growth {
            on_target: target_grows,
            with_runtime: target_grows && runtime_has_std(&units),
        };
        let facts: Facts = Facts::of(&units)?;
        let mut definitions: Definitions = Definitions::default();
        let mut resolver: Resolver<'_> = Resolver {
            sources: &sources,
            units: &units,
            facts: &facts,
            definitions: &mut definitions,
        };
        let mir: Mir = Mir::of(bodies, &units)?;
        let maker: Maker<'_> = Maker {
            precompiled: &precompiled,
            mir: &mir,
            growth,
            cps_budget: graph::cps_budget(&modules),
            window: graph::Window::of(&units[member]),
            is_bare_metal: sizes.platform.is_bare_metal,
        };
        let mut precedent: Precedent = Precedent::default();
        let calls: CallGraph = maker.graph(
            modules,
            Build::Plain(optimised.is_some().then_some(&mut precedent)),
            &mut resolver,
        );
        graph::confirm(&calls, &mir, &resolver)?;
        let reach: Reach = Reach::of(&calls);
        sizes.threads = Threads::of(&calls, &reach, &mir);
        let optimised: Option<CallGraph> =
            optimised.map(|it| maker.graph(it, Build::Optimised(&precedent), &mut resolver));
        let mut analysis: Self = Self {
            destructors: graph::types_with_destructors(&calls, &definitions),
            reach,
            stack_size: sizes.usual(&units[member]).0,
            sizes,
            large_types,
            optimised: None,
            surveys: Vec::new(),
            with_dependencies: settings.with_dependencies,
            is_untrusted: settings.is_untrusted,
            findings: Vec::new(),
            others: Vec::new(),
            passed: Passed::default(),
            nesting_loops: Vec::new(),
            units,
            sources,
            definitions,
            facts,
            mir,
            layouts,
            calls: Rc::new(calls),
            has_std_frames: !precompiled.is_empty(),
            growth,
            unfollowed,
        };
        let plain: Rc<CallGraph> = Rc::clone(&analysis.calls);
        analysis.find(
            &settings,
            optimised.as_ref().unwrap_or(&plain),
            optimised.is_some(),
        )?;
        analysis.optimised = optimised;
        Ok(analysis)
    }

    /// Whether the sizes are those of an optimised profile.
    pub fn is_optimised(&self) -> bool {
        self.units
            .iter()
            .any(|it| it.package.is_some() && it.is_optimised)
    }

    pub fn unit(&self, id: DefinitionId) -> &Unit {
        &self.units[self.definitions[id].unit]
    }

    /// Whether it is written in a selected package.
    pub fn is_selected(&self, id: DefinitionId) -> bool {
        self.definitions[id].foreign_path.is_none() && self.unit(id).is_selected
    }

    pub fn is_std(&self, id: DefinitionId) -> bool {
        cycles::is_std(&self.definitions[id], &self.units)
    }

    /// The name of the package that it is written in, or `std`.
    pub fn package(&self, id: DefinitionId) -> &str {
        match self.is_std(id) {
            true => "std",
            false => &self.unit(id).package_name,
        }
    }

    /// The names from the crate down to a definition, without traits: `app::ast::Expr::clone`.
    pub fn path(&self, id: DefinitionId) -> String {
        let definition: &Definition = &self.definitions[id];
        if let Some(path) = &definition.foreign_path {
            return path.clone();
        }
        let mut names: Vec<&str> = vec![&self.unit(id).crate_name];
        names.extend(
            definition
                .item()
                .into_iter()
                .flat_map(|item| self.sources.scope(item)),
        );
        if let Role::Closure(item) | Role::Derived(item, _) | Role::DropGlue(item) = definition.role
        {
            names.push(&self.sources[item].name);
        }
        // Inside a macro the source has only variables, and the compiled name has their values.
        if let Some(variable) = names.iter().position(|name| name.starts_with('$')) {
            names.truncate(variable);
            let compiled = definition.name.split("::").map(without_trait);
            names.extend(
                compiled
                    .skip_while(|name| names.last() == Some(name))
                    .collect::<Vec<&str>>(),
            );
            return names.join("::");
        }
        names.extend(match definition.role {
            Role::DropGlue(_) => Some("drop"),
            _ => definition.name.rsplit("::").next(),
        });
        names.join("::")
    }
}

/// `Expr` for `<Expr as Clone>`.
fn without_trait(owner: &str) -> &str {
    let inside: Option<(&str, &str)> = owner.strip_prefix('<').and_then(|it| it.split_once(" as "));
    inside.map_or(owner, |(owner, _)| owner)
}

/// Whether the `tailwise` crate is in the build, with its `std` feature.
fn runtime_has_std(units: &[Unit]) -> bool {
    let mut runtimes = units.iter().filter(|unit| unit.crate_name == "tailwise");
    runtimes.any(|runtime| runtime.features.iter().any(|feature| feature == "std"))
}
