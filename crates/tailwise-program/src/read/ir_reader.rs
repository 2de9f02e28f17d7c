//! From the text of LLVM IR to a [`Module`].

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::debug_info::DebugInfo;
use super::text::{debug_id, find_outside, leading_number, name_at, split_list, unquoted};
use super::{ir_body, slots};
use crate::model::ir::{Function, Global, Module, Position, Target, Use};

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
    /// The text of the function that is open.
    body: String,
    /// Its lines that declare variables.
    declarations: String,
    /// The debug nodes of the thread-locals that the module defines.
    thread_locals: Vec<u32>,
    /// The private globals that lead to no code, such as strings and the places of panics.
    data: FxHashSet<String>,
}

impl Reader {
    fn line(&mut self, line: &str) -> Result<()> {
        if !self.body.is_empty() {
            let instruction: &str = line.trim_ascii_start();
            if line == "}" {
                self.module.functions.push(Function {
                    slots: slots::read(&self.body, &self.declarations),
                    ..ir_body::read(&self.body, &self.data)?
                });
                self.body.clear();
                self.declarations.clear();
            } else if instruction.starts_with(slots::DECLARATION) {
                self.declarations.extend([instruction, "\n"]);
            } else if line.starts_with(' ') && !instruction.starts_with('#') {
                self.body.push('\n');
                self.body.push_str(instruction);
            }
        } else if line.starts_with('!') {
            self.debug_info.add(line);
        } else if line.starts_with('@') {
            let mut global: Global =
                global(line, if self.module.has_short_pointers { 4 } else { 8 });
            global
                .entries
                .retain(|(_, symbol)| !self.data.contains(symbol));
            if line
                .split(' ')
                .take(6)
                .any(|it| it.starts_with("thread_local"))
            {
                self.thread_locals.extend(global.debug_id);
            }
            if global.is_private && global.entries.is_empty() {
                self.data.insert(global.symbol);
            } else {
                self.module.globals.push(global);
            }
        } else if line.starts_with("define ") {
            self.body.push_str(line);
        } else if line == "}" {
            bail!("a function ends that has not begun");
        } else if let Some(triple) = line.strip_prefix("target triple = ") {
            self.module.triple = unquoted(triple);
        } else if line.starts_with("target datalayout") {
            self.module.has_short_pointers = line.contains("-p:32:");
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Module> {
        ensure!(!self.module.triple.is_empty(), "it names no target");
        ensure!(self.body.is_empty(), "it ends inside a function");
        self.debug_info.formatting = self.debug_info.formatting_types();
        for function in &mut self.module.functions {
            for slot in &mut function.slots {
                self.debug_info.describe(slot)?;
            }
            if let Some(id) = function.debug_id {
                function.origin = Some(self.debug_info.origin(id)?);
            }
            for each in &mut function.uses {
                if let Some(id) = each.debug_id {
                    each.positions = self.debug_info.positions(id)?;
                }
            }
        }
        self.module.is_optimised = self.debug_info.is_optimised;
        if !self.module.is_optimised {
            self.module.layouts = self.debug_info.layouts();
            self.mark_inlined()?;
        }
        for global in &mut self.module.globals {
            global.of_trait = (global.debug_id).and_then(|id| self.debug_info.vtable_trait(id));
        }
        self.module.large_types = self.debug_info.large_types();
        self.module.thread_locals = (self
            .thread_locals
            .iter()
            .filter_map(|&it| self.debug_info.thread_local(it)))
        .collect();
        self.module.parameters = self.debug_info.parameters;
        Ok(self.module)
    }

    /// An `#[inline(always)]` function that makes no call would otherwise leave no trace.
    fn mark_inlined(&mut self) -> Result<()> {
        let mut hosts: FxHashMap<&str, &mut Vec<Use>> = (self.module.functions.iter_mut())
            .map(|function| (&*function.symbol, &mut function.uses))
            .collect();
        for location in self.debug_info.inlined_locations() {
            let positions: Vec<Position> = self.debug_info.positions(location)?;
            if let Some(uses) = hosts.get_mut(&*positions[0].function.symbol) {
                uses.push(Use {
                    target: Target::Inlined,
                    is_jump: false,
                    arguments: Vec::new(),
                    positions,
                    debug_id: None,
                });
            }
        }
        Ok(())
    }
}

fn global(line: &str, pointer_size: u32) -> Global {
    let symbol: &str = name_at(line);
    let definition: &str = &line[symbol.len()..];
    let has = |word: &str| -> bool { definition.split(' ').take(6).any(|each| each == word) };
    let fields: &str = match definition.find("ptr @") {
        None => "",
        Some(first) => match definition.split_once("}> <{") {
            Some((_, fields)) => &fields[..find_outside(fields, b"}").unwrap_or(0)],
            None => &definition[first..],
        },
    };
    let mut offset: u32 = 0;
    let mut entries: Vec<(u32, String)> = Vec::new();
    for field in split_list(fields) {
        let size: Option<u32> = field.strip_prefix('[').and_then(leading_number);
        if let Some(at) = field.find("ptr @").filter(|_| size.is_none()) {
            entries.push((offset, unquoted(&name_at(&field[at + "ptr ".len()..])[1..])));
        }
        offset = offset.saturating_add(size.unwrap_or(pointer_size));
    }
    // A vtable has the drop glue or null, then a size and an alignment, then addresses.
    let has_header = |start: &str, words: u32| -> bool {
        let bytes: String = format!("{} x i8]", words * pointer_size);
        (definition
            .split_once("<{ ")
            .and_then(|(_, layout)| layout.strip_prefix(start)))
        .is_some_and(|rest| rest.starts_with(&bytes))
    };
    let is_anonymous_vtable: bool =
        has("private") && (has_header("ptr, [", 2) || has_header("[", 3));
    Global {
        symbol: unquoted(&symbol[1..]),
        is_alias: has("alias"),
        is_private: has("private"),
        section: (definition.rsplit_once(", section \""))
            .and_then(|it| Some(it.1.split_once('"')?.0.to_owned())),
        may_be_vtable: is_anonymous_vtable || symbol.starts_with("@vtable"),
        of_trait: None,
        entries,
        debug_id: debug_id(line),
    }
}
