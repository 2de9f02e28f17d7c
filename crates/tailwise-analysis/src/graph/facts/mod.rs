//! Looks functions up in the `table` of what is known of particular libraries.

mod table;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use glob::Pattern;
use tailwise_program::model::types::Type;
use tailwise_program::model::{STAND_INS, Unit, Version, VersionReq};

use super::foreign::{dropped_by, path_of};
use table::FACTS;
pub use table::{Depth, Effect};

/// The rows that hold for a program.
#[derive(Clone, Debug)]
pub struct Facts {
    of_crates: Vec<(&'static str, Effect)>,
    of_functions: Vec<Row>,
    /// Finds the longest word of each of those.
    words: AhoCorasick,
}

#[derive(Clone, Debug)]
struct Row {
    path: Pattern,
    words: Vec<&'static str>,
    effect: Effect,
}

impl Facts {
    /// A path is left out if the program has another version of its crate.
    pub fn of(units: &[Unit]) -> Result<Self> {
        let (mut of_crates, mut of_functions) = (Vec::new(), Vec::new());
        for fact in FACTS {
            for path in fact.paths.split_whitespace() {
                let words: Vec<&str> = path.split([':', '*']).filter(|it| !it.is_empty()).collect();
                let is_covered = |unit: &Unit| {
                    let parsed = (VersionReq::parse(fact.versions).ok())
                        .zip(Version::parse(&unit.version).ok());
                    fact.versions.is_empty() || parsed.is_some_and(|(all, own)| all.matches(&own))
                };
                if !(units.iter().filter(|it| it.crate_name == words[0])).all(is_covered) {
                    continue;
                }
                match (&words[..], path.ends_with("::*")) {
                    (&[name], true) => of_crates.push((name, fact.effect)),
                    _ => of_functions.push(Row {
                        path: Pattern::new(path)?,
                        words,
                        effect: fact.effect,
                    }),
                }
            }
        }
        let longest = |row: &Row| row.words.iter().max_by_key(|it| it.len()).copied();
        Ok(Self {
            words: AhoCorasick::new(of_functions.iter().filter_map(longest))?,
            of_crates,
            of_functions,
        })
    }

    /// What holds for all of a crate.
    pub fn of_crate(&self, name: &str) -> Option<Effect> {
        Some(self.of_crates.iter().find(|it| it.0 == name)?.1)
    }

    /// What the function with this symbol does in the call graph. The first row that fits counts.
    pub fn of_symbol(&self, symbol: &str) -> Option<Effect> {
        // Demangling is slow, and a mangled name has each of its words as it is.
        let found = self.words.find_overlapping_iter(symbol);
        found
            .map(|it| &self.of_functions[it.pattern()])
            .find(|row| {
                row.effect != Effect::FreesMemory
                    && row.words.iter().all(|word| symbol.contains(word))
            })?;
        let function: Type = Type::of_symbol(symbol);
        let path: Vec<&str> = match (function.as_trait_item(), dropped_by(&function)) {
            (Some((owner, of_trait)), _) if path_of(owner).first() == Some(&STAND_INS) => {
                [path_of(of_trait), vec!["stand_in"]].concat()
            }
            (_, Some(dropped)) => [path_of(dropped), vec!["drop"]].concat(),
            _ => match &function {
                // `Arc<T>` drops its contents in a function of its own.
                Type::Member { owner, .. } if function.name() == "drop_slow" => {
                    [path_of(owner.arguments().first()?), vec!["drop_slow"]].concat()
                }
                _ => path_of(&function),
            },
        };
        self.of_path(&path.join("::"))
            .find(|it| *it != Effect::FreesMemory)
    }

    /// Whether the `drop` of this type only drops its contents, and frees memory.
    pub fn only_frees_memory(&self, dropped: &Type) -> bool {
        self.of_path(&(path_of(dropped).join("::") + "::drop"))
            .any(|it| it == Effect::FreesMemory)
    }

    /// The name of the derive that writes impls of this trait.
    pub fn derive_of<'a>(&self, of_trait: &'a Type) -> &'a str {
        match self.of_path(&path_of(of_trait).join("::")).next() {
            Some(Effect::PartOf(derive)) => derive,
            _ => of_trait.name(),
        }
    }

    fn of_path(&self, path: &str) -> impl Iterator<Item = Effect> {
        (self
            .of_functions
            .iter()
            .filter(|row| row.path.matches(path)))
        .map(|row| row.effect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_has_a_reason_and_a_fixture() {
        let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/../cargo-tailwise/tests");
        let files = ["commands", "commands/fixing", "real_crates", "stack_oracle"]
            .map(|it| std::fs::read_dir(format!("{tests}/{it}")).unwrap());
        let text: String = (files.into_iter().flatten())
            .filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok())
            .collect();
        for fact in FACTS {
            assert!(
                !fact.reason.is_empty() && text.contains(&format!("fn {}", fact.fixture)),
                "{}",
                fact.paths
            );
        }
    }

    #[test]
    fn a_row_holds_for_its_path_and_its_versions_alone() {
        let with_tokio = |version: &str| {
            let mut unit = Unit::default();
            (unit.crate_name, unit.version) = ("tokio".into(), version.into());
            Facts::of(&[unit]).unwrap()
        };
        assert_eq!(
            with_tokio("1.47.1").of_crate("tokio"),
            Some(Effect::RunsTasks)
        );
        assert_eq!(with_tokio("2.0.0").of_crate("tokio"), None);
        let facts = Facts::of(&[]).unwrap();
        assert_eq!(facts.of_symbol("stacker::grow::<u8>"), Some(Effect::Grows));
        assert_eq!(facts.of_symbol("app::grow::<stacker::grow>"), None);
    }
}
