//! Makes a call pass the limit that its cycle has, in the way in which the other calls do.
//!
//! It only copies the user's own code, so the limit keeps its options. rustc and the analysis judge the copy.

use std::ops::Range;

use tailwise_analysis::bounds::Line;
use tailwise_analysis::graph::DefinitionId;
use tailwise_program::source::{ItemId, Kind, Spot, WrittenCall, identifiers};

use super::edit::{Change, Edit, Promise};
use super::exits::Exits;
use super::functions::Functions;
use super::inlets::Inlet;
use super::layout::inside;
use super::support::{counted_call, test};

/// It stands for the call in a block that is put around it.
const CALL: &str = "$call";

struct Skip<'a> {
    functions: &'a Functions<'a>,
    caller: ItemId,
    call: WrittenCall,
    exit: Option<&'a str>,
    test: &'a Line,
    /// The functions of the whole cycle, with those that the limit holds for.
    kin: Vec<ItemId>,
}

pub fn mend(
    functions: &Functions<'_>,
    exits: &Exits,
    inlet: &Inlet<'_>,
) -> Option<(Vec<Edit>, Promise)> {
    let (Inlet::Cycle(finding), Some((at, test))) = (inlet, inlet.skipping_call()) else {
        return None;
    };
    let definitions = &functions.analysis.definitions;
    let (caller, spot): (ItemId, Spot) = functions
        .at(at, Kind::Function)
        .filter(|it| functions.is_editable(it.0))?;
    let kin = finding
        .kin
        .iter()
        .flatten()
        .filter_map(|&it: &DefinitionId| definitions[it].item());
    let skip: Skip<'_> = Skip {
        functions,
        caller,
        call: spot.call()?,
        exit: exits.of(caller),
        test,
        kin: kin.collect(),
    };
    let changes: Vec<Change> = skip
        .by_argument()
        .or_else(|| skip.by_macro())
        .or_else(|| skip.by_closure())
        .or_else(|| skip.by_guard())
        .or_else(|| skip.by_field())?;
    Some((
        changes
            .into_iter()
            .map(|change| Edit {
                item: caller,
                change,
            })
            .collect(),
        Promise::Mended(at.clone()),
    ))
}

