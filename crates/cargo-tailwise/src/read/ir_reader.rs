//! From the text of LLVM IR to a [`Module`].

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::debug_info::DebugInfo;
use super::ir::{Function, Global, Module, Target, Use};
use super::{find_outside, leading_number, split_list};

/// Reads a whole module, a line at a time.
pub fn read(mut input: impl BufRead) -> Result<Module> {
    let mut reader: Reader = Reader::default();
    let mut line: String = String::new();
    let mut number: usize = 0;
    while input.read_line(&mut line)? > 0 {
        number += 1;
        let result: Result<()> = reader.line(line.trim_ascii_end());
        result.with_context(|| format!("line {number}"))?;
        line.clear();
    }
    reader.finish()
}

#[derive(Default)]
struct Reader {
    module: Module,
    debug_info: DebugInfo,
    has_short_pointers: bool,
    body: Option<Body>,
}

#[derive(Default)]
struct Body {
    function: Function,
    /// The register that the last `getelementptr` set, and its offset.
    offset: (String, u32),
    /// The registers that hold an entry of a vtable, and its offset.
    slots: Vec<(String, u32)>,
    /// How many uses have their location. That of an `invoke` stands on its second line.
    placed: usize,
}

impl Reader {
    fn line(&mut self, line: &str) -> Result<()> {
        if let Some(body) = &mut self.body {
            if line == "}" {
                let function: Option<Function> = self.body.take().map(|body| body.function);
                self.module.functions.extend(function);
            } else if line.starts_with(' ') {
                body.instruction(line.trim_ascii_start())?;
            }
        } else if line.starts_with('!') {
            self.debug_info.add(line);
        } else if line.starts_with('@') {
            let pointer_size: u32 = if self.has_short_pointers { 4 } else { 8 };
            self.module.globals.extend(global(line, pointer_size));
        } else if line.starts_with("define ") {
            let (callee, signature): (&str, String) =
                callee(line).context("a definition has no name")?;
            let function: Function = Function {
                symbol: unquoted(&callee[1..]),
                signature,
                debug_id: debug_id(line),
                ..Function::default()
            };
            self.body = Some(Body {
                function,
                ..Body::default()
            });
        } else if let Some(triple) = line.strip_prefix("target triple = ") {
            self.module.triple = unquoted(triple);
        } else if line.starts_with("target datalayout") {
            self.has_short_pointers = line.contains("-p:32:");
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Module> {
        ensure!(!self.module.triple.is_empty(), "it names no target");
        ensure!(self.body.is_none(), "it ends inside a function");
        for function in &mut self.module.functions {
            if let Some(id) = function.debug_id {
                function.origin = Some(self.debug_info.origin(id)?);
            }
            for each in &mut function.uses {
                if let Some(id) = each.debug_id {
                    each.positions = self.debug_info.positions(id)?;
                }
            }
        }
        for global in &mut self.module.globals {
            global.name = (global.debug_id)
                .and_then(|id| self.debug_info.global_name(id))
                .filter(|name| name.ends_with("::{vtable}"));
        }
        Ok(self.module)
    }
}

impl Body {
    fn instruction(&mut self, line: &str) -> Result<()> {
        if line.starts_with('#') {
            return Ok(());
        }
        let (register, operation): (&str, &str) = match line.strip_prefix('%') {
            Some(_) => (name_at(line), &line[name_at(line).len()..]),
            None => ("", line),
        };
        let operation: &str = operation.strip_prefix(" = ").unwrap_or(operation);
        let mut operands: &str = operation;
        match operation.split(' ').next().unwrap_or_default() {
            "alloca" => {
                let alignment: Option<u32> = number_after(operation, ", align ");
                self.function.alignment = self.function.alignment.max(alignment.unwrap_or(0));
            }
            "getelementptr" => {
                let last: Option<&str> = operation.rsplit(", ").find(|part| !part.starts_with('!'));
                let offset: Option<u32> = last.and_then(|last| number_after(last, " "));
                self.offset = (register.to_owned(), offset.unwrap_or(0));
            }
            "load" if operation.contains("!invariant.load") => {
                let source: &str = operation
                    .find('%')
                    .map_or("", |at| name_at(&operation[at..]));
                let slot: u32 = if source == self.offset.0 {
                    self.offset.1
                } else {
                    0
                };
                self.slots.push((register.to_owned(), slot));
            }
            "call" | "invoke" | "tail" | "musttail" | "notail" => {
                operands = self.call(operation)?;
            }
            _ => {}
        }
        for (at, _) in operands.match_indices('@') {
            let symbol: &str = &name_at(&operands[at..])[1..];
            if !symbol.starts_with("alloc_") && !symbol.starts_with("anon.") {
                self.add(Target::Address(unquoted(symbol)));
            }
        }
        if self.placed < self.function.uses.len() && !operation.starts_with("invoke ") {
            let id: Option<u32> = debug_id(line);
            for each in &mut self.function.uses[self.placed..] {
                each.debug_id = id;
            }
            self.placed = self.function.uses.len();
        }
        Ok(())
    }

    /// Records a call, and returns the text of its arguments.
    fn call<'a>(&mut self, operation: &'a str) -> Result<&'a str> {
        if operation
            .split('"')
            .next()
            .is_some_and(|start| start.contains(" asm "))
        {
            return Ok("");
        }
        let Some(start) = callee_start(operation) else {
            // A call to a fixed address leads to nothing that can be named.
            let is_known: bool = [" inttoptr ", " null(", " undef(", " poison("]
                .iter()
                .any(|form| operation.contains(form));
            ensure!(is_known, "a call has no callee");
            return Ok("");
        };
        let name: &str = name_at(&operation[start..]);
        if name.starts_with("@llvm.") {
            return Ok("");
        }
        if let Some(symbol) = name.strip_prefix('@') {
            self.add(Target::Call(unquoted(symbol)));
        } else if let Some((_, signature)) = callee(operation) {
            let slot: Option<&(String, u32)> = self.slots.iter().rfind(|slot| slot.0 == name);
            let slot: Option<u32> = slot.map(|slot| slot.1);
            self.add(Target::Indirect { slot, signature });
        } else {
            bail!("the arguments of a call do not end");
        }
        Ok(&operation[start + name.len()..])
    }

