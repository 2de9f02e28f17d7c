//! Where the calls of `core::fmt` lead, which is precompiled.

use tailwise_program::model::ir::{Global, Origin};
use tailwise_program::model::types::Type;

/// The machine signature of `Debug::fmt` and its siblings.
pub(super) const SIGNATURE: &str = "i1,ptr,ptr";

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

/// The method in a vtable of `Debug`.
pub(super) fn method_in(vtable: &Global) -> Option<&str> {
    let mut methods = vtable.entries.iter().filter(|(offset, _)| *offset > 0);
    let method: &str = &methods.next().filter(|_| methods.next().is_none())?.1;
    (vtable.may_be_vtable && is_method(method)).then_some(method)
}
