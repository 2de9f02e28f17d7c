//! Values as short texts, and texts as JSON.

use std::fmt::{self, Debug, Write};
use std::panic::{self, AssertUnwindSafe};

const MOST_CHARACTERS: usize = 48;

/// A value, unless its type lacks `Debug`.
pub type Shown<'a> = Option<&'a dyn Debug>;

/// `(&Show(&x)).tailwise_shown()` makes a [`Shown`]. Method lookup prefers [`WithDebug`], if it applies.
pub struct Show<'a, T>(pub &'a T);

pub trait WithDebug<'a> {
    fn tailwise_shown(&self) -> Shown<'a>;
}

impl<'a, T: Debug> WithDebug<'a> for Show<'a, T> {
    fn tailwise_shown(&self) -> Shown<'a> {
        Some(self.0)
    }
}

pub trait WithoutDebug {
    fn tailwise_shown(&self) -> Shown<'static> {
        None
    }
}

impl<T> WithoutDebug for &Show<'_, T> {}

/// Refuses what does not fit, which also stops a derived `Debug` from descending any further.
struct Short {
    text: String,
    room: usize,
}

impl Write for Short {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
            match character.is_control() {
                true => self.text.extend(character.escape_debug()),
                false => self.text.push(character),
            }
        }
        Ok(())
    }
}

/// The value on one line, with `…` at the end if it is cut.
pub fn text(value: Shown<'_>) -> String {
    let Some(value) = value else {
        return "_".to_owned();
    };
    let mut short: Short = Short {
        text: String::new(),
        room: MOST_CHARACTERS,
    };
    let written: std::thread::Result<fmt::Result> =
        panic::catch_unwind(AssertUnwindSafe(|| write!(short, "{value:?}")));
    if !matches!(written, Ok(Ok(()))) {
        short.text.push('…');
    }
    short.text
}

pub fn quoted(text: &str) -> String {
    let mut json: String = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | ..' ' => json += &format!("\\u{:04x}", u32::from(character)),
            _ => json.push(character),
        }
    }
    json + "\""
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<String>>().join(","))
}

pub fn texts(texts: &[String]) -> String {
    list(texts.iter().map(|text| quoted(text)))
}
