//! From MIR as text to its bodies.
//!
//! This file finds each body and checks its form. `code` parses one, and `places` its operands.

mod code;
mod places;
mod strings;

use std::cell::OnceCell;
use std::io::BufRead;

use anyhow::{Context, Result, ensure};

use super::text::find_outside;
use crate::model::mir::{Body, SourcePosition, Text};

/// Statements that only mark a local's lifetime, or do nothing.
const MARKS: [&str; 4] = ["StorageLive(", "StorageDead(", "ConstEvalCounter", "nop"];

/// The bytes of the longest constant whose value is kept.
const MAX_CONSTANT: usize = 4096;

/// Reads every body.
pub fn read(mut input: impl BufRead) -> Result<Vec<Body>> {
    let mut line: String = String::new();
    ensure!(input.read_line(&mut line)? > 0, "it is empty");
    ensure!(line.starts_with("// "), "it has no header");
    let mut bodies: Vec<Body> = Vec::new();
    let mut open: Option<Draft> = None;
    // A `const fn` is printed a second time, as the compiler evaluates it.
    let mut is_copy: bool = false;
    for number in 2_usize.. {
        line.clear();
        if input.read_line(&mut line)? == 0 {
            break;
        }
        let text: &str = line.trim_ascii_end();
        let at_line = || format!("line {number}");
        match (&mut open, text.strip_prefix("fn ")) {
            (Some(draft), _)
                if draft.is_assembly_open || text.trim_ascii_start().starts_with("asm!(") =>
            {
                draft.add_assembly(text).with_context(at_line)?;
            }
            (Some(_), _) if text == "}" => bodies.extend(open.take().map(Draft::finish)),
            (Some(draft), _) => draft.add(text).with_context(at_line)?,
            (None, Some(header)) if !std::mem::take(&mut is_copy) => {
                open = Some(
                    Draft::start(header)
                        .context("a header has no path")
                        .with_context(at_line)?,
                );
            }
            (None, _) if text.starts_with("const ") || text.starts_with("static ") => {
                match Draft::of_constant(text) {
                    Some(draft) if text.ends_with('{') => open = Some(draft),
                    whole => bodies.extend(whole.map(Draft::finish)),
                }
            }
            (None, _) if text.starts_with("alloc") => _ = name_static(text, bodies.last_mut()),
            (None, _) => is_copy |= text == "// MIR FOR CTFE",
        }
    }
    ensure!(open.is_none(), "it ends inside a function");
    Ok(bodies)
}

/// A body has `{alloc3: &u32}` for a static, and `alloc3 (static: DEPTH, size: 4)` follows it.
fn name_static(line: &str, body: Option<&mut Body>) -> Option<()> {
    let (allocation, rest): (&str, &str) = line.split_once(" (static: ")?;
    let name: &str = &rest[..find_outside(rest, b",)")?];
    let lines: &mut String = &mut body?.text.lines;
    *lines = lines.replace(&format!("{{{allocation}: "), &format!("{{static {name}: "));
    Some(())
}

struct Draft {
    body: Body,
    /// Inside a block, where its last line starts in the text.
    last_line: Option<usize>,
    /// Whether the next comment with a span is about the name of a callee.
    awaits_callee: bool,
    is_assembly_open: bool,
}

impl Draft {
    fn start(header: &str) -> Option<Self> {
        let open: usize = find_outside(header, b"(")?;
        let (path, rest): (&str, &str) = (&header[..open], &header[open + 1..]);
        Self::new(path, &rest[..find_outside(rest, b")")?])
    }

    /// Reads `static mut NAME: Type = {`, or the whole of `const NAME: Type = const 3_u8;`.
    fn of_constant(line: &str) -> Option<Self> {
        let header: &str = line.split_once(' ')?.1;
        let header: &str = header.strip_prefix("mut ").unwrap_or(header);
        let (path, rest): (&str, &str) = header.split_at(find_outside(header, b" ")?);
        let mut draft: Self = Self::new(path.strip_suffix(':')?, "")?;
        draft.body.is_constant = true;
        if let Some((of_type, value)) = rest
            .strip_suffix(';')
            .and_then(|it| it.split_once(" = const "))
        {
            let text: &mut Text = &mut draft.body.text;
            text.lines += &format!("let _0:{of_type}\nbb\n_0 = const {value}\nreturn\n");
            text.positions = vec![(0, 0, 0); 2];
        }
        Some(draft)
    }

