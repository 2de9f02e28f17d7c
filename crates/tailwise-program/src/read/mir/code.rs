//! Parses the declarations, statements and terminators of one body.

use super::places::{operand, place};
use crate::model::mir::{
    Block, Body, Call, Code, Exit, Local, Operand, Place, SourcePosition, Statement, Terminator,
    Text, Value, Variable,
};
use crate::model::types::Type;
use crate::read::text::{find_outside, leading_number, split_list};

/// The first words of the terminators that are no plain call.
#[rustfmt::skip]
const KEYWORDS: [&str; 12] = [
    "return", "resume", "goto", "switchInt", "drop", "assert", "unreachable", "terminate", "abort",
    "asm!", "tailcall", "coroutine_drop",
];

impl Body {
    pub fn code(&self) -> &Code {
        self.code.get_or_init(|| self.text.parse())
    }
}

impl Text {
    /// It never fails, since the reader has checked the form of each block.
    pub fn parse(&self) -> Code {
        let mut parts = self.lines.split("\nbb\n");
        let mut declarations = parts.next().unwrap_or_default().lines();
        let parameters: Vec<&str> = split_list(declarations.next().unwrap_or_default());
        let mut code: Code = Code {
            parameters: parameters.len(),
            ..Code::default()
        };
        for line in parameters.into_iter().chain(declarations) {
            self.declare(&mut code, line);
        }
        let mut positions = self.positions.iter().map(|&(file, line, column)| {
            let file: String = self.files.get((file as usize).checked_sub(1)?)?.clone();
            Some(SourcePosition { file, line, column })
        });
        for block in parts {
            let mut lines: Vec<(&str, Option<SourcePosition>)> =
                block.lines().zip(&mut positions).collect();
            let (last, position) = lines.pop().unwrap_or_default();
            code.blocks.push(Block {
                statements: lines.into_iter().filter_map(statement).collect(),
                terminator: terminator(last, position),
            });
        }
        code
    }

    /// Reads `debug name => _3`, `let mut _3: Type` or `_3: Type`.
    fn declare(&self, code: &mut Code, line: &str) -> Option<()> {
        if let Some(variable) = line.strip_prefix("debug ") {
            let (name, rest): (&str, &str) = variable.split_once(" => ")?;
            let (name, place): (String, Place) = (name.to_owned(), place(rest)?.0);
            code.variables.push(Variable { name, place });
            return Some(());
        }
        let (local, written): (&str, &str) = line.split_once('_')?.1.split_once(": ")?;
        // Locals are numbered without gaps, so there are no more of them than bytes.
        let index: usize = local.parse().ok().filter(|&it| it < self.lines.len())?;
        let of_type: Type = Type::parse(written);
        let is_foreign_pointer: bool =
            (written.split_once("fn(")).is_some_and(|(before, _)| before.ends_with("\" "));
        let unknown: Local = Local {
            of_type: Type::Unknown,
            is_foreign_pointer: false,
        };
        code.locals
            .resize(code.locals.len().max(index + 1), unknown);
        code.locals[index] = Local {
            of_type,
            is_foreign_pointer,
        };
        Some(())
    }
}

fn keyword(line: &str) -> Option<&str> {
    line.split(['(', ' '])
        .next()
        .filter(|word| KEYWORDS.contains(word))
}

pub(super) fn is_terminator(line: &str) -> bool {
    keyword(line).is_some() || names_callee(line) || called(line).is_some()
}

/// Whether the line is a call of a function by its name.
pub(super) fn names_callee(line: &str) -> bool {
    called(line).is_some_and(|(_, call)| !call.starts_with("move ") && !call.starts_with("copy "))
}

/// The two sides of `_1 = f(…) -> [return: bb1]`.
fn called(line: &str) -> Option<(&str, &str)> {
    let successors: &str = line.rsplit_once(") -> ")?.1;
    ["[return: ", "bb", "unwind "]
        .iter()
        .find(|start| successors.starts_with(**start))?;
    let equals: usize = find_outside(line, b"=")?;
    let call: &str = line[equals + 1..].trim_ascii_start();
    let is_text: bool = call.starts_with("const \"") || call.starts_with("const b\"");
    (!is_text).then_some((&line[..equals], call))
}

