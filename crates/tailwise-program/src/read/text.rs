//! Small pieces of the text that rustc and LLVM print.

/// A symbol as a Rust path, or as it is if it is not mangled.
pub fn demangled(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// The parts of `text` between the commas that stand outside all brackets and strings.
pub(super) fn split_list(text: &str) -> Vec<&str> {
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
pub(super) fn find_outside(text: &str, wanted: &[u8]) -> Option<usize> {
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
pub(super) fn character_length(text: &str) -> Option<usize> {
    let inside: &str = text.strip_prefix('\'')?;
    let mut rest: std::str::Chars<'_> = inside.strip_prefix('\\').unwrap_or(inside).chars();
    rest.next()?;
    (rest.next()? == '\'').then(|| text.len() - rest.as_str().len())
}

/// The number that `text` starts with.
pub(super) fn leading_number(text: &str) -> Option<u32> {
    let digits: usize = text.bytes().take_while(u8::is_ascii_digit).count();
    text[..digits].parse().ok()
}

/// The `@name` or `%name` that `text` starts with, sigil and quotes included.
pub(super) fn name_at(text: &str) -> &str {
    let length: usize = match text[1..].strip_prefix('"') {
        Some(quoted) => quoted.find('"').map_or(text.len() - 1, |end| end + 2),
        None => (text.bytes().skip(1))
            .take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'$' | b'-'))
            .count(),
    };
    &text[..length + 1]
}

pub(super) fn unquoted(name: &str) -> String {
    name.trim_matches('"').to_owned()
}

pub(super) fn debug_id(line: &str) -> Option<u32> {
    number_after(line, "!dbg !")
}

pub(super) fn number_after(text: &str, key: &str) -> Option<u32> {
    leading_number(text.rsplit_once(key)?.1)
}
