//! How code uses the workspace's types: which it moves a field out of, which a `Drop` would forbid
//! (E0509), and which it takes raw or weak pointers to.
//!
//! MIR spells such a move `move ((_1 as Negate).0: Box<Expr>)`. Each field in that place has its
//! type beside it, and the local's type stands at the top of the function.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};

use anyhow::Result;

use crate::analysis::Analysis;
use crate::read::types::{Shape, Type};
use crate::source::{ItemId, Kind};

/// rustc spells some moves `copy`. For a field of these types that can only be a move.
const NEVER_COPY: [&str; 5] = ["Box", "Vec", "String", "Rc", "Arc"];

#[derive(Default)]
pub(super) struct Uses<T> {
    pub moved_out_of: T,
    pub pointed_at: T,
}

pub(super) fn of_workspace(analysis: &Analysis) -> Uses<HashSet<ItemId>> {
    let mut found: Uses<HashSet<ItemId>> = Uses::default();
    let members = (analysis.units.iter().enumerate()).filter(|(_, unit)| unit.package.is_some());
    for (index, unit) in members {
        let item = |used: Type| -> Option<ItemId> {
            let path = used.segments();
            // The type may be that of another member, whose path then starts with that crate.
            let elsewhere = (analysis.units.iter().enumerate())
                .filter(|(_, it)| path.len() > 1 && it.crate_name == path[0].name)
                .map(|(other, _)| (&path[1..], other));
            let mut homes = elsewhere.chain([(path, index)]);
            homes.find_map(|(path, it)| analysis.sources.find(Kind::Type, path, it))
        };
        // The analysis has read this file already.
        let uses: Uses<HashSet<Type>> = unit.read("mir", read).unwrap_or_default();
        (found.moved_out_of).extend(uses.moved_out_of.into_iter().filter_map(item));
        (found.pointed_at).extend(uses.pointed_at.into_iter().filter_map(item));
    }
    found
}

fn read(file: BufReader<File>) -> Result<Uses<HashSet<Type>>> {
    let mut uses: Uses<HashSet<Type>> = Uses::default();
    let mut body: Body = Body::default();
    for line in file.lines() {
        let line: String = line?;
        let statement: &str = line.trim_start();
        if line.starts_with("fn ") {
            body = Body::default();
            let is_parameter = |&(at, _): &(usize, &str)| line[..at].ends_with(['(', ' ']);
            for (at, _) in line.match_indices('_').filter(is_parameter) {
                declare(&line[at..], &mut body.locals);
            }
        } else if let Some(rest) = statement.strip_prefix("let ") {
            declare(rest.trim_start_matches("mut "), &mut body.locals);
        } else if statement.starts_with("debug ") {
            let variable: Option<&str> = statement.trim_end_matches(';').rsplit(' ').next();
            body.variables.extend(variable.map(Into::into));
        } else {
            uses.moved_out_of.extend(body.moved_out_of(statement));
            uses.pointed_at.extend(body.pointed_at(statement));
        }
    }
    Ok(uses)
}

#[derive(Default)]
struct Body {
    /// The text from the start of each one's type.
    locals: HashMap<String, String>,
    /// The locals that have a name in the source.
    variables: HashSet<String>,
    /// For a local that holds a reference, the place that it was taken of.
    borrows: HashMap<String, String>,
}

impl Body {
    fn moved_out_of(&self, statement: &str) -> Vec<Type> {
        let mut owners: Vec<Type> = Vec::new();
        let is_capture: bool = statement.contains(" = {");
        for (at, _) in statement.match_indices(" (") {
            let (before, place): (&str, &str) = (&statement[..at], &statement[at + 1..]);
            if !before.ends_with("move") && !before.ends_with("copy") {
                continue;
            }
            let Path {
                owners: passed,
                is_borrowed,
                mut end,
            } = steps(place, &self.locals);
            // To look into a `Box`, the compiler copies it to a local without a name.
            let is_look: bool = end.name() == "Box"
                && (before.strip_suffix(" = copy")).is_some_and(|it| !self.variables.contains(it));
            while let ("Option", [inner]) = (end.name(), end.arguments()) {
                end = inner.clone();
            }
            let is_move: bool = before.ends_with("move")
                || !is_look && NEVER_COPY.contains(&end.name())
                || is_capture && end.segments().len() > 1;
            owners.extend(passed.into_iter().filter(|_| is_move && !is_borrowed));
        }
        owners
    }

