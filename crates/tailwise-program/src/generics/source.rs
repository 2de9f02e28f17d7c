//! Writes the scratch crate: a call of each root, and then all that those calls need.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use rustdoc_types::{Function, GenericBound, Generics};

use super::bounds::{has_opaque, type_parameters};
use super::crates::Crates;
use super::roots::{Root, Target};
use super::sharing::SharedStandIns;
use super::solver::{self, Problem, Solution, StandInImpl};
use super::spelling::{self, Elided, Scope, Speller};

pub(super) const PRELUDE: &str = "\
#![no_std]
#![feature(unboxed_closures, fn_traits, async_fn_traits, never_type, trivial_bounds)]
#[inline(never)] fn any<T>() -> T { unsafe { ::core::hint::black_box(0 as *const T).read() } }
fn wait<F: ::core::future::Future>(_: F) -> F::Output { F::poll(any(), any()); any() }
";

/// One item of the scratch crate, which is left out if rustc refuses it.
#[derive(Clone, Debug)]
pub(super) struct Item {
    /// Those that are callbacks can be left out on their own.
    pub lines: Vec<String>,
    /// The index of the root that it calls.
    pub root: Option<usize>,
}

pub(super) struct Writer<'a> {
    pub crates: &'a Crates<'a>,
    stand_ins: SharedStandIns,
    /// The number of the function that uses an `impl Trait`, by its signature.
    pub consumers: FxHashMap<String, usize>,
    unwritten_impls: Vec<StandInImpl>,
    /// Each with its text up to the body.
    pub unwritten_consumers: Vec<(String, Vec<Bounded>)>,
}

/// The items for `roots`. One that cannot be written gets none.
pub(super) fn items(crates: &Crates<'_>, roots: &[Root<'_>]) -> Vec<Item> {
    let mut writer: Writer<'_> = Writer {
        crates,
        stand_ins: SharedStandIns::default(),
        consumers: FxHashMap::default(),
        unwritten_impls: Vec::new(),
        unwritten_consumers: Vec::new(),
    };
    let mut items: Vec<Item> = Vec::new();
    for (index, root) in roots.iter().enumerate() {
        for call in writer.root(root).unwrap_or_default() {
            let line: String = format!("pub unsafe fn root{}() {{ {call}; }}", items.len());
            items.push(Item {
                lines: vec![line],
                root: Some(index),
            });
        }
    }
    loop {
        let lines: Option<Vec<String>> = if let Some(block) = writer.unwritten_impls.pop() {
            writer.stand_in_impl(&block)
        } else if let Some((head, parameters)) = writer.unwritten_consumers.pop() {
            Some(writer.calling_back(head, parameters))
        } else {
            items.push(Item {
                lines: writer.stand_ins.declarations().collect(),
                root: None,
            });
            return items;
        };
        items.extend(lines.map(|lines| Item { lines, root: None }));
    }
}

