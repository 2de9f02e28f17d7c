//! What `deep::Debug` calls. std's derive has private shortcuts that the public builders cannot
//! match for speed, so the one-line form is written here directly.

use core::fmt::{Debug, Formatter, Result};

/// Writes `Name(a, b)`, given `Name(` and at least one field.
pub fn debug_tuple(out: &mut Formatter<'_>, opening: &str, fields: &[&dyn Debug]) -> Result {
    if out.alternate() {
        let mut builder = out.debug_tuple(opening.trim_end_matches('('));
        return fields
            .iter()
            .fold(&mut builder, |builder, field| builder.field(field))
            .finish();
    }
    let mut before: &str = opening;
    for field in fields {
        out.write_str(before)?;
        field.fmt(out)?;
        before = ", ";
    }
    out.write_str(")")
}

/// Writes `Name { a: 1, b: 2 }`, given at least one field and the text before each: ` { a: ` and
/// `, b: `.
pub fn debug_struct(
    out: &mut Formatter<'_>,
    name: &str,
    before: &[&str],
    fields: &[&dyn Debug],
) -> Result {
    if out.alternate() {
        let mut builder = out.debug_struct(name);
        for (before, field) in before.iter().zip(fields) {
            builder.field(before.trim_matches([' ', '{', ',', ':']), field);
        }
        return builder.finish();
    }
    out.write_str(name)?;
    for (before, field) in before.iter().zip(fields) {
        out.write_str(before)?;
        field.fmt(out)?;
    }
    out.write_str(" }")
}
