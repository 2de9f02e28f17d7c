//! libFuzzer's next input: by its own mutations, or with one of the code's words put in.

use std::ops::Range;

use crate::Settings;

/// Changes the first `size` bytes of `buffer`, and returns the new size, which is at most `most`.
pub fn mutate(buffer: &mut [u8], size: usize, most: usize, settings: &Settings) -> usize {
    let size: usize = match word(settings).filter(|_| fastrand::bool()) {
        Some(word) => {
            let mut input: Vec<u8> = buffer[..size].to_vec();
            input.splice(place(&input), word);
            input.truncate(most);
            buffer[..input.len()].copy_from_slice(&input);
            input.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, most),
    };
    while settings.is_text
        && let Err(error) = str::from_utf8(&buffer[..size])
    {
        buffer[error.valid_up_to()] &= 0x7f;
    }
    size
}

/// One of the code's words. In text, a keyword mostly gets the spaces that keep it from its neighbours.
pub fn word(settings: &Settings) -> Option<Vec<u8>> {
    let word: &[u8] = fastrand::choice(&settings.words)?;
    let space = |end: Option<&u8>| -> &[u8] {
        let is_spaced: bool =
            settings.is_text && end.is_some_and(u8::is_ascii_alphabetic) && fastrand::u8(..4) > 0;
        if is_spaced { b" " } else { b"" }
    };
    Some(
        [
            if fastrand::bool() {
                space(word.first())
            } else {
                b""
            },
            word,
            space(word.last()),
        ]
        .concat(),
    )
}

/// What a word replaces. A parser stops at its first error, so the end is the likeliest place to get further.
fn place(input: &[u8]) -> Range<usize> {
    let start: usize = fastrand::usize(..=input.len());
    match fastrand::u8(..6) {
        0 | 1 => input.len()..input.len(),
        2 => start..input.len(),
        3 => {
            start
                ..start
                    + input[start..]
                        .iter()
                        .take_while(|it| it.is_ascii_alphanumeric())
                        .count()
        }
        _ => start..start,
    }
}