fn terminator(line: &str, position: Option<SourcePosition>) -> Terminator {
    let targets: &str = match keyword(line) {
        Some("tailcall") => "",
        _ => line.rsplit_once(" -> ").unwrap_or_default().1,
    };
    let inside = || line.split_once('(').unwrap_or_default().1;
    let kind: Option<Exit> = match keyword(line) {
        Some("return") => Some(Exit::Return),
        Some("resume") => Some(Exit::Resume),
        Some("assert") => find_outside(inside(), b",").map(|comma| {
            let condition: &str = &inside()[..comma];
            Exit::Assert(
                operand(condition.trim_start_matches('!')),
                !condition.starts_with('!'),
            )
        }),
        Some("goto") => Some(Exit::Goto),
        Some("drop") => place(inside()).map(|(place, _)| Exit::Drop(place)),
        Some("switchInt") => find_outside(inside(), b")").map(|close| Exit::Switch {
            operand: operand(&inside()[..close]),
            cases: (targets
                .split(['[', ' '])
                .filter_map(|it| it.strip_suffix(':')?.parse().ok()))
            .collect(),
        }),
        Some("tailcall") => call(None, &line["tailcall".len()..]),
        Some(_) => None,
        None => called(line).and_then(|(target, text)| call(Some(place(target)?.0), text)),
    };
    let successors: Vec<usize> = (targets.split("bb").skip(1))
        .filter_map(|number| Some(leading_number(number)? as usize))
        .collect();
    // A call that never returns has its one successor without a label.
    let is_cleanup: bool = targets.contains("unwind: bb")
        || matches!(kind, Some(Exit::Call(_))) && targets.starts_with("bb");
    Terminator {
        kind: kind.unwrap_or(Exit::Other),
        has_cleanup: is_cleanup && !successors.is_empty(),
        successors,
        position,
    }
}

fn call(target: Option<Place>, text: &str) -> Option<Exit> {
    let text: &str = text.trim_ascii_start();
    let through_pointer = text.strip_prefix("move ").or(text.strip_prefix("copy "));
    let open: usize = match through_pointer {
        Some(rest) => text.len() - place(rest)?.1.len(),
        None => find_outside(text, b"(")?,
    };
    Some(Exit::Call(Call {
        target,
        callee: operand(&text[..open]),
        arguments: operands(text.get(open + 1..)?),
    }))
}

/// The list that `text` starts with, up to its closing bracket. Fields may have names.
fn operands(text: &str) -> Vec<Operand> {
    let list: &str = &text[..find_outside(text, b")]}").unwrap_or(text.len())];
    let unnamed = |part| match str::split_once(part, ": ") {
        Some((name, value)) if !name.contains([' ', '(', '<']) => value,
        _ => part,
    };
    split_list(list)
        .into_iter()
        .map(unnamed)
        .map(operand)
        .collect()
}

fn statement((line, position): (&str, Option<SourcePosition>)) -> Option<Statement> {
    // `discriminant(_1) = 2` changes a place too.
    let (target, rest): (Place, &str) = place(line.trim_start_matches("discriminant("))?;
    Some(Statement {
        target,
        value: value(rest.trim_start_matches(')').strip_prefix(" = ")?),
        position,
    })
}

fn value(text: &str) -> Value {
    let other = |name: &str, operands: Vec<Operand>| Value::Other(name.to_owned(), operands);
    // The fake pointer only serves to read a slice's length.
    if let Some(rest) = text
        .strip_prefix("&raw const (fake) ")
        .or(text.strip_prefix('&'))
    {
        let start: usize = rest.find(['_', '(']).unwrap_or(0);
        return match (&rest[..start], place(&rest[start..])) {
            ("" | "mut ", Some((place, _))) => Value::Reference {
                place,
                is_mutable: start > 0,
            },
            ("raw const " | "raw mut ", Some((place, _))) => Value::RawPointer(place),
            _ => other("&", Vec::new()),
        };
    }
    if let Some(cast) = cast(text) {
        return cast;
    }
    let text: &str = text.trim_start_matches("no_retag ");
    if ["move ", "copy ", "const "]
        .iter()
        .any(|start| text.starts_with(start))
    {
        return Value::Use(operand(text));
    }
    if let Some(inside) = text.strip_prefix('{') {
        let after: &str = find_outside(inside, b"}").map_or("", |close| &inside[close + 1..]);
        return Value::Closure(after.strip_prefix(" {").map(operands).unwrap_or_default());
    }
    match find_outside(text, b"([{") {
        Some(open) if text.starts_with("discriminant(") => other(
            "discriminant",
            Vec::from_iter(place(&text[open + 1..]).map(|it| Operand::Copy(it.0))),
        ),
        Some(open) => other(text[..open].trim_ascii_end(), operands(&text[open + 1..])),
        None => other(text, Vec::new()),
    }
}

/// Reads `move _1 as &dyn Debug (PointerCoercion(Unsize, Implicit))`.
fn cast(text: &str) -> Option<Value> {
    let (rest, kind): (&str, &str) = text.strip_suffix(')')?.rsplit_once(" (")?;
    kind.starts_with(char::is_uppercase).then_some(())?;
    let mut start: usize = 0;
    while !rest[start..].starts_with("as ") {
        start += find_outside(&rest[start..], b" ")? + 1;
    }
    Some(Value::Cast {
        operand: operand(rest[..start].trim_ascii_end()),
        to: Type::parse(&rest[start + "as ".len()..]),
        kind: kind.to_owned(),
    })
}
