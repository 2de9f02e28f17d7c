//! The stand-ins of one problem while it is solved, each written `@number@`.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use rustdoc_types::{GenericBound, Path};

use super::bounds::{Constraint, traits_in};
use super::spelling::{Scope, Unnamed};

/// From this depth on, all stand-ins share their associated types. That ends `type Child: Tree`.
const SHARED_DEPTH: usize = 3;

/// `subject: bound`.
pub(super) struct Obligation {
    pub subject: String,
    pub scope: Scope,
    pub bound: Path,
    /// What a subtrait's bound has said about the associated types.
    pub inherited: Vec<Constraint>,
}

#[derive(Default)]
pub(super) struct StandIns {
    /// By what each stands for.
    names: FxHashMap<String, String>,
    /// For an associated type, how many projections lead to it.
    depths: FxHashMap<String, usize>,
    /// Those that have turned out to be another type.
    pub replaced: FxHashMap<String, String>,
    pub pending: VecDeque<Obligation>,
}

impl StandIns {
    pub fn named(&mut self, key: String) -> String {
        let new: String = format!("@{}@", self.names.len());
        let name: &String = self.names.entry(key).or_insert(new);
        self.replaced.get(name).unwrap_or(name).clone()
    }

    pub fn associated(&mut self, owner: &str, of_trait: &str, name: &str) -> String {
        let depth: usize = self.depths.get(owner).copied().unwrap_or(0);
        let key: String = format!(
            "{} {of_trait} {name}",
            if depth < SHARED_DEPTH { owner } else { "" }
        );
        let is_new: bool = !self.names.contains_key(&key);
        let stand_in: String = self.named(key);
        self.depths
            .extend(is_new.then(|| (stand_in.clone(), depth + 1)));
        stand_in
    }

    pub fn require(
        &mut self,
        subject: &str,
        scope: &Scope,
        bounds: &[GenericBound],
        inherited: &[Constraint],
    ) {
        self.pending
            .extend(traits_in(bounds).map(|bound| Obligation {
                subject: subject.to_owned(),
                scope: scope.clone(),
                bound: bound.clone(),
                inherited: inherited.to_vec(),
            }));
    }

    pub fn constrain(&mut self, associated: &str, constraint: &Constraint) {
        if let Some((scope, bounds)) = &constraint.bounds {
            self.require(associated, scope, bounds, &[]);
        }
        if let Some(value) = &constraint.value {
            self.unify(associated, value);
        }
    }

    /// A parameter stays as it is, since `Add<u8, Output = T>` says nothing of `Add<u16>`.
    pub fn unify(&mut self, left: &str, right: &str) {
        let is_free = |it: &str| self.depths.contains_key(it) && !self.replaced.contains_key(it);
        if is_free(left) {
            self.replace(left, right);
        } else if is_free(right) {
            self.replace(right, left);
        }
    }

    pub fn replace(&mut self, stand_in: &str, value: &str) {
        let value: String = (self.replaced.iter())
            .fold(value.to_owned(), |text, (old, new)| text.replace(old, new));
        if !value.contains(stand_in) && !self.replaced.contains_key(stand_in) {
            for other in self.replaced.values_mut() {
                *other = other.replace(stand_in, &value);
            }
            self.replaced.insert(stand_in.to_owned(), value);
        }
    }
}

impl Unnamed for StandIns {
    fn projection(&mut self, owner: &str, of_trait: &str, name: &str) -> Option<String> {
        is_local(owner).then(|| self.associated(owner, of_trait, name))
    }

    fn opaque(&mut self, scope: &Scope, bounds: &[GenericBound]) -> Option<String> {
        let stand_in: String = self.named(format!("{bounds:?} {:?}", scope.values.get("Self")));
        self.require(&stand_in, scope, bounds, &[]);
        Some(stand_in)
    }
}

pub(super) fn is_stand_in(spelled: &str) -> bool {
    spelled.starts_with('@')
}

/// Whether the orphan rule lets the scratch crate write an impl for it: `@0@` or `&'a mut @0@`.
pub(super) fn is_local(spelled: &str) -> bool {
    let mut words = spelled.split(' ');
    (words.find(|word| !word.starts_with('&') && *word != "mut")).is_some_and(is_stand_in)
}

pub(super) fn stand_ins_in(spelled: &str) -> Vec<String> {
    spelled
        .split('@')
        .skip(1)
        .step_by(2)
        .map(|number| format!("@{number}@"))
        .collect()
}
