//! From the text of one function in LLVM IR to a [`Function`].

use anyhow::{Context, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Value, ValueId};
use super::text::{debug_id, find_outside, name_at, number_after, split_list, unquoted};
use crate::model::ir::{Function, Helpers, Source, Target, Use};

/// Where debug info keeps that parameter of `stacker::maybe_grow`, which is always inlined.
const RED_ZONE: &str = "%red_zone.dbg.spill";

/// The words without which assembly cannot use the stack.
const STACK_WORDS: &str =
    "sp rsp esp msp psp push pushq pushl pushf pushfq vpush call callq calll bl blx blr jal jalr";

/// Reads the `define` line and the instructions after it. `data` names globals that lead to no code.
pub(super) fn read(text: &str, data: &FxHashSet<String>) -> Result<Function> {
    let mut lines: std::str::Lines<'_> = text.lines();
    let header: &str = lines.next().unwrap_or_default();
    let start: usize = callee_start(header).context("a definition has no name")?;
    let parameters: Vec<&str> = arguments(header, start)?;
    let mut body: Body<'_> = Body {
        function: Function {
            symbol: unquoted(&name_at(&header[start..])[1..]),
            signature: signature(&header[..start], &parameters),
            debug_id: debug_id(header),
            ..Function::default()
        },
        data,
        flow: Flow::default(),
        numbers: FxHashMap::default(),
        calls: Vec::new(),
        returned: Vec::new(),
        placed: 0,
    };
    for (index, parameter) in parameters.into_iter().enumerate() {
        if parameter.starts_with("ptr ") {
            (body.flow).define(last_word(parameter), Value::Known(Source::Parameter(index)));
        }
    }
    for line in lines {
        body.instruction(line)?;
    }
    Ok(body.finish())
}

struct Body<'a> {
    function: Function,
    data: &'a FxHashSet<String>,
    flow: Flow<'a>,
    /// The registers that hold a sum or a product of constants. Overflow checks keep those apart.
    numbers: FxHashMap<&'a str, u64>,
    calls: Vec<Call>,
    returned: Vec<ValueId>,
    /// How many uses have their location. That of an `invoke` stands on its second line.
    placed: usize,
}

/// The values of a call, whose sources are known only at the end of the function.
struct Call {
    index: usize,
    pointer: Option<ValueId>,
    arguments: Vec<ValueId>,
}

impl<'a> Body<'a> {
    fn instruction(&mut self, line: &'a str) -> Result<()> {
        let register: &str = if line.starts_with('%') {
            name_at(line)
        } else {
            ""
        };
        let operation: &str = line[register.len()..].trim_start_matches([' ', '=']);
        let (verb, rest): (&str, &str) = operation.split_once(' ').unwrap_or((operation, ""));
        self.function.returns |= verb == "ret";
        self.function.helpers = self.function.helpers.max(helpers(verb, rest));
        if let Some(number) = self.fold(verb, rest) {
            self.numbers.insert(register, number);
        }
        let value: Option<Value> = match verb {
            "call" | "invoke" | "tail" | "musttail" | "notail" => self.call(operation)?,
            "alloca" => {
                let alignment: u32 = number_after(rest, ", align ").unwrap_or(0);
                self.function.alignment = self.function.alignment.max(alignment);
                Some(Value::Local)
            }
            "br" | "switch" | "icmp" | "to" | "unreachable" | "landingpad" => None,
            _ => self.data_flow(verb, rest),
        };
        if let Some(value) = value.filter(|_| !register.is_empty()) {
            self.flow.define(register, value);
        }
        if self.placed < self.function.uses.len() && verb != "invoke" {
            let id: Option<u32> = debug_id(line);
            for each in &mut self.function.uses[self.placed..] {
                each.debug_id = id;
            }
            self.placed = self.function.uses.len();
        }
        Ok(())
    }

