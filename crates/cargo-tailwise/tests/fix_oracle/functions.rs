//! A recursive function, with something that an attribute could change.

use crate::case::Case;

pub fn generate(case: &mut Case) {
    match case.rng.u8(..10) {
        0..3 => with_locals(case),
        3..6 => with_location(case),
        6..8 => with_foreign_code(case),
        _ => with_future(case),
    }
}

/// Calls in tail position or not, beside a value whose drop may be logged.
fn with_locals(case: &mut Case) {
    let local = match case.rng.u8(..5) {
        0 => "",
        1 => "let _held = Noisy::from(n.to_string().as_str());",
        2 => {
            let condition = case.condition();
            case.item(&format!(
                "struct Span§(u64); #[cfg({condition})] impl Drop for Span§ {{ fn drop(&mut self) {{ log(self.0) }} }}"
            ));
            "let _span = Span§(n);"
        }
        3 => {
            let condition = case.condition();
            case.item(&format!(
                "#[cfg({condition})] fn enter§() -> Noisy {{ \"left\".into() }} #[cfg(not({condition}))] fn enter§() {{}}"
            ));
            "let _entered = enter§();"
        }
        _ => "if n == 2 { panic!(\"at {total}\") }",
    };
    let pending = case.pick(&["", "", "1 + "]);
    let callee = case.pick(&["walk§", "back§"]);
    case.item(&format!(
        "mod inner§ {{
            use super::*;
            pub fn walk§(n: u64, total: u64) -> u64 {{ {local} if n == 0 {{ total }} else {{ {pending}{callee}(n - 1, total + n) }} }}
            fn back§(n: u64, total: u64) -> u64 {{ log(n); walk§(n, total) }}
        }}"
    ));
    case.run += "log(inner§::walk§(5, 0));\n";
}

/// A method that has `#[track_caller]` from its trait, and tells who has called it.
fn with_location(case: &mut Case) {
    let (generics, own) = case.pick(&[("", ""), ("<T>", "<T>")]);
    let field = if own.is_empty() { "u8" } else { "T" };
    let place = "&'static Location<'static>";
    let (of_trait, method, output) = match case.rng.u8(..4) {
        0 => (
            "std::ops::Index<u32>",
            "index",
            "type Output = Location<'static>;",
        ),
        1 => ("rules::Rule", "origin", ""),
        form => {
            let attribute = match form {
                2 => "track_caller".to_owned(),
                _ => format!("cfg_attr({}, track_caller)", case.condition()),
            };
            case.item(&format!(
                "pub trait Own§ {{ #[{attribute}] fn place§(&self, n: u32) -> {place}; }}"
            ));
            ("Own§", "place§", "")
        }
    };
    let rest = case
        .pick(&["self.METHOD(n - 1);", "return self.METHOD(n - 1);"])
        .replace("METHOD", method);
    let place = if method == "index" {
        "&Location<'static>"
    } else {
        place
    };
    case.item(&format!(
        "pub struct Nested§{generics}(pub {field});
        impl{generics} {of_trait} for Nested§{own} {{
            {output}
            fn {method}(&self, n: u32) -> {place} {{ if n > 0 {{ {rest} }} Location::caller() }}
        }}"
    ));
    case.perform_outside(&format!(
        "let place = <_ as {of_trait}>::{method}(&Nested§(0), 2); \
         log(place.line() == line!() && place.file() == file!());"
    ));
}

/// C calls Rust, which recurses and calls C again. Both calls into C must be on one stack.
fn with_foreign_code(case: &mut Case) {
    let leaf = "{ log(is_near_mark()); unsafe { abs(-1) } }";
    let (body, helper) = match case.rng.u8(..4) {
        0 => (
            format!("if n == 0 {leaf} else {{ callback§(&(n - 1), unused) + 1 }}"),
            String::new(),
        ),
        1 => (
            format!("if n == 0 {leaf} else {{ through_c(callback§, n - 1); 0 }}"),
            String::new(),
        ),
        2 => (
            "helper§(n)".to_owned(),
            format!(
                "fn helper§(n: u8) -> i32 {{ if n == 0 {leaf} else {{ helper§(n - 1) + 1 }} }}"
            ),
        ),
        _ => (
            format!("let List§(_rest) = List§(Some(Box::new(List§(None)))); {leaf}"),
            "struct List§(Option<Box<List§>>);".to_owned(),
        ),
    };
    case.item(&format!(
        "unsafe extern \"C\" {{ fn abs(n: i32) -> i32; }}
        {helper}
        extern \"C\" fn callback§(n: &u8, unused: &u8) -> i32 {{ let n = *n; {body} }}"
    ));
    case.run += "mark_stack(); through_c(callback§, 3);\n";
}

fn with_future(case: &mut Case) {
    let call = "if n == 0 { 0 } else { 1 + CALL.await }";
    let is_async_fn = case.rng.bool();
    case.item(&match is_async_fn {
        true => format!(
            "async fn nest§(held: Noisy, n: u64) -> u64 {{ log(n); {} }}",
            call.replace("CALL", "Box::pin(nest§(\"inner\".into(), n - 1))")
        ),
        false => format!(
            "fn nest§(held: Noisy, n: u64) -> std::pin::Pin<Box<dyn Future<Output = u64>>> {{
                Box::pin(async move {{ let _own = held; {} }})
            }}",
            call.replace("CALL", "nest§(\"inner\".into(), n - 1)")
        ),
    });
    case.run += "drop(nest§(\"unpolled\".into(), 2)); log(block_on(nest§(\"outer\".into(), 3)));\n";
}
