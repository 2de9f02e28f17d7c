//! Turns a patch into text, and leaves every other byte as it is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use tailwise_program::edits::Edits;
use tailwise_program::source::{FileId, Item, ItemId, Kind, Sources, WrittenCall};

use super::edit::{Carried, Change, Edit, Literal, Passed, Patch};
use super::exits::Exits;
use super::layout::{Layout, inside};
use super::names::{Names, WITH_PARAMETER};
use super::support::{Support, is_beside, test};
use crate::checked::Checked;
use crate::fix::runtime;

pub struct Writer<'a> {
    pub analysis: &'a Checked,
    pub patch: &'a Patch,
    pub exits: &'a Exits,
    pub levels: u32,
    pub names: Names,
}

impl<'a> Writer<'a> {
    pub fn files<'c>(
        analysis: &'c Checked,
        patch: &Patch,
        exits: &Exits,
        levels: u32,
    ) -> BTreeMap<FileId, Edits<'c>> {
        let sources: &Sources = &analysis.sources;
        let writer: Writer<'_> = Writer {
            analysis,
            patch,
            exits,
            levels,
            names: Names::new(sources, patch),
        };
        let mut crates: BTreeMap<&Path, Vec<&Edit>> = BTreeMap::new();
        patch.edits().for_each(|it| {
            crates
                .entry(&runtime::home(analysis, it.item).0.root_file)
                .or_default()
                .push(it)
        });
        let mut files: BTreeMap<FileId, Layout<'c>> = BTreeMap::new();
        let new = |&file: &FileId| Layout::of(&sources[file]);
        for mut edits in crates.into_values() {
            let support: Support<'_> = Support::new(&writer, &edits);
            support.write(files.entry(support.home).or_insert_with_key(new));
            edits.sort_by_key(|it| it.item);
            for own in edits.chunk_by(|one, other| one.item == other.item) {
                let layout: &mut Layout<'_> = files
                    .entry(sources[own[0].item].file)
                    .or_insert_with_key(new);
                writer.move_body(layout, &support, own);
                own.iter().for_each(|it| writer.edit(layout, &support, it));
            }
        }
        for Literal {
            state,
            file,
            fields,
            inherits,
        } in &patch.literals
        {
            let counts = patch.edits().filter_map(|it| {
                if let Change::Fields(counts) = it.change
                    && it.item == *state
                {
                    Some(counts)
                } else {
                    None
                }
            });
            let values = counts
                .flat_map(|it| writer.names.fields(it))
                .map(|(name, _)| match *inherits && name == writer.names.depth {
                    true => (format!("{name}: self.{name}"), ""),
                    false => (format!("{name}: 0"), ""),
                });
            files
                .entry(*file)
                .or_insert_with_key(new)
                .append(fields, &Vec::from_iter(values));
        }
        files
            .into_iter()
            .map(|(id, it)| (id, it.edits))
            .filter(|it| it.1.apply() != it.1.text)
            .collect()
    }

    pub fn exit(&self, function: ItemId) -> &'a str {
        self.exits.of(function).unwrap_or_default()
    }

    fn edit(
        &self,
        layout: &mut Layout<'_>,
        support: &Support<'_>,
        &Edit {
            item: id,
            ref change,
        }: &Edit,
    ) {
        let (names, item): (&Names, &Item) = (&self.names, &self.analysis.sources[id]);
        let (limit, exit): (String, &str) = (support.path(id, &names.limit), self.exit(id));
        let mut start_with = |code: &str| {
            item.signature()
                .inspect(|it| layout.add_after(it.brace.end, &inside(code), item.head));
        };
        match change {
            Change::Split(..) | Change::Parameter { .. } => {}
            Change::Test => start_with(&test(&format!("{} >= {limit}", names.depth), exit)),
            Change::Enter => start_with(&format!(
                "{}\nlet _level = {}::enter();",
                test(
                    &format!(
                        "{}.with(|depth| depth.get()) >= {limit}",
                        support.path(id, &names.thread_local)
                    ),
                    exit
                ),
                support.path(id, &names.guard),
            )),
            Change::Prologue(code) => start_with(code),
            Change::Text(bytes, text) => layout
                .edits
                .replace(bytes.clone(), layout.lines(text, bytes.start)),
            Change::Fields(counts) => {
                let part = self.patch.parts.iter().filter(|it| it.edits[0].item == id);
                let is_private: bool = part
                    .flat_map(|it| &it.edits)
                    .all(|it| self.is_within_module(it.item, id))
                    && self.patch.literals.iter().all(|it| {
                        it.state != id
                            || it.file == item.file
                                && is_beside(&self.analysis.sources, id, item.file)
                    });
                let visibility: &str = if is_private { "" } else { "pub(crate) " };
                let fields = names
                    .fields(*counts)
                    .map(|(name, doc)| (format!("{visibility}{name}: usize"), doc));
                item.named_fields()
                    .inspect(|it| layout.append(it, &Vec::from_iter(fields)));
            }
            Change::Wrap(
                state,
                WrittenCall {
                    whole, arguments, ..
                },
            ) => {
                let (state, whole): (&str, Range<usize>) =
                    (names.state(state), whole.clone().unwrap_or_default());
                let (before, after): (String, String) = support.around_call(id, state);
                layout.edits.insert(whole.start, before);
                // A generic parameter would take the reference for good.
                for argument in arguments
                    .entries
                    .iter()
                    .filter(|&it| state == "self" && layout.file.text[it.clone()] == *state)
                {
                    layout.edits.insert(argument.start, "&mut *");
                }
                layout.edits.insert(whole.end, after);
            }
            Change::Step(state, byte, needs_semicolon) => {
                let count: String = format!("{}.{}", names.state(state), names.chain);
                layout
                    .edits
                    .insert(*byte, &";"[..usize::from(*needs_semicolon)]);
                layout.add_after(
                    *byte,
                    &format!(
                        "{count} += 1;\n{}",
                        test(&format!("{count} > {limit}"), exit)
                    ),
                    *byte - 1,
                );
            }
            Change::Argument {
                call,
                callee,
                passed,
            } => {
                let Some((carried, keeps_signature)) = self.patch.parameter_of(*callee) else {
                    return;
                };
                if keeps_signature {
                    let is_imported: bool = call.is_bare && !self.is_in_same_module(id, *callee);
                    let scope: Vec<&str> = self.analysis.sources.scope(*callee);
                    let path: String = ["crate"]
                        .iter()
                        .chain(&scope)
                        .filter(|_| is_imported)
                        .map(|it| format!("{it}::"))
                        .collect();
                    layout.edits.replace(
                        call.name.clone(),
                        path + &names
                            .function(&self.analysis.sources[*callee].name, WITH_PARAMETER),
                    );
                }
                layout.append(
                    &call.arguments,
                    &[(self.argument(support, id, carried, *passed), "")],
                );
            }
        }
    }

    pub fn argument(
        &self,
        support: &Support<'_>,
        caller: ItemId,
        carried: Carried,
        passed: Passed,
    ) -> String {
        match (carried, passed) {
            (Carried::Number, Passed::First) => "0".to_owned(),
            (Carried::Number, Passed::Same) => self.names.depth.clone(),
            (Carried::Number, Passed::Next) => format!("{} + 1", self.names.depth),
            (Carried::Struct, Passed::First) => format!(
                "&mut {}::default()",
                support.path(caller, &self.names.counts)
            ),
            (Carried::Struct, _) => self.names.parameter.clone(),
        }
    }

    fn module(&self, item: ItemId) -> Vec<&str> {
        let sources: &Sources = &self.analysis.sources;
        let inline: Vec<&Item> = sources
            .ancestors(item)
            .map(|it| &sources[it])
            .filter(|it| it.kind == Kind::Module)
            .collect();
        sources
            .file_of(item)
            .module
            .iter()
            .chain(inline.iter().rev().map(|it| &it.name))
            .map(String::as_str)
            .collect()
    }

    fn is_in_same_module(&self, one: ItemId, other: ItemId) -> bool {
        self.module(one) == self.module(other)
    }

    /// Whether `user` sees what is private to the module of `item`.
    pub fn is_within_module(&self, user: ItemId, item: ItemId) -> bool {
        self.module(user).starts_with(&self.module(item))
    }
}