    fn fold(&self, verb: &str, rest: &str) -> Option<u64> {
        if verb == "extractvalue" && !self.numbers.is_empty() {
            return self.number(split_list(rest).first()?);
        }
        let (_, intrinsic): (&str, &str) = rest
            .strip_prefix("{ i")
            .filter(|_| verb == "call")?
            .split_once(", i1 } @llvm.")?;
        let (left, right): (&str, &str) = intrinsic.split_once(')')?.0.split_once(',')?;
        let (left, right): (u64, u64) = (self.number(left)?, self.number(right)?);
        match intrinsic.get(1..5)? {
            "add." => left.checked_add(right),
            "mul." => left.checked_mul(right),
            _ => None,
        }
    }

    fn number(&self, operand: &str) -> Option<u64> {
        let word: &str = last_word(operand);
        word.parse()
            .ok()
            .or_else(|| self.numbers.get(word).copied())
    }

    fn data_flow(&mut self, verb: &str, rest: &'a str) -> Option<Value> {
        let is_scalar: bool = !rest.starts_with(['{', '[', '<', '%']);
        match (verb, &split_list(rest)[..]) {
            ("load", [_, address, ..]) if is_scalar => {
                let address: ValueId = self.operand(address);
                let is_from_vtable: bool = rest.contains("!invariant.load");
                return Some(Value::Load {
                    address,
                    is_from_vtable,
                });
            }
            ("store", [value, address, ..]) if is_scalar => {
                if last_word(address).starts_with(RED_ZONE) {
                    self.function.red_zones.extend(self.number(value));
                }
                let (value, address): (ValueId, ValueId) =
                    (self.operand(value), self.operand(address));
                self.flow.store(value, address);
            }
            ("getelementptr", [unit, base, bytes, more @ ..])
                if last_word(unit) == "i8" && more.iter().all(|each| each.starts_with('!')) =>
            {
                let base: ValueId = self.operand(base);
                match last_word(bytes).parse() {
                    Ok(bytes) => return Some(Value::Offset(base, bytes)),
                    Err(_) => self.flow.escape(base),
                }
            }
            ("extractvalue", [pair, "1", ..]) => {
                return Some(Value::AnyOf(vec![self.operand(pair)]));
            }
            ("extractvalue", _) => {}
            ("insertvalue", [pair, half, index, ..]) => {
                let (pair, half): (ValueId, ValueId) = (self.operand(pair), self.operand(half));
                if *index == "1" {
                    return Some(Value::AnyOf(vec![half]));
                }
                self.flow.escape(half);
                return Some(Value::AnyOf(vec![pair]));
            }
            ("select", [_, left, right, ..]) => {
                return Some(Value::AnyOf(vec![self.operand(left), self.operand(right)]));
            }
            ("phi", ways) => {
                let values = ways
                    .iter()
                    .filter_map(|way| split_list(way.rsplit_once("[ ")?.1).first().copied());
                return Some(Value::AnyOf(
                    values.map(|value| self.operand(value)).collect(),
                ));
            }
            ("ret", [value, ..]) => {
                let value: ValueId = self.operand(value);
                self.flow.escape(value);
                self.returned.push(value);
            }
            (_, operands) => {
                for operand in operands.iter().filter(|each| each.contains("ptr ")) {
                    let cast: &str = operand
                        .rsplit_once(" to ")
                        .map_or(operand, |(from, _)| from);
                    let value: ValueId = self.operand(cast);
                    self.flow.escape(value);
                }
            }
        }
        None
    }

