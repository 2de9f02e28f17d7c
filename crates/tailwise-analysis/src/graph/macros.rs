//! Names and places for what a macro wrote, whose source says `$name` or nothing.

use std::collections::HashMap;
use std::path::PathBuf;

use tailwise_program::model::ir::Origin;
use tailwise_program::model::types::Type;
use tailwise_program::source::{FileId, ItemId, Kind, Sources};

use super::foreign::Names;
use super::{Definition, DefinitionId, Resolver, Role};
use crate::graph::Body;

/// Where each word first stands in the files of a unit.
pub(super) type Words = HashMap<String, (FileId, u32)>;

impl Resolver<'_> {
    /// `template`, or if that has a `$name`, the expansion of it that `origin` is.
    pub(super) fn expansion_in_ir(
        &mut self,
        template: DefinitionId,
        origin: &Origin,
    ) -> DefinitionId {
        self.expansion(template, || Names::of_function(origin).name)
    }

    /// The same for a body in MIR, which shows its type only as that of `self`.
    pub(super) fn expansion_in_mir(&mut self, template: DefinitionId, body: &Body) -> DefinitionId {
        let written: String = self.definitions[template].name.clone();
        self.expansion(template, || {
            let of_trait: Option<&str> = written
                .split_once(" as ")
                .and_then(|(_, rest)| rest.split(['<', '>']).next());
            let owner: Option<String> = body.receiver().map(|owner| match owner {
                Type::Path(_) => owner.name().to_owned(),
                other => other.to_string(),
            });
            match (
                owner,
                of_trait.filter(|name| !name.contains('$')),
                body.function_name(),
            ) {
                (Some(owner), Some(of_trait), name) => format!("<{owner} as {of_trait}>::{name}"),
                (Some(owner), None, name) => format!("{owner}::{name}"),
                (None, _, name) => name.to_owned(),
            }
        })
    }

    fn expansion(
        &mut self,
        template: DefinitionId,
        function: impl FnOnce() -> String,
    ) -> DefinitionId {
        let written: &Definition = &self.definitions[template];
        if !written.name.contains('$') {
            return template;
        }
        let function: String = function();
        let mut name: String = function.split("::{").next().unwrap_or_default().to_owned();
        if let Some(last) = written.name.rfind("::{") {
            name.push_str(&written.name[last..]);
        }
        self.definitions.add_expansion(
            Definition {
                name,
                ..written.clone()
            },
            template,
        )
    }

    /// A type's name. That of a `$name` is taken from the first call of its macro.
    pub(super) fn name_of_type(&self, id: ItemId) -> String {
        let written: &str = &self.sources[id].name;
        let mut around = self.sources.ancestors(id).map(|each| &self.sources[each]);
        let Some(rules) = around
            .find(|item| item.kind == Kind::Macro)
            .filter(|_| written.starts_with('$'))
        else {
            return written.to_owned();
        };
        let call: String = format!("{}!", rules.name);
        let text: &str = &self.sources[rules.file].text[rules.bytes.end..];
        let mut words = text
            .split_once(&call)
            .into_iter()
            .flat_map(|(_, rest)| rest.split(is_between_words));
        words
            .find(|word| word.starts_with(char::is_uppercase))
            .map_or(call.clone(), str::to_owned)
    }

    /// A definition for something that is not in the source, where `word` was given to its macro.
    pub(super) fn generated_at(&mut self, name: String, word: &str, unit: usize) -> DefinitionId {
        let words: &Words =
            (self.definitions.words.entry(unit)).or_insert_with(|| words_of(unit, self.sources));
        let (file, line): (PathBuf, u32) = match words.get(word) {
            Some(&(file, line)) => (self.sources[file].path.clone(), line),
            None => (self.units[unit].root_file.clone(), 1),
        };
        self.definitions.add(Definition {
            name,
            role: Role::Generated,
            file,
            line,
            is_async: false,
            unit,
            foreign_path: None,
        })
    }
}

fn words_of(unit: usize, sources: &Sources) -> Words {
    let mut words: Words = HashMap::new();
    for file in sources.files_of(unit) {
        let code = (1..)
            .zip(sources[file].text.lines())
            .filter(|(_, line)| !line.trim_start().starts_with("//"));
        for (number, line) in code {
            for word in line.split(is_between_words) {
                if !words.contains_key(word) {
                    words.insert(word.to_owned(), (file, number));
                }
            }
        }
    }
    words
}

fn is_between_words(each: char) -> bool {
    !each.is_alphanumeric() && each != '_'
}
