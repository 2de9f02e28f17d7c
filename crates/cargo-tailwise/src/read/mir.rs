//! MIR as text: the calls of every function of one crate, generic ones included.

use std::collections::HashMap;
use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::control_flow::{Block, Exit, live_blocks, tail_blocks};
use super::types::{Shape, Type};
use super::{find_outside, leading_number, split_list};

/// A function, a closure or a coroutine.
#[derive(Debug)]
pub struct Body {
    /// The innermost `impl` around it.
    pub in_impl: Option<Place>,
    /// The names after that `impl`, or else as much of the path as makes it unique.
    pub names: Vec<String>,
    /// For a closure or a coroutine, the text of its [`Type::Anonymous`].
    pub own_type: Option<String>,
    /// The type of a pointer to it.
    pub pointer_type: Type,
    /// Whether its first parameter is `self`.
    pub has_receiver: bool,
    /// Its calls, in the order of their blocks.
    pub calls: Vec<Call>,
}

/// The start of a span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The path as rustc was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

/// A call, or the making of a `&dyn Debug`, which stands for the call that std then makes.
#[derive(Debug)]
pub struct Call {
    /// A path, or the type of the pointer that is called.
    pub callee: Type,
    /// The type of the result, if it holds a closure or a function.
    pub result: Option<Type>,
    /// Rises with its place in the source: locals are numbered as expressions are lowered.
    pub order: u32,
    /// Whether the result is returned with no call, drop or other work in between.
    pub is_tail: bool,
    /// Whether an attribute makes it only if it does not lead to the function that it stands in.
    pub is_fallback: bool,
}

impl Body {
    /// The type of `self`, without the references and pointers around it.
    pub fn receiver(&self) -> Option<&Type> {
        let mut receiver: &Type = self
            .pointer_type
            .parts()
            .first()
            .filter(|_| self.has_receiver)?;
        if receiver.name() == "Pin" {
            receiver = receiver.arguments().first()?;
        }
        match receiver {
            Type::Built(Shape::Reference | Shape::MutReference, parts) => parts.first(),
            other => Some(other),
        }
    }

    /// Its name, or for a closure that of the function around it.
    pub fn function_name(&self) -> &str {
        (self.names.iter().rfind(|name| !name.starts_with('{'))).map_or("", String::as_str)
    }
}

impl Place {
    /// Reads `src/lib.rs:3:10: 3:15`.
    pub fn parse(span: &str) -> Option<Self> {
        let start: &str = span.rsplit_once(": ")?.0;
        let (start, column): (&str, &str) = start.rsplit_once(':')?;
        let (file, line): (&str, &str) = start.rsplit_once(':')?;
        Some(Self {
            file: file.to_owned(),
            line: line.parse().ok()?,
            column: column.parse().ok()?,
        })
    }
}

/// The first line of a body.
pub(super) struct Header<'a> {
    pub in_impl: Option<Place>,
    /// What follows that `impl`.
    pub path: &'a str,
    pub parameters: &'a str,
    pub result: &'a str,
}

impl<'a> Header<'a> {
    fn parse(header: &'a str) -> Option<Self> {
        let open: usize = find_outside(header, b"(")?;
        let (path, rest): (&str, &str) = (&header[..open], &header[open + 1..]);
        let close: usize = find_outside(rest, b")")?;
        let (in_impl, path): (Option<Place>, &str) = match path.rsplit_once("<impl at ") {
            Some((_, inside)) => {
                let (span, path): (&str, &str) = inside.rsplit_once(">::")?;
                (Some(Place::parse(span)?), path)
            }
            None => (None, path),
        };
        Some(Self {
            in_impl,
            path,
            parameters: &rest[..close],
            result: rest[close..].strip_prefix(") -> ")?.strip_suffix(" {")?,
        })
    }
}

