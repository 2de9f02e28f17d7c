//! Changes to a text, by byte offsets. They leave the other lines where they are, so rustc's errors
//! and the program's panics name the user's own lines.

use std::ops::Range;

use syn::spanned::Spanned;

/// The bytes of a piece of the parsed file.
pub fn bytes(syntax: &impl Spanned) -> Range<usize> {
    syntax.span().byte_range()
}

/// Whether `inner` lies within `outer`.
pub fn encloses(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Insertions at one place come out in the order in which they were made.
#[derive(Clone)]
pub struct Edits<'a> {
    /// The text before the changes.
    pub text: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn of(text: &'a str) -> Self {
        Self {
            text,
            changes: Vec::new(),
        }
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// A second replacement of the same bytes is ignored.
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        let key = |range: &Range<usize>| (range.start, range.end);
        let index: usize = (self.changes).partition_point(|(other, _)| key(other) <= key(&range));
        if range.is_empty() || index == 0 || self.changes[index - 1].0 != range {
            let line_ends: String = self.text[range.clone()].matches('\n').collect();
            self.changes
                .insert(index, (range, text.into() + &line_ends));
        }
    }

    /// Removes `range`, and returns it with the changes that were made in it.
    pub fn cut(&mut self, range: Range<usize>) -> String {
        let text: String = self.apply_within(range.clone());
        self.changes
            .retain(|(changed, _)| !is_inside(&range, changed));
        self.replace(range, "");
        text
    }

    pub fn apply(&self) -> String {
        self.spliced(0..self.text.len(), self.changes.iter())
    }

    pub fn apply_within(&self, range: Range<usize>) -> String {
        let inside = self
            .changes
            .iter()
            .filter(|(changed, _)| is_inside(&range, changed));
        self.spliced(range.clone(), inside)
    }

    /// Where the byte at `offset` of the changed text comes from, and how far into an insertion it is.
    pub fn origin(&self, offset: usize) -> (usize, usize) {
        let (mut old, mut new): (usize, usize) = (0, 0);
        for (range, text) in &self.changes {
            let start: usize = new + range.start - old;
            if offset < start {
                break;
            }
            if offset < start + text.len() {
                return (range.start, offset - start);
            }
            (old, new) = (range.end, start + text.len());
        }
        (old + offset - new, 0)
    }

    fn spliced<'c>(
        &self,
        within: Range<usize>,
        changes: impl Iterator<Item = &'c (Range<usize>, String)>,
    ) -> String {
        let mut result: String = String::new();
        let mut done: usize = within.start;
        for (range, text) in changes {
            result += &self.text[done..range.start];
            result += text;
            done = range.end;
        }
        result + &self.text[done..within.end]
    }
}

/// An insertion at the very end belongs to what follows.
fn is_inside(outer: &Range<usize>, changed: &Range<usize>) -> bool {
    encloses(outer, changed) && changed.start < outer.end
}
