//! The large values in the frame of one function, from the text of its IR.
//!
//! ```text
//! %_1 = alloca [16004 x i8], align 4                       the size
//! #dbg_declare(ptr %_1, !5823, !DIExpression(), !5833)     a variable that lives there
//! call void @make(ptr sret([16004 x i8]) %_1), !dbg !5835  where a temporary is first used
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::text::{debug_id, leading_number, name_at};
use crate::model::memory::{LARGE, Slot};

/// How many sizes of one frame are kept.
const MAX_SLOTS: usize = 4;

pub(super) const DECLARATION: &str = "#dbg_declare(ptr ";

/// `declarations` has the lines of the body that start with [`DECLARATION`].
pub(super) fn read(body: &str, declarations: &str) -> Vec<Slot> {
    let sizes: FxHashMap<&str, u64> = body.lines().filter_map(large_value).collect();
    if sizes.is_empty() {
        return Vec::new();
    }
    let mut slots: BTreeMap<u64, Slot> = BTreeMap::new();
    for &bytes in sizes.values() {
        let slot: &mut Slot = slots.entry(bytes).or_default();
        (slot.bytes, slot.count) = (bytes, slot.count + 1);
    }
    for (register, variable, location) in declarations.lines().filter_map(declaration) {
        if let Some(slot) = sizes.get(register).and_then(|it| slots.get_mut(it)) {
            slot.declarations.push((variable, location));
        }
    }
    let mut lines = body.lines().peekable();
    while let Some(line) = lines.next() {
        // The location of an `invoke` stands on its second line.
        let second: Option<&str> = lines.next_if(|it| it.starts_with("to label"));
        let Some(location) = debug_id(second.unwrap_or(line)) else {
            continue;
        };
        for (at, _) in line.match_indices(" %") {
            let register: &str = name_at(&line[at + 1..]);
            if let Some(slot) = sizes.get(register).and_then(|it| slots.get_mut(it))
                && slot.first_use.is_none()
                && !line.contains("@llvm.lifetime")
            {
                slot.first_use = Some(location);
                slot.local = register.strip_prefix("%_").and_then(|it| it.parse().ok());
            }
        }
    }
    let mut slots: Vec<Slot> = slots.into_values().collect();
    slots.sort_by_key(|it| Reverse(it.bytes.saturating_mul(it.count)));
    slots.truncate(MAX_SLOTS);
    slots
}

fn large_value(line: &str) -> Option<(&str, u64)> {
    let register: &str = name_at(line.starts_with('%').then_some(line)?);
    let size: &str = line[register.len()..].strip_prefix(" = alloca [")?;
    let bytes: u64 = size.split_once(" x i8]")?.0.parse().ok()?;
    (bytes >= LARGE).then_some((register, bytes))
}

/// The register, the variable and the location, unless it is only a part of a variable or points to one.
fn declaration(line: &str) -> Option<(&str, u32, u32)> {
    let rest: &str = line.strip_prefix(DECLARATION)?;
    let register: &str = name_at(rest);
    let (variable, location): (&str, &str) =
        (rest[register.len()..].strip_prefix(", !")?).split_once(", !DIExpression(), !")?;
    Some((register, variable.parse().ok()?, leading_number(location)?))
}