    /// The types that a raw or weak pointer which this statement makes leads to, or into.
    fn pointed_at(&mut self, statement: &str) -> Vec<Type> {
        let Some((local, value)) = statement.split_once(" = ") else {
            return Vec::new();
        };
        let mut targets: Vec<Type> = Vec::new();
        let raw: Option<&str> =
            (value.strip_prefix("&raw const ")).or(value.strip_prefix("&raw mut "));
        if let Some(place) = raw.filter(|it| !it.starts_with("(fake)")) {
            // `&node.id as *const u64` takes a reference first.
            let reference: &str = place.trim_start_matches("(*").trim_end_matches([')', ';']);
            for place in [Some(place), self.borrows.get(reference).map(String::as_str)] {
                let path: Option<Path> = place.map(|it| steps(it, &self.locals));
                targets.extend(
                    path.into_iter()
                        .flat_map(|it| it.owners.into_iter().chain([it.end])),
                );
            }
        } else if let Some(place) = value.strip_prefix('&') {
            (self.borrows).insert(
                local.to_owned(),
                place.trim_start_matches("mut ").to_owned(),
            );
        } else if value.contains(") -> ")
            && let Some(result) = self.locals.get(local)
            && ["*const ", "*mut ", "NonNull<", "Weak<"]
                .iter()
                .any(|it| result.contains(it))
        {
            let is_pointer = |it: &&Type| {
                matches!(it, Type::Built(Shape::Pointer | Shape::MutPointer, _))
                    || matches!(it.name(), "NonNull" | "Weak")
            };
            let result: Type = Type::parse(result);
            let pointers = result.flatten().into_iter().filter(is_pointer);
            targets.extend(pointers.flat_map(Type::flatten).cloned());
        }
        targets
    }
}

fn declare(text: &str, locals: &mut HashMap<String, String>) {
    locals.extend((text.split_once(": ")).map(|(name, written)| (name.into(), written.into())));
}

/// The way from a local to a place.
struct Path {
    /// The types whose fields it goes through.
    owners: Vec<Type>,
    /// Whether it passes a reference, behind which only code that the compiler wrote can move.
    is_borrowed: bool,
    /// The type of the place.
    end: Type,
}

/// Follows the place at the start of `text`.
fn steps(text: &str, locals: &HashMap<String, String>) -> Path {
    let start: usize = text.find('_').unwrap_or(0);
    // Each opening bracket is a step: with a star it follows a pointer.
    let mut brackets: Vec<bool> = (text[..start].split('(').skip(1).map(|it| it == "*")).collect();
    let end: usize = start + text[start..].find([' ', '.', ')', '[', ';']).unwrap_or(0);
    let mut current: Type =
        (locals.get(&text[start..end])).map_or(Type::Unknown, |it| Type::parse(it));
    let (mut rest, mut owners): (&str, Vec<Type>) = (&text[end..], Vec::new());
    let mut is_borrowed: bool = false;
    while let Some(is_pointer) = brackets.pop() {
        let mut depth: usize = 0;
        let Some(close) = rest.find(|each: char| {
            depth = if each == '(' { depth + 1 } else { depth };
            each == ')' && depth.checked_sub(1).map(|less| depth = less).is_none()
        }) else {
            break;
        };
        if is_pointer {
            let target: Type = current
                .parts()
                .first()
                .map_or(Type::Unknown, |&it| it.clone());
            // A future's variables are fields of its state, and it owns them.
            is_borrowed = matches!(
                current,
                Type::Built(Shape::Reference | Shape::MutReference, _)
            ) && !matches!(target, Type::Anonymous(_));
            current = target;
        } else if let Some((_, field)) = rest[..close].split_once(": ") {
            owners.push(std::mem::replace(&mut current, Type::parse(field)));
        }
        rest = &rest[close + 1..];
    }
    Path {
        owners,
        is_borrowed,
        end: current,
    }
}
