//! The types that code moves a field out of, which a `Drop` would forbid (E0509).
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

/// Those of the workspace's types. MIR that cannot be read only means that `fix` learns it later.
pub(super) fn moved_out_of(analysis: &Analysis) -> HashSet<ItemId> {
    let mut found: HashSet<ItemId> = HashSet::new();
    let members = (analysis.units.iter().enumerate()).filter(|(_, unit)| unit.package.is_some());
    for (index, unit) in members {
        for owner in unit.read("mir", read).unwrap_or_default() {
            let path = owner.segments();
            // The type may be that of another member, whose path then starts with that crate.
            let elsewhere = (analysis.units.iter().enumerate())
                .filter(|(_, it)| path.len() > 1 && it.crate_name == path[0].name)
                .map(|(other, _)| (&path[1..], other));
            let mut homes = elsewhere.chain([(path, index)]);
            found.extend(homes.find_map(|(path, it)| analysis.sources.find(Kind::Type, path, it)));
        }
    }
    found
}

fn read(file: BufReader<File>) -> Result<HashSet<Type>> {
    let mut owners: HashSet<Type> = HashSet::new();
    let mut locals: HashMap<String, String> = HashMap::new();
    let mut variables: HashSet<String> = HashSet::new();
    for line in file.lines() {
        let line: String = line?;
        let statement: &str = line.trim_start();
        if line.starts_with("fn ") {
            locals.clear();
            variables.clear();
            let is_parameter = |&(at, _): &(usize, &str)| line[..at].ends_with(['(', ' ']);
            for (at, _) in line.match_indices('_').filter(is_parameter) {
                declare(&line[at..], &mut locals);
            }
        } else if let Some(rest) = statement.strip_prefix("let ") {
            declare(rest.trim_start_matches("mut "), &mut locals);
        } else if statement.starts_with("debug ") {
            variables.extend(
                statement
                    .trim_end_matches(';')
                    .rsplit(' ')
                    .next()
                    .map(Into::into),
            );
        } else {
            for (at, _) in statement.match_indices(" (") {
                let (before, place): (&str, &str) = (&statement[..at], &statement[at + 1..]);
                if before.ends_with("move") {
                    owners.extend(steps(place, &locals).0);
                } else if before.ends_with("copy") {
                    let (passed, mut field): (Vec<Type>, Type) = steps(place, &locals);
                    // To look into a `Box`, the compiler copies it to a local without a name.
                    let is_look: bool = field.name() == "Box"
                        && (before.strip_suffix(" = copy"))
                            .is_some_and(|it| !variables.contains(it));
                    while let ("Option", [inner]) = (field.name(), field.arguments()) {
                        field = inner.clone();
                    }
                    let is_move: bool = !is_look && NEVER_COPY.contains(&field.name());
                    owners.extend(passed.into_iter().filter(|_| is_move));
                }
            }
        }
    }
    Ok(owners)
}

fn declare(text: &str, locals: &mut HashMap<String, String>) {
    locals.extend((text.split_once(": ")).map(|(name, written)| (name.into(), written.into())));
}

/// The types whose fields the place at the start of `text` goes through, and its own.
fn steps(text: &str, locals: &HashMap<String, String>) -> (Vec<Type>, Type) {
    let start: usize = text.find('_').unwrap_or(0);
    // Each opening bracket is a step: with a star it follows a pointer.
    let mut brackets: Vec<bool> = (text[..start].split('(').skip(1).map(|it| it == "*")).collect();
    let end: usize = start + text[start..].find([' ', '.', ')', '[']).unwrap_or(0);
    let mut current: Type =
        (locals.get(&text[start..end])).map_or(Type::Unknown, |it| Type::parse(it));
    let (mut rest, mut owners): (&str, Vec<Type>) = (&text[end..], Vec::new());
    while let Some(is_pointer) = brackets.pop() {
        let mut depth: usize = 0;
        let Some(close) = rest.find(|each: char| {
            depth = if each == '(' { depth + 1 } else { depth };
            each == ')' && depth.checked_sub(1).map(|less| depth = less).is_none()
        }) else {
            break;
        };
        match (&current, rest[..close].split_once(": ")) {
            (Type::Built(Shape::Pointer | Shape::MutPointer, parts), _) if is_pointer => {
                current = parts.first().cloned().unwrap_or(Type::Unknown);
            }
            // What stands behind a reference is only moved by code that the compiler wrote.
            _ if is_pointer => return (Vec::new(), Type::Unknown),
            (_, Some((_, field))) => {
                owners.push(std::mem::replace(&mut current, Type::parse(field)))
            }
            (_, None) => {}
        }
        rest = &rest[close + 1..];
    }
    (owners, current)
}
