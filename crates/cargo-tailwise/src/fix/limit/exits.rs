//! What each function returns at the limit. rustc tells which of the user's errors fits where.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::diagnostic::Diagnostic;
use tailwise_program::cargo::reports::is_error;
use tailwise_program::edits::Edits;
use tailwise_program::model::types::Type;
use tailwise_program::source::{FileId, ItemId};

use super::functions::Functions;
use super::inlets::Inlet;
use super::judge;
use crate::fix::{blame, runtime};

const MISMATCHED_TYPES: &str = "E0308";

#[derive(Default)]
pub struct Exits {
    values: BTreeMap<ItemId, String>,
    /// What rustc has said of the first error, if no function takes any and that is not only for its type.
    pub refusal: Option<String>,
}

impl Exits {
    pub fn find(
        functions: &Functions<'_>,
        inlets: &[Inlet<'_>],
        errors: &[String],
    ) -> Result<Self> {
        let open = inlets
            .iter()
            .filter(|it| it.obstacle(functions.analysis).is_none());
        let mut wanted: BTreeSet<ItemId> = open
            .flat_map(|it| it.functions(functions.analysis))
            .collect();
        wanted.retain(|&it| functions.is_editable(it));
        let is_std = |of_type: &Type, name: &str| of_type.is_in_std() && of_type.name() == name;
        let result = |function: ItemId| functions.code(function).map(|it| &it.locals[0].of_type);
        let is_optional =
            |function: ItemId| result(function).is_some_and(|it| is_std(it, "Option"));
        let value = |function: ItemId, error: &str| match result(function)? {
            it if is_std(it, "Result") || functions.item(function).is_async => {
                Some(format!("Err({error})"))
            }
            it if is_std(it, "Option") && is_std(it.arguments().first()?, "Result") => {
                Some(format!("Some(Err({error}))"))
            }
            _ => None,
        };
        let mut exits: Self = Self::default();
        for error in errors {
            let open = wanted.iter().filter(|it| !exits.values.contains_key(it));
            let mut tried: BTreeMap<ItemId, String> = open
                .filter_map(|&it| Some((it, value(it, error)?)))
                .collect();
            // rustc stops at the first stage with an error.
            while let Some(refused) = Some(refusals(functions, &tried)?).filter(|it| !it.is_empty())
            {
                for (function, diagnostic) in refused {
                    let reason = || {
                        format!(
                            "`{error}` in `{}` {}",
                            functions.item(function).name,
                            blame::reason(Some(&diagnostic), "")
                        )
                    };
                    // A value of another type may be for the cycles that an earlier run has limited.
                    if diagnostic
                        .code
                        .as_ref()
                        .is_none_or(|it| it.code != MISMATCHED_TYPES)
                    {
                        exits.refusal.get_or_insert_with(reason);
                    }
                    tried.remove(&function);
                }
            }
            exits.values.extend(tried);
        }
        exits.refusal.take_if(|_| !exits.values.is_empty());
        // Where an error could be told, `None` would be taken for the end of the input.
        let silent = wanted
            .iter()
            .filter(|&&it| is_optional(it) && value(it, "").is_none());
        exits
            .values
            .extend(silent.map(|&it| (it, "None".to_owned())));
        Ok(exits)
    }

    pub fn of(&self, function: ItemId) -> Option<&str> {
        self.values.get(&function).map(String::as_str)
    }

    /// A caller may take `None` for "no match" and go on, so an error is the better place.
    pub fn is_silent(&self, function: ItemId) -> bool {
        self.of(function) == Some("None")
    }
}

/// The functions that do not compile with their value as an early result.
fn refusals(
    functions: &Functions<'_>,
    values: &BTreeMap<ItemId, String>,
) -> Result<Vec<(ItemId, Diagnostic)>> {
    let analysis = functions.analysis;
    let mut files: BTreeMap<FileId, Edits<'_>> = BTreeMap::new();
    let mut units = BTreeMap::new();
    for (&function, value) in values {
        let (item, unit) = (
            functions.item(function),
            runtime::home(analysis, function).0,
        );
        let edits: &mut Edits<'_> = files
            .entry(item.file)
            .or_insert_with(|| Edits::of(&analysis.sources[item.file].text));
        item.signature()
            .inspect(|it| edits.insert(it.brace.end, format!("if false {{ return {value}; }}")));
        units.insert(&unit.root_file, unit);
    }
    let texts: BTreeMap<PathBuf, String> = files
        .iter()
        .map(|(&id, it)| (analysis.sources[id].path.clone(), it.apply()))
        .collect();
    let mut refused: Vec<(ItemId, Diagnostic)> = Vec::new();
    for unit in units.into_values() {
        for error in unit.probe(&texts)?.into_iter().filter(is_error) {
            let culprit: Option<ItemId> =
                judge::item_with(analysis, &error, &files, values.keys().copied());
            refused.extend(culprit.map(|it| (it, error)));
        }
    }
    Ok(refused)
}
