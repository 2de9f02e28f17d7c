//! The place of a call in MIR, which has no spans: it is found in the source by its name.

use std::collections::HashMap;
use std::ops::Range;

use crate::read::mir::{Body, Call, Place};
use crate::source::{ItemId, Site, SourceFile, Sources, identifiers};

#[derive(Default)]
pub(super) struct CallSites {
    /// Where each word stands in the body of each function.
    words: HashMap<ItemId, HashMap<String, Vec<Range<usize>>>>,
}

impl CallSites {
    /// The `word` in `function` that stands for `call`. None where that could be the wrong one.
    pub fn find(
        &mut self,
        sources: &Sources,
        function: ItemId,
        body: &Body,
        call: Option<&Call>,
        word: &str,
    ) -> Option<Site> {
        let words: &HashMap<String, Vec<Range<usize>>> =
            self.words.entry(function).or_insert_with(|| {
                let mut words: HashMap<String, Vec<Range<usize>>> = HashMap::new();
                for word in sources[function].body().into_iter().flat_map(identifiers) {
                    words
                        .entry(word.to_string())
                        .or_default()
                        .push(word.span().byte_range());
                }
                words
            });
        let file: &SourceFile = sources.file_of(function);
        let start: Option<usize> = (body.own_type.as_ref())
            .and_then(|text| Place::parse(text.split_once('@')?.1))
            .and_then(|place| Some(file.word_at(place.line, place.column)?.start));
        let is_format: bool = word.starts_with("new_d");
        let names: &[&str] = if is_format {
            &["write", "writeln", "format"]
        } else {
            &[word]
        };
        let mut found: Vec<&Range<usize>> =
            (names.iter().filter_map(|name| words.get(*name)).flatten())
                .filter(|bytes| start.is_none_or(|start| bytes.start >= start))
                .collect();
        found.sort_by_key(|bytes| bytes.start);
        let index: usize = match call
            .filter(|call| call.callee.name() == word && !is_format && found.len() > 1)
        {
            None => 0,
            Some(call) => {
                found.retain(|bytes| file.text[bytes.end..].trim_start().starts_with(['(', ':']));
                let namesakes: Vec<&Call> = body
                    .calls
                    .iter()
                    .filter(|each| each.callee.name() == word)
                    .collect();
                if namesakes.len() == found.len() || start.is_some() {
                    namesakes
                        .iter()
                        .filter(|each| each.order < call.order)
                        .count()
                } else {
                    namesakes
                        .iter()
                        .all(|each| each.callee == call.callee)
                        .then_some(0)?
                }
            }
        };
        Some(Site {
            file: sources[function].file,
            bytes: (*found.get(index)?).clone(),
        })
    }
}
