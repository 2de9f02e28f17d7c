//! Recurrences at constant offsets, as `tabulate` takes them, and near misses.

use fastrand::Rng;

use super::{Case, Draw, Traits};
use crate::template::{CPS_END, CPS_SITE, DEEP_SITE, LOOP_END, LOOP_SITE, SLOT, Template};
use crate::variant::Variant;

pub(super) fn case(seed: u64, rng: &mut Rng) -> Case {
    let is_strict: bool = rng.percent(55);
    let index: &str = rng.one_of(&["u8", "u32", "usize", "i8", "i32", "i64"]);
    let is_signed: bool = index.starts_with('i');
    let result: &str = rng.one_of(&["u64", "u64", "u8", "i32", "String"]);
    let mut offsets: Vec<u32> = (0..rng.usize(1..=3)).map(|_| rng.u32(1..=4)).collect();
    if is_strict {
        offsets[0] = 1;
    }
    rng.shuffle(&mut offsets);
    let largest: u32 = offsets.iter().copied().max().unwrap_or(1);
    let may_go_below: bool = is_signed || !is_strict && rng.percent(20);
    let bound: u32 = if may_go_below {
        rng.u32(1..=4)
    } else {
        largest + rng.u32(..2)
    };

    let (parameter, passed, first): (&str, &str, &str) = match rng.u32(..6) {
        0 => (", k: u8", ", k", ", 2"),
        1 => (", k: &u8", ", k", ", &2"),
        2 if !is_strict => (", k: u8", ", k ^ 1", ", 2"),
        _ => ("", "", ""),
    };
    let is_method: bool = rng.percent(20);
    let callee: String = format!("{}f{SLOT}", if is_method { "self." } else { "" });
    let visit: &str = if parameter.is_empty() {
        "visit(n as i64)"
    } else {
        "(visit(n as i64) ^ k)"
    };
    let own: String = if result == "String" {
        format!("{visit}.to_string()")
    } else {
        format!("{visit} as {result}")
    };
    let calls: Vec<String> = offsets
        .iter()
        .map(|offset| format!("{callee}(n - {offset}{passed})"))
        .collect();
    let step: String = step(rng, calls, &own, result == "String", is_strict);
    let body: String = with_base(rng, bound, &own, &step, is_signed && is_strict, is_signed);

    let receiver: &str = if is_method { "&self, " } else { "" };
    let function: String = format!(
        "{LOOP_SITE}{DEEP_SITE}{CPS_SITE}\nfn f{SLOT}({receiver}n: {index}{parameter}) -> {result} {{\n{body}\n}}{LOOP_END}{CPS_END}\n"
    );
    let (items, path): (String, &str) = if is_method {
        (format!("impl Other {{\n{function}}}\n"), "Other.")
    } else {
        (function, "")
    };
    let start: &str = if is_signed { " % 14 - 2" } else { " % 12" };
    let text: String = format!(
        "{items}pub fn run(_: u32) {{\nreport(&{path}f{SLOT}(input() as {index}{start}{first}));\n}}\n"
    );
    let mut fits: Vec<Variant> = vec![Variant::Deep, Variant::Cps];
    fits.extend(is_strict.then_some(Variant::Tabulate));
    Case {
        seed,
        template: Template(text),
        functions: 1,
        fits,
        skips: vec![Variant::DropEarly, Variant::Grow],
        traits: Traits::default(),
    }
}

/// Statements that combine the calls, in an order that shows in the result.
fn step(
    rng: &mut Rng,
    mut calls: Vec<String>,
    own: &str,
    is_text: bool,
    is_strict: bool,
) -> String {
    let mut text: String = format!("let own = {own};\n");
    if !is_strict {
        match rng.u32(..6) {
            0 => text += "if n > 8 {\nreturn own;\n}\n",
            1 => calls[0] = format!("(if n % 2 == 0 {{ {} }} else {{ {own} }})", calls[0]),
            2 => text += "let n = n - 1;\n",
            3 => text += "let n = n / 2 + 1;\n",
            _ => {}
        }
    }
    for (call, name) in calls.iter_mut().zip(["a", "b", "c"]) {
        if rng.percent(30) {
            text += &format!("let {name} = {call};\n");
            *call = name.to_owned();
        }
    }
    let combine = |left: String, right: &String| match rng.u32(..4) {
        _ if is_text => format!("weigh(&({left} + &{right})).to_string()"),
        0 => format!("{left} + 2 * {right}"),
        1 => format!("({left}).wrapping_mul(3).wrapping_add({right})"),
        _ => format!("{left} + {right}"),
    };
    text + &calls.iter().fold("own".to_owned(), combine)
}

/// `step` behind a base case for `n < bound`. If `must_bound`, that takes negative numbers too.
fn with_base(
    rng: &mut Rng,
    bound: u32,
    base: &str,
    step: &str,
    must_bound: bool,
    is_signed: bool,
) -> String {
    let last: u32 = bound - 1;
    let literals: Vec<String> = (0..bound).map(|value| value.to_string()).collect();
    let form: u32 = rng.u32(..if must_bound { 6 } else { 9 });
    let condition: String = match form {
        0 | 1 => format!("n < {bound}"),
        2 => format!("n <= {last}"),
        3 => format!("{bound} > n"),
        4 => return format!("if n >= {bound} {{\n{step}\n}} else {{\n{base}\n}}"),
        5 if is_signed => {
            return format!("match n {{\n..={last} => {base},\n_ => {{\n{step}\n}}\n}}");
        }
        5 | 6 => return format!("match n {{\n0..={last} => {base},\n_ => {{\n{step}\n}}\n}}"),
        7 => {
            let arms: String = literals
                .iter()
                .map(|value| format!("{value} => {base},\n"))
                .collect();
            return format!("match n {{\n{arms}_ => {{\n{step}\n}}\n}}");
        }
        _ => format!("n == {}", literals.join(" || n == ")),
    };
    if rng.bool() {
        format!("if {condition} {{\nreturn {base};\n}}\n{step}")
    } else {
        format!("if {condition} {{\n{base}\n}} else {{\n{step}\n}}")
    }
}
