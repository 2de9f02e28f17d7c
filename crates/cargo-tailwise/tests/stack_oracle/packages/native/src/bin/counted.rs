//! Takes its worst path: a parser with a limit.
use std::hint::black_box;

use painted::measure;

fn list(text: &[u8], depth: u32) -> Option<usize> {
    if depth > 100 {
        return None;
    }
    let scratch = black_box([0u8; 3_000]);
    Some(item(text.strip_prefix(b"[")?, depth)? + usize::from(black_box(&scratch)[0]))
}

#[inline(never)]
fn item(text: &[u8], depth: u32) -> Option<usize> {
    if text.is_empty() { Some(0) } else { Some(black_box(list(text, depth + 1))? + 1) }
}

fn main() {
    measure(|| _ = list(black_box(&[b'['; 500]), 0));
}
