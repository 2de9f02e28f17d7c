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
    /// Whether the result is returned with no call, drop or other work in between.
    pub is_tail: bool,
    /// Whether an attribute left it in a branch that is never taken.
    pub is_fallback: bool,
}

impl Body {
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

/// Reads every body.
pub fn read(input: impl BufRead) -> Result<Vec<Body>> {
    let mut bodies: Vec<Body> = Vec::new();
    let mut open: Option<Draft> = None;
    let mut is_copy: bool = false;
    let mut number: usize = 0;
    for line in input.lines() {
        let line: String = line?;
        number += 1;
        let place = || -> String { format!("line {number}") };
        ensure!(number > 1 || line.starts_with("// "), "it has no header");
        if let Some(draft) = &mut open {
            if line == "}" {
                bodies.extend(open.take().map(Draft::finish));
            } else {
                draft.line(&line).with_context(place)?;
            }
        } else if line == "// MIR FOR CTFE" {
            is_copy = true;
        } else if let Some(header) = line.strip_prefix("fn ")
            && !std::mem::take(&mut is_copy)
        {
            let draft: Option<Draft> = Draft::start(header);
            open = Some(draft.context("a header has no path").with_context(place)?);
        }
    }
    ensure!(number > 0, "it is empty");
    ensure!(open.is_none(), "it ends inside a function");
    Ok(bodies)
}

struct Draft {
    body: Body,
    locals: HashMap<u32, String>,
    blocks: Vec<Block>,
    /// For each call that ends a block, its index and that of the block.
    call_blocks: Vec<(usize, usize)>,
    /// The lines of the block that is open.
    statements: Option<Vec<String>>,
    /// A raw pointer to a local would dangle once the frame is gone.
    has_raw_borrow: bool,
}

impl Draft {
    fn start(header: &str) -> Option<Self> {
        let open: usize = find_outside(header, b"(")?;
        let (path, rest): (&str, &str) = (&header[..open], &header[open + 1..]);
        let close: usize = find_outside(rest, b")")?;
        let result: &str = rest[close..].strip_prefix(") -> ")?.strip_suffix(" {")?;
        let (in_impl, path): (Option<Place>, &str) = match path.rsplit_once("<impl at ") {
            Some((_, inside)) => {
                let (span, path): (&str, &str) = inside.rsplit_once(">::")?;
                (Some(Place::parse(span)?), path)
            }
            None => (None, path),
        };
        let mut locals: HashMap<u32, String> = HashMap::new();
        let mut parts: Vec<Type> = Vec::new();
        for (local, written) in split_list(&rest[..close])
            .into_iter()
            .filter_map(declaration)
        {
            parts.push(Type::parse(written));
            locals.insert(local, written.to_owned());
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
        Some(Self {
            body: Body {
                in_impl,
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
        })
    }

    fn line(&mut self, line: &str) -> Result<()> {
        let text: &str = line.trim_ascii_start();
        match &mut self.statements {
            Some(_) if line == "    }" => return self.close_block(),
            Some(_) if text.is_empty() || text.starts_with("//") => {}
            Some(statements) => statements.push(text.to_owned()),
            None if text.starts_with("bb") => self.statements = Some(Vec::new()),
            None => {
                let local: Option<(u32, &str)> = (text.strip_prefix("let "))
                    .and_then(|local| declaration(local.strip_prefix("mut ").unwrap_or(local)));
                if let Some((local, written)) = local {
                    self.locals.insert(local, written.to_owned());
                }
            }
        }
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        let mut statements: Vec<String> = self.statements.take().unwrap_or_default();
        let terminator: String = statements.pop().context("a block is empty")?;
        for statement in &statements {
            self.has_raw_borrow |= statement.contains("&raw ") && !statement.contains("(fake)");
            self.add_debug_object(statement);
        }
        let block: Block = Block::new(&statements, &terminator);
        if matches!(block.exit, Exit::Call) {
            self.add_call(&terminator)?;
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
        self.locals.get(&local).map(String::as_str)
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
fn declaration(text: &str) -> Option<(u32, &str)> {
    let (local, written): (&str, &str) = text.strip_prefix('_')?.split_once(": ")?;
    Some((leading_number(local)?, written.trim_end_matches(';')))
}
