//! The strings and characters that a body has as constants.

use syn::Lit;

use crate::model::mir::Body;

impl Body {
    /// Byte strings and characters too. It needs no parsing of the body.
    pub fn strings(&self) -> Vec<Vec<u8>> {
        [within(&self.text.lines), self.text.strings.clone()].concat()
    }
}

pub(super) fn within(lines: &str) -> Vec<Vec<u8>> {
    let constant = |(start, keyword): (usize, &str)| -> Option<Vec<u8>> {
        let rest: &str = &lines[start + keyword.len()..];
        let inside: &str = rest.strip_prefix('b').unwrap_or(rest);
        let quote: char = inside
            .chars()
            .next()
            .filter(|it| matches!(it, '"' | '\''))?;
        let mut is_escaped: bool = false;
        let end: usize = inside[1..].find(|it: char| {
            let is_end: bool = it == quote && !is_escaped;
            is_escaped = it == '\\' && !is_escaped;
            is_end
        })?;
        match syn::parse_str(&rest[..rest.len() - inside.len() + end + 2]).ok()? {
            Lit::Str(text) => Some(text.value().into()),
            Lit::ByteStr(bytes) => Some(bytes.value()),
            Lit::Char(character) => Some(character.value().to_string().into()),
            _ => None,
        }
    };
    lines.match_indices("const ").filter_map(constant).collect()
}

#[test]
fn escapes_are_read() {
    let lines = r#"_1 = f(const "a\"b", const 3_u8, const '\'', const b"\x81\\")"#;
    assert_eq!(within(lines), [&b"a\"b"[..], b"'", b"\x81\\"]);
}