impl Writer<'_> {
    fn root(&mut self, root: &Root<'_>) -> Option<Vec<String>> {
        let problem: Problem<'_> = Problem {
            generics: root.generics.iter().collect(),
            owner: root.owner,
            associated: &root.associated,
            is_root: true,
            ..Problem::within(Scope::new(root.api))
        };
        let crates: &Crates<'_> = self.crates;
        match &root.target {
            Target::Drop(id) => {
                let (name, generics) = (crates.path(root.api, *id)?, root.generics.as_ref()?);
                let drop = |it: &Solution| {
                    format!(
                        "::core::ptr::drop_in_place::<{name}{}>(any())",
                        turbofish(&it.scope, generics)
                    )
                };
                let calls = self.solutions(&problem)?.into_iter();
                Some(
                    calls
                        .map(|it| it.as_ref().map_or_else(unknown_call, drop))
                        .map(inferred)
                        .collect(),
                )
            }
            Target::Function(id, function) => {
                self.calls(problem, function, |_| crates.path(root.api, *id))
            }
            Target::Method(of_trait, name, function) => self.calls(problem, function, |scope| {
                let owner: &String = scope.values.get("Self")?;
                let Some(of_trait) = of_trait else {
                    return Some(format!("<{owner}>::r#{name}"));
                };
                let of_trait: String =
                    Speller::new(crates, &mut (), Elided::Kept).path(scope, of_trait)?;
                Some(format!("<{owner} as {of_trait}>::r#{name}"))
            }),
        }
    }

    /// The expressions that call `function`, and use what it returns.
    pub fn calls<'p>(
        &mut self,
        mut problem: Problem<'p>,
        function: &'p Function,
        path: impl Fn(&Scope) -> Option<String>,
    ) -> Option<Vec<String>> {
        let inputs = || function.sig.inputs.iter().map(|it| &it.1);
        problem.generics.push(&function.generics);
        problem.opaque_inputs = inputs().filter(|it| has_opaque(it)).collect();
        let mut calls: Vec<String> = Vec::new();
        for solution in self.solutions(&problem)? {
            let Some(solution) = solution else {
                calls.push(unknown_call());
                continue;
            };
            let scope: &Scope = &solution.scope;
            let mut known = solution.opaque_inputs.iter();
            let types = inputs().map(|it| has_opaque(it).then(|| known.next()).flatten());
            let arguments: String =
                listed(types.map(|it| format!("any::<{}>()", it.map_or("_", String::as_str))));
            let mut call: String = format!(
                "{}{}({arguments})",
                path(scope)?,
                turbofish(scope, &function.generics)
            );
            if function.header.is_async {
                call = format!("wait({call})");
            }
            if let Some(output) = function.sig.output.as_ref().filter(|it| has_opaque(it)) {
                let consumer: Option<String> = self.consumer(scope, output);
                calls.push(consumer.map_or_else(unknown_call, |it| format!("{it}({call})")));
            }
            calls.push(call);
        }
        Some(calls.into_iter().map(inferred).collect())
    }

    /// One for each value of a constant `bool`. The second is `None` if it cannot be solved.
    fn solutions(&mut self, problem: &Problem<'_>) -> Option<Vec<Option<Solution>>> {
        let first: Solution = solver::solve(self.crates, problem, false)?;
        // Two choices in each callback would multiply along a chain of adapters.
        let has_second: bool = first.has_flag && problem.is_root;
        let mut all: Vec<Option<Solution>> = vec![Some(first)];
        all.extend(has_second.then(|| solver::solve(self.crates, problem, true)));
        // An impl cannot name the parameters of the function that needs it.
        let mut impls = all.iter().flatten().flat_map(|it| &it.impls);
        if impls.any(|it| {
            it.scope
                .values
                .values()
                .chain(it.values.values())
                .any(|it| names_own_parameter(it))
        }) {
            return None;
        }
        for solution in all.iter_mut().flatten() {
            self.stand_ins.name(solution);
            self.unwritten_impls.extend(solution.impls.drain(..).rev());
        }
        Some(all)
    }
}

/// Takes the place of a call that cannot be written. rustc refuses it, so it counts as not followed.
pub(super) fn unknown_call() -> String {
    "unknown()".to_owned()
}

fn inferred(call: String) -> String {
    spelling::with_lifetime(&call, "'_", &BTreeSet::new())
}

fn turbofish(scope: &Scope, generics: &Generics) -> String {
    let values = (type_parameters(generics).into_iter()).filter_map(|name| scope.values.get(name));
    format!("::<{}>", listed(values))
}

pub(super) fn listed(parts: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    parts.into_iter().map(|it| format!("{it}, ")).collect()
}

/// How the generic parameters of the scratch crate's own functions start.
pub(super) const OWN: &str = "__own_";

/// Such a parameter, with its bounds.
pub(super) type Bounded = (String, Scope, Vec<GenericBound>);

/// Whether it has such a parameter that is no lifetime.
pub(super) fn names_own_parameter(spelled: &str) -> bool {
    (spelled.match_indices(OWN)).any(|(start, _)| !spelled[..start].ends_with('\''))
}
