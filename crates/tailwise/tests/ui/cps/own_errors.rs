//! rustc's own errors point at the user's line, once.

#[tailwise::cps]
fn mistyped(n: u32) -> u32 {
    if n == 0 { "zero" } else { mistyped(n > 1) + 1 }
}

#[tailwise::cps]
fn moved(text: String) -> usize {
    if text.is_empty() { 0 } else { moved(text) + text.len() }
}

#[tailwise::cps]
fn still_unsafe(pointer: *const u8, n: u32) -> u8 {
    if n == 0 { 0 } else { still_unsafe(pointer, n - u32::from(*pointer)) + 1 }
}

fn main() {}
