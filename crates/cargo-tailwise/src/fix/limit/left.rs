//! Says why an inlet has got no limit, and what would let it have one.

use tailwise_analysis::graph::{DefinitionId, Role};
use tailwise_program::model::types::Type;

use super::edit::Patch;
use super::inlets::Inlet;
use super::plan::Planner;

impl<'a> Planner<'a> {
    /// For each inlet that `patch` leaves open and that has no remark of its own, the cause and the way out.
    pub fn left(&self, patch: &Patch) -> Vec<String> {
        let analysis = self.functions.analysis;
        let reason = |(position, inlet): (usize, &Inlet<'a>)| -> Option<String> {
            let is_done: bool = patch
                .parts
                .iter()
                .flat_map(|it| &it.promises)
                .any(|it| it.0 == position);
            let reason: String = if let Some(&id) = self
                .beyond_help(inlet)
                .iter()
                .min_by_key(|&&it| !matches!(analysis.definitions[it].role, Role::Function(_)))
            {
                self.need_of(id)
            } else {
                let reasons = self
                    .refused
                    .iter()
                    .filter(|it| it.0.0 == position)
                    .map(|it| it.1.as_str());
                (!is_done).then(|| Vec::from_iter(reasons).join("; "))?
            };
            Some(format!(
                "{} gets no limit{}: {reason}",
                inlet.describe(analysis),
                if is_done { " on one way round" } else { "" }
            ))
        };
        self.inlets
            .iter()
            .enumerate()
            .filter(|it| it.1.remark(analysis).is_none())
            .filter_map(reason)
            .collect()
    }

    fn need_of(&self, id: DefinitionId) -> String {
        let definition = &self.functions.analysis.definitions[id];
        let name: &str = &definition.name;
        let Some((function, code)) = definition
            .item()
            .and_then(|it| Some((it, self.functions.code(it)?)))
            .filter(|_| !definition.is_closure())
        else {
            return format!("`{name}` is no function that could return an error; make it one");
        };
        let result: &Type = &code.locals[0].of_type;
        match result
            .flatten()
            .into_iter()
            .take(2)
            .find(|it| it.is_in_std() && it.name() == "Result")
        {
            _ if !self.functions.is_editable(function) => {
                format!("`{name}` is generated, or in a file that `fix` may not edit")
            }
            Some(own) => format!(
                "no error fits `{name}`; pass `--error` with a value of `{}`",
                own.arguments().last().unwrap_or(own)
            ),
            None => format!(
                "`{name}` returns `{result}`, so it cannot fail; have it return a `Result` or an `Option`"
            ),
        }
    }
}
