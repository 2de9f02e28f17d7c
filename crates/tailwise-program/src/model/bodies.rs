//! The MIR of every crate, and the way from an instance to its body.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Unit;
use super::ir::Origin;
use super::mir::{Body, SourcePosition};
use super::types::Type;

/// A body, and whether debug info agrees with it on the place of its `impl`.
type Candidate = (Rc<Body>, bool);

#[derive(Debug, Default)]
pub struct Bodies {
    by_unit: Vec<Vec<Rc<Body>>>,
    constants: Vec<Vec<Rc<Body>>>,
    /// By the crate's name and then by [`Body::function_name`].
    by_name: FxHashMap<String, FxHashMap<String, Vec<Candidate>>>,
}

impl Bodies {
    /// Units are added in their order.
    pub(crate) fn add(&mut self, unit: &Unit, bodies: Vec<Body>) {
        let place = |body: Body| {
            Rc::new(Body {
                unit: self.by_unit.len(),
                ..body
            })
        };
        let (constants, bodies): (Vec<Rc<Body>>, Vec<Rc<Body>>) =
            bodies.into_iter().map(place).partition(|it| it.is_constant);
        self.constants.push(constants);
        let by_name = self.by_name.entry(unit.crate_name.clone()).or_default();
        let folder: &Path = unit.manifest.parent().unwrap_or(&unit.manifest);
        // Debug info places what another crate's macro writes at the call of that macro.
        let is_own = |start: &SourcePosition| {
            Path::new(&start.file).is_relative() || Path::new(&start.file).starts_with(folder)
        };
        for body in &bodies {
            let is_placed: bool = body.in_impl.as_ref().is_some_and(is_own);
            (by_name.entry(body.function_name().to_owned()).or_default())
                .push((Rc::clone(body), is_placed));
        }
        self.by_unit.push(bodies);
    }

    pub fn constants_of(&self, unit: usize) -> &[Rc<Body>] {
        &self.constants[unit]
    }

    /// Its functions, closures and coroutines.
    pub fn of_unit(&self, unit: usize) -> &[Rc<Body>] {
        &self.by_unit[unit]
    }

    /// The functions of this name in a crate, and the closures in them.
    pub fn named(&self, crate_name: &str, name: &str) -> impl Iterator<Item = &Rc<Body>> + use<'_> {
        let named = self.by_name.get(crate_name).and_then(|all| all.get(name));
        named.into_iter().flatten().map(|it| &it.0)
    }

    /// The body that an instance was compiled from. MIR names a method only by the place of its
    /// `impl`, so where one macro writes several, or two versions of a crate agree, there are more.
    pub fn of(&self, origin: &Origin) -> Vec<&Rc<Body>> {
        let symbol: Type = Type::of_symbol(&origin.symbol);
        let mut path: Vec<&str> = symbol.segments().iter().map(|it| &*it.name).collect();
        path.retain(|name| !name.starts_with("{shim"));
        // A `#[panic_handler]` gets a symbol of the compiler's own.
        if let ["__rustc", name] = &mut path[..] {
            *name = &origin.name;
        }
        let name: &str =
            (path.iter().rfind(|name| !name.starts_with('{'))).unwrap_or(&&*origin.name);
        let named = self
            .by_name
            .get(&origin.crate_name)
            .and_then(|all| all.get(name));
        let mut found: Vec<&Candidate> = (named.into_iter().flatten())
            .filter(|(body, _)| body.is_anonymous() == origin.name.starts_with('{'))
            .collect();
        let has_path = |body: &Body| match (&symbol, &body.in_impl) {
            (Type::Member { .. }, Some(_)) => body.names == path,
            // A trait's own method.
            (
                Type::Member {
                    of_trait: Some(of_trait),
                    ..
                },
                None,
            ) => {
                let expected = path.iter().rev().copied().chain([of_trait.name()]);
                body.names.iter().rev().take(path.len() + 1).eq(expected)
            }
            (Type::Path(_), None) => body.names == path[1..],
            _ => false,
        };
        if found.iter().any(|(body, _)| has_path(body)) {
            found.retain(|(body, _)| has_path(body));
        }
        // A type or a trait that is declared in a method has that method in its path.
        let is_local: bool = matches!(&symbol, Type::Member { owner, of_trait, .. }
            if [Some(owner), of_trait.as_ref()].into_iter().flatten().any(|it| matches!(**it, Type::Member { .. })));
        if found.iter().any(|(body, _)| body.is_in_method == is_local) {
            // A trait's own method serves such types too.
            found.retain(|(body, _)| {
                body.is_in_method == is_local
                    || is_local && body.in_impl.is_none() && has_path(body)
            });
        }
        let line_before = |(body, is_placed): &Candidate| -> Option<u32> {
            let start: &SourcePosition = body.in_impl.as_ref().filter(|_| *is_placed)?;
            (start.line <= origin.line && origin.file.ends_with(&start.file)).then_some(start.line)
        };
        if let Some(nearest) = found.iter().filter_map(|each| line_before(each)).max() {
            found.retain(|each| !each.1 || line_before(each) == Some(nearest));
        }
        // A trait's own method has a namesake in each `impl` that overrides it.
        if found.iter().all(|it| line_before(it).is_none())
            && found
                .iter()
                .any(|it| it.0.in_impl.is_none() && has_path(&it.0))
        {
            found.retain(|it| !it.1);
        }
        found.into_iter().map(|(body, _)| body).collect()
    }
}