/// Reads every body.
pub fn read(input: impl BufRead) -> Result<Vec<Body>> {
    let mut bodies: Vec<Body> = Vec::new();
    each_body(input, |header, lines| {
        let mut draft: Draft<'_> = Draft::start(header);
        lines.lines().try_for_each(|line| draft.line(line))?;
        bodies.push(draft.finish());
        Ok(())
    })?;
    Ok(bodies)
}

/// Hands over the header and the other lines of each function.
pub(super) fn each_body(
    mut input: impl BufRead,
    mut receive: impl for<'a> FnMut(&Header<'a>, &'a str) -> Result<()>,
) -> Result<()> {
    let mut text: String = String::new();
    ensure!(input.read_line(&mut text)? > 0, "it is empty");
    ensure!(text.starts_with("// "), "it has no header");
    text.clear();
    let mut is_copy: bool = false;
    for number in 2_usize.. {
        let start: usize = text.len();
        if input.read_line(&mut text)? == 0 {
            break;
        }
        let line: &str = text[start..].trim_ascii_end();
        if start == 0 {
            let is_open: bool = line.starts_with("fn ") && !std::mem::take(&mut is_copy);
            is_copy |= line == "// MIR FOR CTFE";
            if !is_open {
                text.clear();
            }
        } else if line == "}" {
            let (header, lines): (&str, &str) = text[..start].split_once('\n').unwrap_or_default();
            (Header::parse(&header.trim_ascii_end()["fn ".len()..])
                .context("a header has no path"))
            .and_then(|header| receive(&header, lines))
            .with_context(|| format!("the function that ends at line {number}"))?;
            text.clear();
        }
    }
    ensure!(text.is_empty(), "it ends inside a function");
    Ok(())
}

struct Draft<'a> {
    body: Body,
    locals: HashMap<u32, &'a str>,
    blocks: Vec<Block>,
    /// For each call that ends a block, its index and that of the block.
    call_blocks: Vec<(usize, usize)>,
    /// The lines of the block that is open.
    statements: Option<Vec<&'a str>>,
    /// A raw pointer to a local would dangle once the frame is gone.
    has_raw_borrow: bool,
}

impl<'a> Draft<'a> {
    fn start(header: &Header<'a>) -> Self {
        let Header { path, result, .. } = *header;
        let mut locals: HashMap<u32, &str> = HashMap::new();
        let mut parts: Vec<Type> = Vec::new();
        for (local, written) in split_list(header.parameters)
            .into_iter()
            .filter_map(declaration)
        {
            parts.push(Type::parse(written));
            locals.insert(local, written);
        }
        let own_type: Option<String> =
            (parts.first())
                .filter(|_| path.ends_with('}'))
                .and_then(|first| {
                    first.flatten().into_iter().find_map(|each| match each {
                        Type::Anonymous(text) => Some(text.clone()),
                        _ => None,
                    })
                });
        parts.push(Type::parse(result));
        let name = |name: &str| -> String { name.trim_start_matches("r#").to_owned() };
        Self {
            body: Body {
                in_impl: header.in_impl.clone(),
                has_receiver: false,
                names: path.split("::").map(name).collect(),
                own_type,
                pointer_type: Type::Built(Shape::FunctionPointer, parts),
                calls: Vec::new(),
            },
            locals,
            blocks: Vec::new(),
            call_blocks: Vec::new(),
            statements: None,
            has_raw_borrow: false,
        }
    }

    fn line(&mut self, line: &'a str) -> Result<()> {
        let text: &str = line.trim_ascii_start();
        match &mut self.statements {
            Some(_) if line == "    }" => return self.close_block(),
            Some(_) if text.is_empty() || text.starts_with("//") => {}
            Some(statements) => statements.push(text),
            None if text.starts_with("bb") => self.statements = Some(Vec::new()),
            None if text == "debug self => _1;" => self.body.has_receiver = true,
            None => {
                let local: Option<(u32, &str)> = (text.strip_prefix("let "))
                    .and_then(|local| declaration(local.strip_prefix("mut ").unwrap_or(local)));
                if let Some((local, written)) = local {
                    self.locals.insert(local, written);
                }
            }
        }
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        let mut statements: Vec<&str> = self.statements.take().unwrap_or_default();
        let terminator: &str = statements.pop().context("a block is empty")?;
        for statement in &statements {
            self.has_raw_borrow |= statement.contains("&raw ") && !statement.contains("(fake)");
            self.add_debug_object(statement);
        }
        let block: Block = Block::new(&statements, terminator);
        if matches!(block.exit, Exit::Call) {
            self.add_call(terminator)?;
        }
        self.blocks.push(block);
        Ok(())
    }

