//! Counts, lists and sizes, as people read and type them.

use anyhow::{Context, Result, ensure};

/// `1 edit`, `2 edits`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural: &str = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(count as u64))
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(names: Vec<String>) -> String {
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// In the largest unit that keeps it exact.
pub fn size(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        30.. => format!("{} GiB", bytes >> 30),
        20.. => format!("{} MiB", bytes >> 20),
        10.. => format!("{} KiB", bytes >> 10),
        _ => format!("{} bytes", grouped(bytes)),
    }
}

/// Reads `4096`, `64KiB` or `8 MB`. All units are powers of two.
pub fn parse_size(text: &str) -> Result<u64> {
    let unit_start: usize = text
        .find(|each: char| !each.is_ascii_digit())
        .unwrap_or(text.len());
    let (number, unit): (&str, &str) = text.split_at(unit_start);
    let shift: Option<u32> = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    let bytes: u64 = (number.parse::<u64>().ok().zip(shift))
        .and_then(|(number, shift)| number.checked_mul(1 << shift))
        .context("expected a whole number of bytes, KiB, MiB or GiB, such as `8MiB`")?;
    ensure!(bytes > 0, "the size cannot be zero");
    Ok(bytes)
}
