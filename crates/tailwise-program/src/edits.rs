//! Changes to a text, by byte offsets. They leave the other lines where they are, so rustc's errors
//! and the program's panics name the user's own lines.

use std::ops::Range;

use syn::spanned::Spanned;
use unicode_width::UnicodeWidthChar;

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
    changes: Vec<(Range<usize>, Piece)>,
}

/// A stretch of a changed text.
#[derive(Clone)]
pub struct Piece {
    text: String,
    /// Its offset before the changes, or else that of the place where it was put in.
    origin: usize,
    is_new: bool,
}

/// A changed text that knows where its parts come from.
#[derive(Clone)]
pub struct Edited {
    pub text: String,
    old: String,
    pieces: Vec<Piece>,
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
        let line_ends: String = self.text[range.clone()].matches('\n').collect();
        let piece: Piece = Piece {
            text: text.into() + &line_ends,
            origin: range.start,
            is_new: true,
        };
        self.put(range, piece);
    }

    fn put(&mut self, range: Range<usize>, piece: Piece) {
        let key = |range: &Range<usize>| (range.start, range.end);
        let index: usize = (self.changes).partition_point(|(other, _)| key(other) <= key(&range));
        if range.is_empty() || index == 0 || self.changes[index - 1].0 != range {
            self.changes.insert(index, (range, piece));
        }
    }

    /// Removes `range`, and returns it with the changes that were made in it.
    pub fn cut(&mut self, range: Range<usize>) -> Vec<Piece> {
        let pieces: Vec<Piece> = self.pieces(Some(range.clone()));
        (self.changes).retain(|(changed, _)| !is_inside(&range, changed));
        self.replace(range, "");
        pieces
    }

    pub fn paste(&mut self, at: usize, pieces: Vec<Piece>) {
        pieces.into_iter().for_each(|piece| self.put(at..at, piece));
    }

    pub fn apply(&self) -> String {
        self.pieces(None).into_iter().map(|it| it.text).collect()
    }

    pub fn apply_within(&self, range: Range<usize>) -> String {
        (self.pieces(Some(range)).into_iter())
            .map(|it| it.text)
            .collect()
    }

    pub fn finish(&self) -> Edited {
        Edited {
            text: self.apply(),
            old: self.text.to_owned(),
            pieces: self.pieces(None),
        }
    }

    /// Where the byte at `offset` of the changed text comes from, and how far into an insertion it is.
    pub fn origin(&self, offset: usize) -> (usize, usize) {
        origin(&self.pieces(None), offset)
    }

    fn pieces(&self, within: Option<Range<usize>>) -> Vec<Piece> {
        let kept = |range: Range<usize>| Piece {
            origin: range.start,
            text: self.text[range].to_owned(),
            is_new: false,
        };
        let whole: Range<usize> = within.clone().unwrap_or(0..self.text.len());
        let mut pieces: Vec<Piece> = Vec::new();
        let mut done: usize = whole.start;
        for (range, piece) in &self.changes {
            if within.is_none() || is_inside(&whole, range) {
                pieces.extend([kept(done..range.start), piece.clone()]);
                done = range.end;
            }
        }
        pieces.push(kept(done..whole.end));
        pieces
    }
}

impl Edited {
    /// As [`Edits::origin`].
    pub fn origin(&self, offset: usize) -> (usize, usize) {
        origin(&self.pieces, offset)
    }

    /// The line and column before the changes, as a panic's message counts them.
    pub fn place_before(&self, (line, column): (usize, usize)) -> Option<(usize, usize)> {
        let width = |it: char| {
            if it == '\t' {
                4
            } else {
                it.width().unwrap_or(1)
            }
        };
        let mut offset: usize = (self.text.split_inclusive('\n').take(line.checked_sub(1)?))
            .map(str::len)
            .sum();
        let mut reached: usize = 1;
        for character in self.text[offset..].chars() {
            reached += width(character);
            if reached > column {
                break;
            }
            offset += character.len_utf8();
        }
        let before: &str = self.old.get(..self.origin(offset).0)?;
        let column: usize = before.rsplit('\n').next()?.chars().map(width).sum();
        Some((before.matches('\n').count() + 1, column + 1))
    }
}

fn origin(pieces: &[Piece], mut offset: usize) -> (usize, usize) {
    for (index, piece) in pieces.iter().enumerate() {
        match offset.checked_sub(piece.text.len()) {
            Some(beyond) if index + 1 < pieces.len() => offset = beyond,
            _ if piece.is_new => return (piece.origin, offset),
            _ => return (piece.origin + offset, 0),
        }
    }
    (offset, 0)
}

/// An insertion at the very end belongs to what follows.
fn is_inside(outer: &Range<usize>, changed: &Range<usize>) -> bool {
    encloses(outer, changed) && changed.start < outer.end
}