    fn call(&mut self, operation: &'a str) -> Result<Option<Value>> {
        if (operation.split('"').next()).is_some_and(|start| start.contains(" asm ")) {
            self.function.extras.has_assembly |= uses_stack(operation);
            let operands: &str = operation.rsplit_once("\"(").unwrap_or_default().1;
            return Ok(self.data_flow(
                "asm",
                &operands[..find_outside(operands, b")").unwrap_or(0)],
            ));
        }
        let Some(start) = callee_start(operation) else {
            // A call to a fixed address leads to nothing that can be named.
            let forms: [&str; 4] = [" inttoptr ", " null(", " undef(", " poison("];
            ensure!(
                forms.iter().any(|form| operation.contains(form)),
                "a call has no callee"
            );
            return Ok(None);
        };
        let name: &str = name_at(&operation[start..]);
        let written: Vec<&str> = arguments(operation, start)?;
        let arguments: Vec<ValueId> = written.iter().map(|each| self.operand(each)).collect();
        let is_followed: bool = name.starts_with('@') && !name.starts_with("@llvm.");
        for &argument in &arguments {
            match is_followed {
                true => self.flow.expose(argument),
                false => self.flow.escape(argument),
            }
        }
        let (target, pointer): (Target, Option<ValueId>) = match name.strip_prefix('@') {
            Some(symbol) if is_followed => (Target::Call(unquoted(symbol)), None),
            Some(_) => return Ok(None),
            None => {
                let signature: String = signature(&operation[..start], &written);
                let target: Target = Target::Indirect {
                    slot: None,
                    field: None,
                    signature,
                    sources: Vec::new(),
                };
                (target, Some(self.flow.register(name)))
            }
        };
        let index: usize = self.add(target);
        self.function.uses[index].is_jump = operation.starts_with("musttail");
        self.calls.push(Call {
            index,
            pointer,
            arguments,
        });
        Ok(Some(Value::Known(Source::Result(index))))
    }

    /// The value of `type attributes value`.
    fn operand(&mut self, text: &'a str) -> ValueId {
        let word: &str = last_word(text);
        let value: Value = if text.ends_with([')', '}', ']', '>']) {
            return self.constant(text);
        } else if let Some(number) = self.number(word) {
            Value::Known(Source::Number(number))
        } else if word.starts_with('%') {
            return self.flow.register(word);
        } else if word.starts_with('@') {
            self.address(word)
        } else if matches!(word, "null" | "poison" | "undef") {
            Value::AnyOf(Vec::new())
        } else {
            Value::Unknown
        };
        self.flow.add(value)
    }

    /// An aggregate, or an expression such as `getelementptr (i8, ptr @vtable.0, i64 24)`.
    fn constant(&mut self, text: &'a str) -> ValueId {
        let mut last: ValueId = self.flow.add(Value::Unknown);
        for (at, _) in text.match_indices("ptr @") {
            let address: Value = self.address(name_at(&text[at + "ptr ".len()..]));
            last = self.flow.add(address);
            self.flow.escape(last);
        }
        let offset: Option<u32> =
            number_after(text, " ").filter(|_| text.contains("getelementptr"));
        self.flow
            .add(offset.map_or(Value::Unknown, |bytes| Value::Offset(last, bytes)))
    }

    fn address(&mut self, name: &str) -> Value {
        let symbol: &str = name[1..].trim_matches('"');
        if self.data.contains(symbol) {
            return Value::Unknown;
        }
        Value::Known(Source::Address(
            self.add(Target::Address(symbol.to_owned())),
        ))
    }

    fn add(&mut self, target: Target) -> usize {
        self.function.uses.push(Use {
            target,
            is_jump: false,
            arguments: Vec::new(),
            positions: Vec::new(),
            debug_id: None,
        });
        self.function.uses.len() - 1
    }

    fn finish(mut self) -> Function {
        self.function.escaped = self.flow.settle();
        self.function.returned = self.flow.sources(&self.returned);
        for call in self.calls {
            let instruction: &mut Use = &mut self.function.uses[call.index];
            for (position, value) in call.arguments.into_iter().enumerate() {
                let sources: Vec<Source> = self.flow.sources(&[value]);
                if sources != [Source::Unknown] {
                    (instruction.arguments)
                        .extend(sources.into_iter().map(|each| (position, each)));
                }
            }
            if let (
                Some(mut pointer),
                Target::Indirect {
                    slot,
                    field,
                    sources,
                    ..
                },
            ) = (call.pointer, &mut instruction.target)
            {
                match self.flow.loaded_from(pointer) {
                    Some((vtable, offset, true)) => (pointer, *slot) = (vtable, Some(offset)),
                    Some((_, offset, false)) => *field = Some(offset),
                    None => {}
                }
                *sources = self.flow.sources(&[pointer]);
            }
        }
        self.function
    }
}

