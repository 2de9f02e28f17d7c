//! Names each stand-in for its impls, so that all functions which ask the same of a type get the
//! same one. Otherwise the code below them would be compiled once for each.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::solver::{Solution, StandInImpl};
use super::stand_ins::stand_ins_in;

#[derive(Default)]
pub(super) struct SharedStandIns {
    /// The number of each, by its [`description`].
    numbers: FxHashMap<String, usize>,
    headers: FxHashSet<(String, String)>,
}

impl SharedStandIns {
    /// Puts the real names into `solution`, and leaves only its impls that are new.
    pub fn name(&mut self, solution: &mut Solution) {
        let mut impls: FxHashMap<String, Vec<String>> = FxHashMap::default();
        for StandInImpl {
            subject,
            of_trait,
            values,
            overrides,
            ..
        } in &solution.impls
        {
            let text: String = format!("{subject} {of_trait} {values:?} {overrides}");
            let owner: String = stand_ins_in(&text).into_iter().next().unwrap_or_default();
            impls.entry(owner).or_default().push(text);
        }
        let mut texts: Vec<&mut String> = Vec::from_iter(solution.scope.values.values_mut());
        texts.extend(&mut solution.opaque_inputs);
        for block in &mut solution.impls {
            texts.extend([&mut block.subject, &mut block.of_trait]);
            texts.extend(
                block
                    .scope
                    .values
                    .values_mut()
                    .chain(block.values.values_mut()),
            );
        }
        let used: BTreeSet<String> = texts.iter().flat_map(|it| stand_ins_in(it)).collect();
        let mut names: FxHashMap<String, String> = FxHashMap::default();
        for stand_in in used {
            let new: usize = self.numbers.len();
            let number: usize = *self
                .numbers
                .entry(description(&stand_in, &impls))
                .or_insert(new);
            // All have one last name, since any of them could be the same type of a caller's.
            names.insert(stand_in, format!("stand_in{number}::T"));
        }
        for text in texts {
            *text = renamed(text, |stand_in| names[stand_in].clone());
        }
        (solution.impls).retain(|it| {
            self.headers
                .insert((it.subject.clone(), it.of_trait.clone()))
        });
    }

    /// The structs. They are not empty, since std has ways of its own for such types.
    pub fn declarations(&self) -> impl Iterator<Item = String> {
        (0..self.numbers.len())
            .map(|number| format!("mod stand_in{number} {{ pub struct T(usize); }}"))
    }
}

/// The impls of `stand_in` and of all that they mention, numbered in the order of their mention.
fn description(stand_in: &str, impls: &FxHashMap<String, Vec<String>>) -> String {
    let mut mentioned: Vec<String> = vec![stand_in.to_owned()];
    let mut text: String = String::new();
    for done in 0.. {
        let Some(owner) = mentioned.get(done) else {
            break;
        };
        for block in impls.get(owner).into_iter().flatten() {
            text += &renamed(block, |other| {
                let known: Option<usize> = mentioned.iter().position(|it| it == other);
                mentioned.extend(known.is_none().then(|| other.to_owned()));
                format!("@{}@", known.unwrap_or(mentioned.len() - 1))
            });
        }
    }
    text
}

fn renamed(text: &str, mut name: impl FnMut(&str) -> String) -> String {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.to_owned(),
        _ => name(&format!("@{piece}@")),
    };
    text.split('@').enumerate().map(piece).collect()
}

#[test]
fn stand_ins_with_the_same_impls_have_one_description() {
    let impls = [
        ("@0@", "@0@ Fn<@1@>"),
        ("@1@", "@1@ Clone"),
        ("@2@", "@2@ Fn<@3@>"),
        ("@3@", "@3@ Clone"),
        ("@4@", "@4@ Fn<@4@>"),
    ];
    let impls = impls
        .map(|(owner, text)| (owner.to_owned(), vec![text.to_owned()]))
        .into_iter()
        .collect();
    assert_eq!(description("@0@", &impls), description("@2@", &impls));
    assert_ne!(description("@0@", &impls), description("@4@", &impls));
}