    /// Of a large table only the type and the strings are kept.
    fn finish(mut self) -> Body {
        let text: &mut Text = &mut self.body.text;
        if self.body.is_constant && text.lines.len() > MAX_CONSTANT {
            *text = Text {
                lines: text.lines.split_inclusive('\n').take(2).collect(),
                strings: strings::within(&text.lines),
                ..Text::default()
            };
        }
        self.body
    }

    fn new(path: &str, parameters: &str) -> Option<Self> {
        let is_in_method: bool = path.matches("<impl at ").nth(1).is_some();
        let (in_impl, path): (Option<SourcePosition>, &str) = match path.rsplit_once("<impl at ") {
            Some((_, inside)) => {
                let (span, path): (&str, &str) = inside.rsplit_once(">::")?;
                let (file, line, column): (&str, u32, u32) = start_of(span)?;
                (
                    Some(SourcePosition {
                        file: file.to_owned(),
                        line,
                        column,
                    }),
                    path,
                )
            }
            None => (None, path),
        };
        let name = |name: &str| -> String { name.trim_start_matches("r#").to_owned() };
        let text: Text = Text {
            lines: format!("{parameters}\n"),
            ..Text::default()
        };
        Some(Self {
            body: Body {
                unit: 0,
                is_constant: false,
                in_impl,
                is_in_method,
                names: path.split("::").map(name).collect(),
                text,
                code: OnceCell::new(),
            },
            last_line: None,
            awaits_callee: false,
            is_assembly_open: false,
        })
    }

    /// The template of an `asm!` keeps its line ends, and is left out. The options follow it.
    fn add_assembly(&mut self, line: &str) -> Result<()> {
        let end: Option<(&str, &str)> = line.rsplit_once(", options(");
        self.is_assembly_open = end.is_none();
        end.map_or(Ok(()), |(_, rest)| self.add(&format!("asm!({rest}")))
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let (text, line): (&mut Text, &str) = (&mut self.body.text, line.trim_ascii_start());
        if let Some(comment) = line.strip_prefix("//") {
            if let Some(span) = comment.strip_prefix(" + span: ")
                && std::mem::take(&mut self.awaits_callee)
            {
                text.positions.pop();
                text.add_position(span);
            }
        } else if let Some(start) = self.last_line.filter(|_| line == "}") {
            let terminator: &str = text.lines[start..].trim_ascii_end();
            ensure!(
                code::is_terminator(terminator),
                "a block ends in `{terminator}`"
            );
            self.last_line = None;
        } else if self.last_line.is_some() {
            if !line.is_empty() && !MARKS.iter().any(|mark| line.starts_with(mark)) {
                // Without `-Zmir-include-spans`, the semicolon ends the line.
                let (code, comment): (&str, &str) = (line.rsplit_once("// scope "))
                    .filter(|_| !line.ends_with(';'))
                    .unwrap_or((line, ""));
                self.last_line = Some(text.lines.len());
                self.awaits_callee = code::names_callee(code);
                text.add_line(code);
                text.add_position(comment.split_once(" at ").unwrap_or_default().1);
            }
        } else if line.starts_with("bb") {
            text.add_line("bb");
            self.last_line = Some(text.lines.len());
        } else if line.starts_with("let ") || line.starts_with("debug ") {
            text.add_line(line.split_once(" // ").map_or(line, |(code, _)| code));
        }
        Ok(())
    }
}

impl Text {
    fn add_line(&mut self, code: &str) {
        self.lines
            .push_str(code.trim_ascii_end().trim_end_matches(';'));
        self.lines.push('\n');
    }

    fn add_position(&mut self, span: &str) {
        let Some((file, line, column)) = start_of(span) else {
            return self.positions.push((0, 0, 0));
        };
        let index: usize = (self.files.iter().position(|it| it == file)).unwrap_or_else(|| {
            self.files.push(file.to_owned());
            self.files.len() - 1
        });
        self.positions.push((index as u32 + 1, line, column));
    }
}

/// The file, line and column that `src/lib.rs:3:10: 3:15` starts at.
fn start_of(span: &str) -> Option<(&str, u32, u32)> {
    let (start, column): (&str, &str) = span.rsplit_once(": ")?.0.rsplit_once(':')?;
    let (file, line): (&str, &str) = start.rsplit_once(':')?;
    Some((file, line.parse().ok()?, column.parse().ok()?))
}
