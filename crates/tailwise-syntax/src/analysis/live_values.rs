//! What a frame holds at a point in its body, and what is visibly moved by then.
//!
//! Both err on one side: a value may be reported as held when it is gone, never the other way round.

use proc_macro2::Span;
use syn::Ident;
use syn::ext::IdentExt;

use super::{Held, HeldKind, Leftover, MovedIf};

#[derive(Default)]
pub(super) struct Scope {
    /// Everything seen so far, in scope or not.
    pub held: Vec<Held>,
    /// What is in scope, outermost first.
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    index: usize,
    moved: Moved,
    /// The span of the code whose edition decides, if edition 2024 has ended it by now.
    ended_since_2024: Option<Span>,
}

/// How sure it is that a value is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Moved {
    No,
    If(MovedIf),
    Yes,
}

/// The state at the start of a branch, to return to or to join with.
#[derive(Clone)]
pub(super) struct Snapshot(Vec<Entry>);

impl Scope {
    pub fn add(&mut self, held: Held) -> usize {
        let index: usize = self.held.len();
        self.held.push(held);
        self.enter(index);
        index
    }

    /// Keeps a temporary to the end of the block, in every edition, even if it was made in a branch.
    pub fn extend(&mut self, index: usize) {
        match self.entries.iter_mut().find(|entry| entry.index == index) {
            Some(entry) => entry.ended_since_2024 = None,
            None => self.enter(index),
        }
    }

    fn enter(&mut self, index: usize) {
        self.entries.push(Entry {
            index,
            moved: Moved::No,
            ended_since_2024: None,
        });
    }

    pub fn depth(&self) -> usize {
        self.entries.len()
    }

    /// Ends what began after the scope had this depth.
    pub fn leave(&mut self, depth: usize) {
        self.entries.truncate(depth);
    }

    /// Ends what began between these two depths.
    pub fn leave_between(&mut self, depth: usize, end: usize) {
        self.entries.drain(depth..end);
    }

    /// Notes that what began after this depth ends here, if `span` is of edition 2024 or later.
    pub fn leave_since_2024(&mut self, depth: usize, span: Span) {
        for entry in &mut self.entries[depth..] {
            entry.ended_since_2024.get_or_insert(span);
        }
    }

    pub fn ended_since_2024(&self) -> Vec<(usize, Span)> {
        self.entries
            .iter()
            .filter_map(|entry| Some((entry.index, entry.ended_since_2024?)))
            .collect()
    }

    /// The latest value to begin, if it is moved.
    pub fn last_moved(&self) -> Option<usize> {
        self.entries
            .last()
            .filter(|entry| entry.moved == Moved::Yes)
            .map(|entry| entry.index)
    }

    pub fn find(&self, name: &Ident) -> Option<usize> {
        let name: Ident = name.unraw();
        let has_name = |index: &usize| {
            self.held[*index]
                .name
                .as_ref()
                .is_some_and(|own| own.unraw() == name)
        };
        self.entries
            .iter()
            .rev()
            .map(|entry| entry.index)
            .find(has_name)
    }

    /// Finds `name` and notes that it is used.
    pub fn read(&mut self, name: &Ident) -> Option<usize> {
        let index: usize = self.find(name)?;
        self.held[index].read = true;
        Some(index)
    }

    /// What a pattern left of the old value is gone either way.
    pub fn set_moved(&mut self, index: usize, moved: Moved) {
        for entry in &mut self.entries {
            if entry.index == index {
                entry.moved = moved;
            } else if leftover(&self.held[entry.index]).is_some_and(|it| it.of == index) {
                entry.moved = Moved::Yes;
            }
        }
    }

    pub fn in_scope(&self) -> Vec<usize> {
        self.entries.iter().map(|entry| entry.index).collect()
    }

    pub fn still_held(&self) -> Vec<usize> {
        let unmoved = || {
            self.entries
                .iter()
                .filter(|entry| entry.moved != Moved::Yes)
                .map(|entry| entry.index)
        };
        let taken_apart: Vec<usize> = unmoved()
            .filter_map(|index| leftover(&self.held[index]).filter(|it| !it.is_of_target))
            .map(|it| it.of)
            .collect();
        unmoved()
            .filter(|index| !taken_apart.contains(index))
            .collect()
    }

    pub fn moved_if(&self) -> Vec<(usize, MovedIf)> {
        let condition = |entry: &Entry| match entry.moved {
            Moved::If(condition) => Some((entry.index, condition)),
            _ => None,
        };
        self.entries.iter().filter_map(condition).collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.entries.clone())
    }

    /// `start`, with the temporaries that have been made since.
    pub fn with_temporaries_since(&self, mut start: Snapshot) -> Snapshot {
        let new = self.entries[start.0.len()..].iter().filter(|entry| {
            matches!(
                self.held[entry.index].kind,
                HeldKind::Temporary(_) | HeldKind::Constant(_) | HeldKind::Macro(..)
            )
        });
        start.0.extend(new.cloned());
        start
    }

    /// Goes back to `start` for another branch, and returns where this one ended.
    pub fn restart(&mut self, start: &Snapshot) -> Snapshot {
        Snapshot(std::mem::replace(&mut self.entries, start.0.clone()))
    }

    /// Control may also come from `other`: a value is moved only if it is moved on both ways.
    pub fn join(&mut self, other: &Snapshot) {
        for (entry, theirs) in self.entries.iter_mut().zip(&other.0) {
            if theirs.index == entry.index
                && theirs.moved != Moved::Yes
                && theirs.moved != entry.moved
            {
                entry.moved = if entry.moved == Moved::Yes {
                    theirs.moved
                } else {
                    Moved::No
                };
            }
        }
    }
}

fn leftover(held: &Held) -> Option<&Leftover> {
    match &held.kind {
        HeldKind::Leftover(leftover) => Some(leftover),
        _ => None,
    }
}
