//! A pattern as people read it, and as a test that builds its input.

use std::path::Path;

use tailwise_program::units::grouped;
use tailwise_search::{Part, Pattern};

use super::expression::Expression;

/// The stack of a test's thread.
pub const TEST_STACK: u64 = 2 << 20;
/// A longer part is cut short, and a test then reads the file.
const LONGEST_PART: usize = 200;

/// Such as `"a=" + "[" × 6,400`.
pub fn pattern(pattern: &Pattern, count: usize, is_text: bool) -> String {
    let part = |Part { bytes, repeats }: Part<'_>| -> String {
        let text: String = match bytes.len() {
            ..=LONGEST_PART => literal(bytes, is_text),
            length => format!(
                "{}… ({} bytes)",
                literal(&bytes[..LONGEST_PART / 4], is_text),
                grouped(length as u64)
            ),
        };
        if repeats && count > 1 {
            format!("{text} × {}", grouped(count as u64))
        } else {
            text
        }
    };
    let parts: Vec<String> = pattern.parts().map(part).collect();
    if parts.is_empty() {
        literal(b"", is_text)
    } else {
        parts.join(" + ")
    }
}

/// It stands in the crate's root. `file` has the input too.
pub fn test(
    name: &str,
    pattern: &Pattern,
    count: usize,
    file: &Path,
    expression: &Expression,
    stack_size: u64,
) -> String {
    let is_text: bool = expression.is_text;
    let part = |Part { bytes, repeats }: Part<'_>| match (literal(bytes, is_text), repeats) {
        (text, true) => format!("&*{text}.repeat({count})"),
        (text, false) if is_text => text,
        (text, false) => format!("&{text}[..]"),
    };
    let parts: Vec<String> = pattern.parts().map(part).collect();
    let value: String = match &parts[..] {
        _ if pattern.parts().any(|it| it.bytes.len() > LONGEST_PART) => {
            format!(
                "include_{}!({file:?})",
                if is_text { "str" } else { "bytes" }
            )
        }
        [] => literal(b"", is_text),
        [only] => only.replacen("&*", "&", usize::from(only.starts_with("&*"))),
        _ => format!("&[{}].concat()", parts.join(", ")),
    };
    let mut lines: Vec<String> = vec![format!(
        "let {} = {value};",
        if is_text {
            "text: &str"
        } else {
            "bytes: &[u8]"
        }
    )];
    lines.extend(
        (is_text && expression.uses_bytes)
            .then(|| "let bytes: &[u8] = text.as_bytes();".to_owned()),
    );
    lines.push(format!("let _result = {};", expression.written));
    if stack_size != TEST_STACK {
        lines.iter_mut().for_each(|it| it.insert_str(0, "    "));
        lines.insert(
            0,
            format!(
                "let thread = std::thread::Builder::new().stack_size({stack_size}).spawn(|| {{"
            ),
        );
        lines.extend(["});", "thread.unwrap().join().unwrap();"].map(String::from));
    }
    format!(
        "#[test]\nfn {name}() {{\n    {}\n}}\n",
        lines.join("\n    ")
    )
}

fn literal(bytes: &[u8], is_text: bool) -> String {
    match is_text {
        true => format!("{:?}", String::from_utf8_lossy(bytes)),
        false => format!("b\"{}\"", bytes.escape_ascii()),
    }
}

#[test]
fn only_what_repeats_has_a_count() {
    let nested = Pattern::cut(b"a=[\"\n]", [2, 3, 5, 6]);
    assert_eq!(
        pattern(&nested, 6_400, true),
        r#""a=" + "[" × 6,400 + "\"\n" + "]" × 6,400"#
    );
    assert_eq!(
        pattern(&Pattern::literal(&[0x81, b'a']), 1, false),
        r#"b"\x81a""#
    );
}
