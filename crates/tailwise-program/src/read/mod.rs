//! Readers of what rustc prints. None of it is a stable format, so each reader takes only what it
//! needs, and refuses what it does not understand.

pub mod assembly;
mod debug_info;
mod flow;
mod ir_body;
mod ir_reader;
pub mod mir;
pub(crate) mod type_parser;

pub use ir_reader::read as ir;

/// A symbol as a Rust path, or as it is if it is not mangled.
pub fn demangled(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// The parts of `text` between the commas that stand outside all brackets and strings.
fn split_list(text: &str) -> Vec<&str> {
    let mut parts: Vec<&str> = Vec::new();
    let mut rest: &str = text;
    while let Some(comma) = find_outside(rest, b",") {
        parts.push(rest[..comma].trim());
        rest = &rest[comma + 1..];
    }
    parts.extend(Some(rest.trim()).filter(|last| !last.is_empty()));
    parts
}

/// The index of the first of the ASCII characters `wanted` outside all brackets and strings.
fn find_outside(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut depth: usize = 0;
    let mut in_string: bool = false;
    let mut previous: u8 = b' ';
    let mut index: usize = 0;
    while let Some(&byte) = text.as_bytes().get(index) {
        match byte {
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'\'' => index += character_length(&text[index..]).map_or(0, |length| length - 1),
            b'>' if previous == b'-' => {}
            _ if depth == 0 && wanted.contains(&byte) => return Some(index),
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        previous = byte;
        index += 1;
    }
    None
}

/// The length of the literal that `text` starts with, as in `Token<'('>`. A lifetime is none.
fn character_length(text: &str) -> Option<usize> {
    let inside: &str = text.strip_prefix('\'')?;
    let mut rest: std::str::Chars<'_> = inside.strip_prefix('\\').unwrap_or(inside).chars();
    rest.next()?;
    (rest.next()? == '\'').then(|| text.len() - rest.as_str().len())
}

/// The number that `text` starts with.
fn leading_number(text: &str) -> Option<u32> {
    let digits: usize = text.bytes().take_while(u8::is_ascii_digit).count();
    text[..digits].parse().ok()
}