    fn add_call(&mut self, terminator: &str) -> Result<()> {
        let Some(equals) = find_outside(terminator, b"=") else {
            bail!("a block ends in `{terminator}`");
        };
        let call: &str = terminator[equals + 1..].trim_start();
        let callee: &str = &call[..find_outside(call, b"(").context("a call has no arguments")?];
        let callee: &str = self.type_of(callee).unwrap_or(callee);
        let result: Option<&str> = self.type_of(terminator[..equals].trim_end());
        let call: Call = Call {
            callee: Type::parse(callee),
            result: result.filter(|text| text.contains('{')).map(Type::parse),
            order: (terminator
                .split([' ', '('])
                .filter_map(|word| leading_number(word.strip_prefix('_')?)))
            .max()
            .unwrap_or(0),
            is_tail: false,
            is_fallback: false,
        };
        self.call_blocks
            .push((self.body.calls.len(), self.blocks.len()));
        self.body.calls.push(call);
        Ok(())
    }

    fn add_debug_object(&mut self, statement: &str) {
        if !statement.ends_with("));") {
            return;
        }
        let Some((assignment, object)) = statement.split_once(" as &dyn ") else {
            return;
        };
        let operand: Option<&str> = assignment.split_once(" = ").map(|(_, operand)| operand);
        if let Some(written) = operand.and_then(|operand| self.type_of(operand))
            && Type::parse(object).name() == "Debug"
        {
            self.body.calls.push(Call {
                callee: Type::parse(&format!("<{written} as Debug>::fmt")),
                result: None,
                order: 0,
                is_tail: false,
                is_fallback: false,
            });
        }
    }

    /// The type of `_3`, `move _3` or `copy _3`.
    fn type_of(&self, operand: &str) -> Option<&str> {
        let place: &str = (operand.strip_prefix("move "))
            .or_else(|| operand.strip_prefix("copy "))
            .unwrap_or(operand);
        let local: u32 = place.strip_prefix('_')?.parse().ok()?;
        self.locals.get(&local).copied()
    }

    fn finish(mut self) -> Body {
        let is_route = |call: &Call| -> bool {
            let names: Vec<&str> = call
                .callee
                .segments()
                .iter()
                .map(|each| &*each.name)
                .collect();
            // The user may have an `is_caller` too, but hardly one that takes a function and a closure.
            matches!(
                (&names[..], call.callee.arguments()),
                ([.., "Recursive", "jumps"], _) | ([.., "is_caller"], [_, Type::Anonymous(_)])
            )
        };
        let routes = self
            .call_blocks
            .iter()
            .filter(|(call, _)| is_route(&self.body.calls[*call]));
        let tails: Vec<bool> = tail_blocks(&self.blocks);
        let live: Vec<bool> = live_blocks(&self.blocks, routes.map(|(_, block)| *block));
        for (call, block) in self.call_blocks {
            self.body.calls[call].is_fallback = !live[block];
            self.body.calls[call].is_tail = !self.has_raw_borrow && tails[block];
        }
        self.body
    }
}

/// Reads `_3: Type`, with or without a semicolon.
pub(super) fn declaration(text: &str) -> Option<(u32, &str)> {
    let (local, written): (&str, &str) = text.strip_prefix('_')?.split_once(": ")?;
    Some((leading_number(local)?, written.trim_end_matches(';')))
}
