//! MIR at a glance: the types behind each function's indirect calls, which IR has lost.
//!
//! This is read for every crate of the build, so it keeps text and parses no types.

use std::collections::HashMap;
use std::io::BufRead;

use anyhow::{Context, Result};

use super::mir::{self, Header, Place, declaration};
use super::types::{Shape, Type};
use super::{find_outside, split_list};

/// A function, a closure or a coroutine.
#[derive(Debug, Default)]
pub struct Outline {
    /// Its name, or for a closure that of the function around it.
    pub function: String,
    /// Whether it is a closure or a coroutine.
    pub is_anonymous: bool,
    /// The innermost `impl` around it.
    pub in_impl: Option<Place>,
    /// Each `<Owner as Trait>::method` that it calls, if the owner could be an object.
    pub methods: Vec<String>,
    /// The type of each function pointer that it calls.
    pub pointers: Vec<String>,
    /// The names that it calls with no arguments and no generics, as marks are called.
    pub plain_calls: Vec<String>,
    /// Whether it reads a struct that is named as a hand-made vtable.
    pub has_table: bool,
    /// Whether it turns a function pointer into another type.
    pub casts_pointer: bool,
    /// Whether it keeps a `dyn Future` in a variable.
    pub holds_future: bool,
    parameters: String,
    result: String,
}

impl Outline {
    /// Whether it calls the mark of this name.
    pub fn has_mark(&self, mark: &str) -> bool {
        self.plain_calls.iter().any(|name| name == mark)
    }

    /// The type of a pointer to it.
    pub fn pointer_type(&self) -> Type {
        let parameters = split_list(&self.parameters)
            .into_iter()
            .filter_map(declaration);
        let parts = parameters
            .map(|(_, written)| written)
            .chain([&*self.result]);
        Type::Built(Shape::FunctionPointer, parts.map(Type::parse).collect())
    }
}

/// Reads the outline of every body.
pub fn read(input: impl BufRead) -> Result<Vec<Outline>> {
    let mut outlines: Vec<Outline> = Vec::new();
    mir::each_body(input, |header: &Header<'_>, lines: &str| {
        let mut names = header
            .path
            .rsplit("::")
            .filter(|name| !name.starts_with('{'));
        let mut outline: Outline = Outline {
            function: names
                .next()
                .unwrap_or_default()
                .trim_start_matches("r#")
                .to_owned(),
            is_anonymous: header.path.ends_with('}'),
            in_impl: header.in_impl.clone(),
            parameters: header.parameters.to_owned(),
            result: header.result.to_owned(),
            ..Outline::default()
        };
        let mut locals: HashMap<u32, &str> = HashMap::new();
        let parameters = split_list(header.parameters).into_iter();
        let variables = lines
            .lines()
            .map(str::trim_ascii_start)
            .take_while(|line| !line.starts_with("bb"));
        for line in parameters.chain(variables) {
            outline.declare(line, &mut locals);
        }
        for line in lines
            .lines()
            .filter(|line| line.starts_with("        _") || line.starts_with("        ("))
        {
            outline
                .statement(line.trim_ascii_start(), &locals)
                .context("a call is not understood")?;
        }
        outlines.push(outline);
        Ok(())
    })?;
    Ok(outlines)
}

impl Outline {
    fn declare<'a>(&mut self, line: &'a str, pointers: &mut HashMap<u32, &'a str>) {
        if let Some(variable) = line.strip_prefix("debug ") {
            self.holds_future |= self.is_anonymous
                && !variable.starts_with("__awaitee ")
                && variable.contains("dyn ")
                && variable.contains("Future<");
        }
        let line: &str = line.strip_prefix("let ").unwrap_or(line);
        if let Some((local, written)) = declaration(line.strip_prefix("mut ").unwrap_or(line)) {
            self.has_table |= written.starts_with('&')
                && (written.ends_with("Vtable") || written.ends_with("VTable"));
            if ["fn(", "for<", "unsafe ", "extern "]
                .iter()
                .any(|start| written.starts_with(start))
            {
                pointers.insert(local, written);
            }
        }
    }

    fn statement(&mut self, line: &str, pointers: &HashMap<u32, &str>) -> Option<()> {
        let Some(equals) = find_outside(line, b"=") else {
            return Some(());
        };
        let value: &str = line[equals + 1..].trim_ascii_start();
        let operand: Option<&str> = value
            .strip_prefix("move _")
            .or_else(|| value.strip_prefix("copy _"));
        let pointer: Option<&&str> =
            operand.and_then(|local| pointers.get(&super::leading_number(local)?));
        let is_call: bool = value.ends_with("];") && value.contains(") -> [")
            || value.ends_with(";")
                && [") -> unwind ", ") -> bb"]
                    .iter()
                    .any(|end| value.contains(end))
                && !value.starts_with("const ");
        if !is_call {
            self.casts_pointer |= pointer.is_some()
                && (value.ends_with("(Transmute);") || value.ends_with("(FnPtrToPtr);"));
            return Some(());
        }
        let open: usize = find_outside(value, b"(")?;
        let callee: &str = &value[..open];
        if let Some(pointer) = pointer {
            self.pointers.push((*pointer).to_owned());
        } else if let Some(inside) = callee.strip_prefix('<') {
            let first_word: &str = inside.split(' ').next()?;
            let is_open: bool =
                inside.starts_with(['<', '(']) || !first_word.contains([':', '<', '&', '[']);
            if is_open && self.methods.last().is_none_or(|last| last != callee) {
                self.methods.push(callee.to_owned());
            }
        } else if value[open..].starts_with("()") && !callee.ends_with('>') {
            self.plain_calls
                .extend(callee.rsplit("::").next().map(str::to_owned));
        }
        Some(())
    }
}