    fn add(&mut self, target: Target) {
        self.function.uses.push(Use {
            target,
            positions: Vec::new(),
            debug_id: None,
        });
    }
}

/// The index of the first `@name(` or `%name(`.
fn callee_start(line: &str) -> Option<usize> {
    let mut start: usize = 0;
    loop {
        start += line.as_bytes()[start..]
            .iter()
            .position(|b| matches!(b, b'@' | b'%'))?;
        let end: usize = start + name_at(&line[start..]).len();
        if line[end..].starts_with('(') {
            return Some(start);
        }
        start = end;
    }
}

/// The name and the signature in a definition or a call.
fn callee(line: &str) -> Option<(&str, String)> {
    let start: usize = callee_start(line)?;
    let name: &str = name_at(&line[start..]);
    let before: &str = line[..start].trim_end();
    let opening: char = if before.ends_with('}') { '{' } else { ' ' };
    let mut signature: String = before.rsplit(opening).next()?.to_owned();
    let parameters: &str = &line[start + name.len() + 1..];
    for parameter in split_list(&parameters[..find_outside(parameters, b")")?]) {
        signature.push(',');
        signature.push_str(&parameter[..find_outside(parameter, b" ").unwrap_or(parameter.len())]);
    }
    Some((name, signature))
}

fn global(line: &str, pointer_size: u32) -> Option<Global> {
    let symbol: &str = name_at(line);
    let definition: &str = &line[symbol.len()..];
    let is_alias: bool = definition.split(' ').take(6).any(|word| word == "alias");
    if !definition.contains("ptr @") {
        return None;
    }
    let fields: &str = match definition.split_once("}> <{") {
        Some((_, fields)) => &fields[..find_outside(fields, b"}")?],
        None if is_alias => &definition[definition.find("ptr @")?..],
        None => definition,
    };
    let mut offset: u32 = 0;
    let mut entries: Vec<(u32, String)> = Vec::new();
    for field in split_list(fields) {
        let size: Option<u32> = field.strip_prefix('[').and_then(leading_number);
        if size.is_none()
            && let Some(at) = find_outside(field, b"@")
        {
            entries.push((offset, unquoted(&name_at(&field[at..])[1..])));
        }
        offset = offset.saturating_add(size.unwrap_or(pointer_size));
    }
    Some(Global {
        symbol: unquoted(&symbol[1..]),
        is_alias,
        name: None,
        entries,
        debug_id: debug_id(line),
    })
}

/// The `@name` or `%name` that `text` starts with, sigil and quotes included.
fn name_at(text: &str) -> &str {
    let length: usize = match text[1..].strip_prefix('"') {
        Some(quoted) => quoted.find('"').map_or(text.len() - 1, |end| end + 2),
        None => (text.bytes().skip(1))
            .take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'$' | b'-'))
            .count(),
    };
    &text[..length + 1]
}

fn unquoted(name: &str) -> String {
    name.trim_matches('"').to_owned()
}

fn debug_id(line: &str) -> Option<u32> {
    number_after(line, "!dbg !")
}

fn number_after(text: &str, key: &str) -> Option<u32> {
    leading_number(text.rsplit_once(key)?.1)
}
