//! The bodies of the scratch crate's generic functions.
//!
//! They take the place of any code that a caller could write. So each calls the methods that its
//! bounds require, as a serialiser calls `serialize` on each field that it is given.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use rustdoc_types::{Function, GenericBound, ItemEnum, Type};

use super::bounds::{TraitReference, is_adapter, is_visitor, traits_in};
use super::crates::Declaration;
use super::solver::Problem;
use super::source::{Bounded, OWN, Writer, unknown_call};
use super::spelling::{self, Elided, Scope, Speller, Unnamed};

const CALLBACK: &str = "if any() {";

impl Writer<'_> {
    /// The lines of a function that starts with `head`.
    pub fn calling_back(&mut self, head: String, mut parameters: Vec<Bounded>) -> Vec<String> {
        let mut lines: Vec<String> = vec![head + " {"];
        let mut seen: FxHashSet<String> = FxHashSet::default();
        while let Some((subject, scope, bounds)) = parameters.pop() {
            for bound in traits_in(&bounds) {
                if let Some(declaration) = self.crates.declaration(&scope.api, bound.id)
                    && self.crates.path(&scope.api, bound.id).is_some()
                    && let Some(reference) = TraitReference::of(
                        &mut Speller::new(self.crates, &mut (), Elided::Kept),
                        &subject,
                        &scope,
                        bound,
                        &declaration,
                    )
                    && let owner = format!("<{subject} as {}>", reference.spelled)
                    && seen.insert(owner.clone())
                {
                    for (name, method) in called_methods(&declaration) {
                        let problem: Problem<'_> = Problem::within(reference.scope.clone());
                        let calls =
                            self.calls(problem, method, |_| Some(format!("{owner}::r#{name}")));
                        let calls: Vec<String> = calls.unwrap_or_else(|| vec![unknown_call()]);
                        let callee: String = format!("{}::{name}", last_name(&bound.path));
                        lines.extend(calls.iter().map(|it| callback(it, &callee)));
                    }
                    parameters.push((subject.clone(), reference.scope, declaration.item.bounds));
                }
            }
        }
        lines.push("any() }".to_owned());
        lines
    }

    /// The name of a function that takes `of_type`, with a parameter for each `impl Trait` in that.
    pub fn consumer(&mut self, scope: &Scope, of_type: &Type) -> Option<String> {
        let mut opaque: OpaqueAsParameters = OpaqueAsParameters::default();
        let input: String =
            Speller::new(self.crates, &mut opaque, Elided::First).of_type(scope, of_type)?;
        let mut parameters: Vec<String> = Vec::new();
        while let Some((name, scope, bounds)) = opaque.0.get(parameters.len()).cloned() {
            let mut speller: Speller<'_> = Speller::new(self.crates, &mut opaque, Elided::First);
            parameters.push(format!("{name}: {}", speller.bounds(&scope, &bounds)?));
        }
        // With one lifetime for all, each outlives the others.
        let signature: String = format!("<'all, {}>(_: {input})", parameters.join(", "));
        let signature: String = spelling::with_lifetime(&signature, "'all", &BTreeSet::new());
        let new: usize = self.consumers.len();
        let number: usize = *self.consumers.entry(signature.clone()).or_insert(new);
        if number == new {
            (self.unwritten_consumers).push((format!("fn consume{number}{signature}"), opaque.0));
        }
        Some(format!("consume{number}"))
    }
}

/// Other provided methods mostly wrap their value in an adapter, and calls on those would never end.
fn called_methods(declaration: &Declaration) -> impl Iterator<Item = (&str, &Function)> {
    let is_visitor: bool = is_visitor(declaration);
    (declaration.api.members(&declaration.item.items)).filter_map(
        move |(name, member)| match member {
            ItemEnum::Function(method)
                if !method.has_body
                    || is_visitor && !name.starts_with("__") && !is_adapter(method) =>
            {
                Some((name, method))
            }
            _ => None,
        },
    )
}

#[derive(Default)]
struct OpaqueAsParameters(Vec<Bounded>);

impl Unnamed for OpaqueAsParameters {
    fn opaque(&mut self, scope: &Scope, bounds: &[GenericBound]) -> Option<String> {
        let name: String = format!("{OWN}{}", self.0.len());
        self.0.push((name.clone(), scope.clone(), bounds.to_vec()));
        Some(name)
    }
}

pub(super) fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

/// In a branch of its own, since the call may never return. `name` is for the user, if it is refused.
pub(super) fn callback(call: &str, name: &str) -> String {
    format!("{CALLBACK} unsafe {{ {call}; }} }} // {name}")
}

/// The name that [`callback`] has given the line, if it is one.
pub(super) fn callback_name(line: &str) -> Option<&str> {
    Some(line.strip_prefix(CALLBACK)?.rsplit_once(" // ")?.1)
}
