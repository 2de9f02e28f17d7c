//! A model of `core::fmt`, which is precompiled: where its calls lead, and what its frames take.
//!
//! The sizes are measured on x86-64, and the `depths` fixture keeps them true.

use tailwise_program::model::ir::{Function, Global, Origin, Target};
use tailwise_program::model::types::Type;

/// From `write!` to an argument's `fmt`.
pub(super) const WRITE_FRAMES: u32 = 192;

/// From a builder such as `debug_struct` to a field's `fmt`, by a part of the builder's symbol.
const BUILDER_FRAMES: [(&str, u32); 5] = [
    ("debug_struct", 208),
    ("11DebugStruct", 208),
    ("debug_tuple", 128),
    ("10DebugTuple", 128),
    ("8builders", 112),
];

/// Whether this is `Argument::new_display` or a sibling, which `format_args!` calls.
pub(super) fn makes_argument(origin: &Origin) -> bool {
    origin.name.starts_with("new") && origin.file.ends_with("core/src/fmt/rt.rs")
}

/// Whether the symbol is the method of `Display`, `Debug` or a sibling.
pub(super) fn is_method(symbol: &str) -> bool {
    is_in_fmt(symbol, "fmt")
}

/// Whether it is the one method of `fmt::Write` that a `Formatter` never calls.
pub(super) fn is_never_called(symbol: &str) -> bool {
    is_in_fmt(symbol, "write_fmt")
}

fn is_in_fmt(symbol: &str, method: &str) -> bool {
    let symbol: Type = if symbol.contains("3fmt") {
        Type::of_symbol(symbol)
    } else {
        Type::Unknown
    };
    symbol.name() == method
        && symbol.as_trait_item().is_some_and(|(_, of_trait)| {
            matches!(of_trait.segments(), [root, module, _] if root.name == "core" && module.name == "fmt")
        })
}

/// The method in a vtable of `Debug` and the frames before it, if `function` calls a builder.
pub(super) fn debug_call<'a>(vtable: &'a Global, function: &Function) -> Option<(&'a str, u32)> {
    let mut methods = vtable.entries.iter().filter(|(offset, _)| *offset > 0);
    let method: &str = &methods.next().filter(|_| methods.next().is_none())?.1;
    let calls = |part: &str| -> bool {
        (function.uses.iter())
            .any(|each| matches!(&each.target, Target::Call(callee) if callee.contains(part)))
    };
    if !vtable.may_be_vtable || !method.contains("3fmt") {
        return None;
    }
    BUILDER_FRAMES
        .into_iter()
        .find_map(|(part, bytes)| calls(part).then_some((method, bytes)))
}
