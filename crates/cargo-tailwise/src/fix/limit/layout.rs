//! Puts new lines into a file with its own indent and line ends. In the code that is given, a tab is one level.

use std::ops::Range;

use tailwise_program::edits::Edits;
use tailwise_program::source::{List, SourceFile};

pub struct Layout<'a> {
    pub file: &'a SourceFile,
    pub edits: Edits<'a>,
    level: &'a str,
    line_end: &'static str,
}

impl<'a> Layout<'a> {
    pub fn of(file: &'a SourceFile) -> Self {
        let after_brace = file
            .text
            .lines()
            .zip(file.text.lines().skip(1))
            .filter(|it| indent(it.0).is_empty() && it.0.ends_with('{'));
        Self {
            file,
            edits: Edits::of(&file.text),
            level: after_brace
                .map(|it| indent(it.1))
                .find(|it| !it.is_empty())
                .unwrap_or("    "),
            line_end: if file.text.contains("\r\n") {
                "\r\n"
            } else {
                "\n"
            },
        }
    }

    fn line(&self, byte: usize) -> Range<usize> {
        let line: Range<usize> = self
            .file
            .line_bytes(self.file.line_of(byte))
            .unwrap_or_default();
        line.start..line.start + self.file.text[line].trim_end_matches(['\r', '\n']).len()
    }

    /// `code`, with each line after the first indented as that of `byte` is.
    pub fn lines(&self, code: &str, byte: usize) -> String {
        let outer: &str = indent(&self.file.text[self.line(byte)]);
        let line = |(index, line): (usize, &str)| {
            let code: &str = line.trim_start_matches('\t');
            let outer: &str = if index == 0 || line.is_empty() {
                ""
            } else {
                outer
            };
            format!(
                "{outer}{}{code}",
                self.level.repeat(line.len() - code.len())
            )
        };
        Vec::from_iter(code.split('\n').enumerate().map(line)).join(self.line_end)
    }

    /// Puts `code` on new lines after `byte`, and after a comment that ends its line. `model` is a byte of a line to indent it as.
    pub fn add_after(&mut self, byte: usize, code: &str, model: usize) {
        let end: usize = self.line(byte).end.max(byte);
        let rest: &str = self.file.text[byte..end].trim();
        let at: usize = if rest.is_empty() || rest.starts_with("//") {
            end
        } else {
            byte
        };
        self.edits
            .insert(at, self.lines(&format!("\n{code}"), model));
    }

    /// Adds to the end of a list. An entry gets its comment only where it has a line of its own.
    pub fn append(&mut self, list: &List, entries: &[(String, &str)]) {
        let text: &str = &self.file.text;
        let comma: usize = usize::from(text[list.end..].starts_with(','));
        let rest: &str =
            text[list.end + comma..self.line(list.end).end.max(list.end + comma)].trim();
        let starts_line =
            |it: &&Range<usize>| text[self.line(it.start).start..it.start].trim().is_empty();
        match list
            .entries
            .last()
            .filter(starts_line)
            .filter(|_| rest.is_empty() || rest.starts_with("//"))
        {
            None => self.edits.insert(
                list.end,
                list.appended(&Vec::from_iter(entries.iter().map(|it| &*it.0)).join(", ")),
            ),
            Some(last) => {
                self.edits.insert(list.end, &","[comma..]);
                let line = |(code, comment): &(String, &str)| {
                    format!("{comment}\n{code},").trim_start().to_owned()
                };
                self.add_after(
                    list.end + comma,
                    &Vec::from_iter(entries.iter().map(line)).join("\n"),
                    last.start,
                );
            }
        }
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// `code`, one level further in.
pub fn inside(code: &str) -> String {
    Vec::from_iter(code.lines().map(|it| {
        if it.is_empty() {
            String::new()
        } else {
            format!("\t{it}")
        }
    }))
    .join("\n")
}
