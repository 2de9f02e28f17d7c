//! Finds the functions that can touch a type, without parsing the others.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::mir::Body;
use tailwise_program::model::types::{Type, is_std};

use super::{Function, Functions};

#[derive(Default)]
pub(super) struct Index {
    pub leads_to_anchor: OnceCell<FxHashSet<NodeIndex>>,
    /// The live nodes, by their crate and their name. All closures go by `{`.
    nodes: OnceCell<FxHashMap<(String, String), Vec<NodeIndex>>>,
    /// For a unit, the places among its bodies of those that name a type which no layout has.
    strangers: RefCell<FxHashMap<usize, Rc<[usize]>>>,
}

impl Functions<'_> {
    /// The live functions and the constants that have `word` in their text, in `crate_name` and, if
    /// `is_public`, in the crates that depend on it.
    ///
    /// A crate can export a type under another name, which MIR then uses. So where `is_public`, those
    /// that name a type without a layout are among them.
    pub fn mentioning(&self, word: &str, crate_name: &str, is_public: bool) -> BTreeSet<&Function> {
        let own = (0..self.units.len()).filter(|&it| self.units[it].crate_name == crate_name);
        let units: FxHashSet<usize> = reached(own, |unit| {
            (0..self.units.len())
                .filter(move |&it| is_public && self.units[it].dependencies.contains(&unit))
        });
        let mut found: BTreeSet<&Function> = units
            .iter()
            .flat_map(|&it| self.mentioning_in(word, it))
            .collect();
        for unit in units
            .into_iter()
            .filter(|&it| self.units[it].crate_name != crate_name)
        {
            found.extend(
                self.strangers(unit)
                    .iter()
                    .flat_map(|&it| self.instances(&self.mir.all.of_unit(unit)[it])),
            );
        }
        found
    }

    pub fn mentioning_anywhere(&self, word: &str) -> BTreeSet<&Function> {
        (0..self.units.len())
            .flat_map(|it| self.mentioning_in(word, it))
            .collect()
    }

    fn mentioning_in(&self, word: &str, unit: usize) -> Vec<&Function> {
        let named = self
            .mir
            .all
            .of_unit(unit)
            .iter()
            .filter(|it| it.mentions(word));
        let mut found: Vec<&Function> = named.flat_map(|it| self.instances(it)).collect();
        if !found.is_empty()
            || self
                .mir
                .all
                .constants_of(unit)
                .iter()
                .any(|it| it.mentions(word))
        {
            found.extend(
                (self
                    .constants(unit)
                    .iter()
                    .chain(self.called_by_constants(unit)))
                .filter(|it| it.body.mentions(word)),
            );
        }
        found
    }

    pub fn constants(&self, unit: usize) -> &[Function] {
        self.by_unit[unit][0]
            .get_or_init(|| self.without_nodes(unit, 0, self.mir.all.constants_of(unit)))
    }

    /// The functions that a unit's constants may call.
    fn called_by_constants(&self, unit: usize) -> &[Function] {
        self.by_unit[unit][1].get_or_init(|| {
            let constants: &[Rc<Body>] = self.mir.all.constants_of(unit);
            let mut bodies: Vec<&Rc<Body>> = constants.iter().collect();
            let mut seen: FxHashSet<*const Body> = FxHashSet::default();
            let mut next: usize = 0;
            while let Some(&body) = bodies.get(next) {
                let callees = body.mentions(") -> [return").then(|| body.code().callees());
                for callee in callees.into_iter().flatten().filter(|it| !it.is_in_std()) {
                    let first: &str = callee.segments().first().map_or("", |it| &it.name);
                    let named = [&*self.units[body.unit].crate_name, first]
                        .map(|it| self.mir.all.named(it, callee.name()));
                    let is_meant = |it: &&Rc<Body>| !it.is_anonymous() && may_own(callee, it);
                    bodies.extend(
                        named
                            .into_iter()
                            .flatten()
                            .filter(is_meant)
                            .filter(|it| seen.insert(Rc::as_ptr(it))),
                    );
                }
                next += 1;
            }
            self.without_nodes(
                unit,
                constants.len(),
                bodies.into_iter().skip(constants.len()),
            )
        })
    }

    fn without_nodes<'b>(
        &self,
        unit: usize,
        first: usize,
        bodies: impl IntoIterator<Item = &'b Rc<Body>>,
    ) -> Vec<Function> {
        // Two units can both call a third's function.
        let function = |(index, body): (usize, &Rc<Body>)| {
            Function::new(
                None,
                index * self.units.len() + unit,
                Rc::clone(body),
                &self.units[body.unit],
                &[],
            )
        };
        (first..).zip(bodies).map(function).collect()
    }

    fn instances(&self, body: &Rc<Body>) -> impl Iterator<Item = &Function> {
        let by_name = self.index.nodes.get_or_init(|| {
            let mut by_name: FxHashMap<(String, String), Vec<NodeIndex>> = FxHashMap::default();
            let is_wanted = |&it: &NodeIndex| {
                self.has_source(it) && self.original(it) == it && self.is_live(it)
            };
            for node in self.calls.node_indices().filter(is_wanted) {
                if let Some(origin) = &self.calls[node].origin {
                    let name: &str = if origin.name.starts_with('{') {
                        "{"
                    } else {
                        &origin.name
                    };
                    by_name
                        .entry((origin.crate_name.clone(), name.to_owned()))
                        .or_default()
                        .push(node);
                }
            }
            by_name
        });
        let name: &str = if body.is_anonymous() {
            "{"
        } else {
            body.function_name()
        };
        let named = by_name.get(&(self.units[body.unit].crate_name.clone(), name.to_owned()));
        (named.into_iter().flatten())
            .filter(|&&it| {
                self.calls[it].symbol.contains(body.function_name())
                    || !body.function_name().is_ascii()
                    || !body.is_anonymous()
            })
            .flat_map(|&it| self.of(it))
            .filter(|it| Rc::ptr_eq(&it.body, body))
    }

    fn strangers(&self, unit: usize) -> Rc<[usize]> {
        let dependencies: FxHashSet<&str> = (self.units.iter().map(|it| &*it.crate_name))
            .filter(|it| !is_std(it))
            .collect();
        let is_stranger = |part: &Type| {
            matches!(part, Type::Path(path) if path.len() > 1 && dependencies.contains(&*path[0].name))
                && self
                    .layouts
                    .meant(part, &self.units[unit].crate_name)
                    .is_empty()
        };
        let find = || {
            let mut known: FxHashMap<&str, bool> = FxHashMap::default();
            let mut has_stranger = |line| {
                *known.entry(line).or_insert_with(|| {
                    let of_type: Type = Type::parse(line);
                    // Only the type itself can be made or taken apart.
                    is_stranger(super::pointee(&of_type))
                })
            };
            let bodies = self.mir.all.of_unit(unit).iter().enumerate();
            bodies
                .filter(|(_, body)| {
                    let mut types = body
                        .declarations()
                        .lines()
                        .filter_map(|it| it.split_once(": "));
                    types.any(|it| has_stranger(it.1))
                })
                .map(|it| it.0)
                .collect()
        };
        Rc::clone(
            self.index
                .strangers
                .borrow_mut()
                .entry(unit)
                .or_insert_with(find),
        )
    }
}

/// Whether `body` can be the function at `path`. That of a method names its type, or makes none.
fn may_own(path: &Type, body: &Body) -> bool {
    match path.segments() {
        [.., owner, _] if body.in_impl.is_some() => {
            body.mentions(&owner.name) || body.code().parameters == 0
        }
        _ => true,
    }
}