/// The routines that a processor without such an instruction needs for it.
fn helpers(verb: &str, rest: &str) -> Helpers {
    let by_width = || match rest.contains("i128") || rest.contains("fp128") {
        true => Helpers::Large,
        false => Helpers::Small,
    };
    match verb {
        "frem" => Helpers::Large,
        "udiv" | "sdiv" | "urem" | "srem" | "fadd" | "fsub" | "fmul" | "fdiv" | "fcmp"
        | "fptoui" | "fptosi" | "uitofp" | "sitofp" | "fpext" | "fptrunc" => by_width(),
        "mul" | "shl" | "lshr" | "ashr" if rest.contains("i64") || rest.contains("i128") => {
            Helpers::Small
        }
        "call" | "tail" => match rest
            .split_once("@llvm.")
            .and_then(|it| it.1.split(['.', '(']).next())
        {
            Some("memcpy" | "memmove" | "memset") => Helpers::Small,
            Some("umul" | "smul" | "ctlz" | "cttz" | "fptoui" | "fptosi") => by_width(),
            Some(_)
                if ["float", "double", "fp128"]
                    .iter()
                    .any(|it| rest.contains(it)) =>
            {
                Helpers::Large
            }
            _ => Helpers::None,
        },
        _ => Helpers::None,
    }
}

/// `options(nostack)` takes `alignstack` away, but few authors write it. LLVM spells a line's end `\0A`.
fn uses_stack(assembly: &str) -> bool {
    let mut parts = assembly.split('"');
    let may_push: bool = parts.next().is_some_and(|it| it.contains(" alignstack"));
    let template: String = parts
        .next()
        .unwrap_or_default()
        .replace("\\0A", " ")
        .replace("\\09", " ")
        .to_lowercase();
    let mut words = template.split(|it: char| !it.is_alphanumeric());
    may_push && words.any(|word| STACK_WORDS.split(' ').any(|it| it == word))
}

/// The index of the first `@name(` or `%name(`.
fn callee_start(line: &str) -> Option<usize> {
    let mut start: usize = 0;
    loop {
        start += (line.as_bytes()[start..].iter()).position(|b| matches!(b, b'@' | b'%'))?;
        let end: usize = start + name_at(&line[start..]).len();
        if line[end..].starts_with('(') {
            return Some(start);
        }
        start = end;
    }
}

/// What stands in the brackets after the name at `start`.
fn arguments(line: &str, start: usize) -> Result<Vec<&str>> {
    let list: &str = &line[start + name_at(&line[start..]).len() + 1..];
    let end: usize = find_outside(list, b")").context("a list of arguments does not end")?;
    Ok(split_list(&list[..end]))
}

/// The machine types of the result, which ends `before`, and of the arguments.
fn signature(before: &str, arguments: &[&str]) -> String {
    let before: &str = before.trim_end();
    let opening: char = if before.ends_with('}') { '{' } else { ' ' };
    let mut signature: String = before.rsplit(opening).next().unwrap_or_default().to_owned();
    for argument in arguments {
        signature.push(',');
        signature.push_str(&argument[..find_outside(argument, b" ").unwrap_or(argument.len())]);
    }
    signature
}

/// The last word, or the last name if that is in quotes.
fn last_word(text: &str) -> &str {
    let before: &str = match text.strip_suffix('"') {
        Some(open) => open.rsplit_once('"').map_or(text, |(before, _)| before),
        None => text,
    };
    &text[before
        .bytes()
        .rposition(|byte| byte == b' ')
        .map_or(0, |space| space + 1)..]
}