impl Skip<'_> {
    fn text(&self, item: ItemId, bytes: Range<usize>) -> &str {
        &self.functions.analysis.sources.file_of(item).text[bytes]
    }

    /// Each function of the cycle that has `code`, with its first byte there.
    fn models(&self, code: String) -> impl Iterator<Item = (ItemId, usize)> {
        let sources = &self.functions.analysis.sources;
        self.kin.iter().filter_map(move |&it| {
            Some((it, sources[it].bytes.start + sources.text(it).find(&code)?))
        })
    }

    /// The condition `count > limit` of the test, and that count.
    fn condition(&self) -> Option<(&str, &str)> {
        let (function, spot): (ItemId, Spot) = self.functions.at(self.test, Kind::Function)?;
        let condition: &str = self.text(function, spot.condition()?);
        Some((condition, condition.split_once('>')?.0.trim()))
            .filter(|it| !it.1.contains(char::is_whitespace))
    }

    /// `operand(rest, depth)` or `operand(rest, 0)`, where others have `depth + 1`.
    fn by_argument(&self) -> Option<Vec<Change>> {
        let names: Vec<String> = self.functions.item(self.caller).signature()?.names?;
        let is_tested_here: bool = self.functions.at(self.test, Kind::Function)?.0 == self.caller;
        let steps = names
            .iter()
            .flat_map(|name| ["+", "-"].map(|sign| (name, format!("{name} {sign} 1"))));
        let mut steps = steps.filter(|it| {
            self.models(format!("{})", it.1))
                .chain(self.models(format!("{},", it.1)))
                .next()
                .is_some()
        });
        let (name, step): (&String, String) = steps.next().filter(|_| steps.next().is_none())?;
        let those = |text: &str| {
            Vec::from_iter(
                self.call
                    .arguments
                    .entries
                    .iter()
                    .filter(|&it| self.text(self.caller, it.clone()) == text),
            )
        };
        let mut changes: Vec<Change> = match (&those(name)[..], &those("0")[..]) {
            ([only], _) | ([], [only]) => vec![Change::Text((*only).clone(), step.clone())],
            _ if self
                .call
                .arguments
                .entries
                .iter()
                .any(|it| self.text(self.caller, it.clone()) == step) =>
            {
                Vec::new()
            }
            _ => return None,
        };
        if !is_tested_here {
            let (condition, _) = self.condition().filter(|it| it.1 == name)?;
            changes.push(Change::Prologue(test(condition, self.exit?)));
        }
        Some(changes)
    }

    /// `guarded!(self, self.operand())`.
    fn by_macro(&self) -> Option<Vec<Change>> {
        let name: &str = &self
            .functions
            .item(self.functions.at(self.test, Kind::Macro)?.0)
            .name;
        let (model, byte): (ItemId, usize) = self.models(format!("{name}!(")).next()?;
        let (whole, arguments) = self
            .functions
            .item(model)
            .spot(byte + name.len() + 1)?
            .macro_call()?;
        let (own, last): (Range<usize>, &Range<usize>) =
            (self.call.whole.clone()?, arguments.entries.last()?);
        let before: Vec<&str> = self
            .text(model, whole.start..last.start)
            .split_whitespace()
            .collect();
        let before: String = before.join(" ") + if arguments.entries.len() > 1 { " " } else { "" };
        Some(vec![
            Change::Text(own.start..own.start, before),
            Change::Text(own.end..own.end, ")".to_owned()),
        ])
    }

    /// `self.checked(|reader| reader.operand())`.
    fn by_closure(&self) -> Option<Vec<Change>> {
        let start: String = format!("self.{}(|", self.test.function.rsplit("::").next()?);
        let (model, byte): (ItemId, usize) = self.models(start.clone()).next()?;
        let name: &str = self
            .text(
                model,
                byte + start.len()..self.functions.item(model).bytes.end,
            )
            .split('|')
            .next()?;
        let own: Range<usize> = self.call.whole.clone()?;
        let receivers = identifiers(self.functions.item(self.caller))
            .filter(|it| it == "self")
            .map(|it| it.span().byte_range());
        let mut changes: Vec<Change> = vec![Change::Text(
            own.start..own.start,
            format!("{start}{name}| "),
        )];
        changes.extend(
            receivers
                .filter(|it| own.contains(&it.start))
                .map(|it| Change::Text(it, name.to_owned())),
        );
        changes.push(Change::Text(own.end..own.end, ")".to_owned()));
        Some(changes)
    }

    /// `let _guard = self.counter.enter()?;`.
    fn by_guard(&self) -> Option<Vec<Change>> {
        let call: String = format!("{}(", self.test.function.rsplit("::").next()?);
        let statement = |(model, byte): (ItemId, usize)| {
            let file = self.functions.analysis.sources.file_of(model);
            let line: &str = file.text[file.line_bytes(file.line_of(byte))?].trim();
            (line.starts_with("let _") && !line.starts_with("let _ ") && line.ends_with(';'))
                .then(|| line.to_owned())
        };
        self.in_block(&format!(
            "{}\n{CALL}",
            self.models(call).find_map(statement)?
        ))
    }

    /// `self.depth += 1`, a test, and `self.depth -= 1`. A count that goes down could be left at zero for the next step.
    fn by_field(&self) -> Option<Vec<Change>> {
        let (condition, count): (&str, &str) = self.condition()?;
        let has = |operator: &str| {
            self.models(format!("{count} {operator} 1;"))
                .next()
                .is_some()
        };
        (has("+=") && has("-=")).then_some(())?;
        self.in_block(&counted_call(
            Some((condition, count, self.exit?)),
            None,
            CALL,
        ))
    }

    /// Only the call counts, and not its whole function, so input that passed the limit before is no deeper now.
    fn in_block(&self, statements: &str) -> Option<Vec<Change>> {
        let (own, block): (Range<usize>, String) = (
            self.call.whole.clone()?,
            format!("{{\n{}\n}}", inside(statements)),
        );
        let (before, after): (&str, &str) = block.rsplit_once(CALL)?;
        Some(vec![
            Change::Text(own.start..own.start, before.to_owned()),
            Change::Text(own.end..own.end, after.to_owned()),
        ])
    }
}
