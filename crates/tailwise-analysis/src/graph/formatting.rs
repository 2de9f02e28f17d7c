//! Where the calls of `core::fmt` lead, which is precompiled.

use rustc_hash::FxHashMap;
use tailwise_program::model::Precompiled;
use tailwise_program::model::ir::Global;
use tailwise_program::model::types::Type;

use super::{Effect, Facts};

/// The machine signature of `Debug::fmt` and its siblings.
pub(super) const SIGNATURE: &str = "i1,ptr,ptr";

/// Whether it is the machine signature of `write_str` or `write_char` of a `fmt::Write`.
pub(super) fn is_writing(signature: &str) -> bool {
    matches!(
        signature,
        "i1,ptr,ptr,i64" | "i1,ptr,ptr,i32" | "i1,ptr,i32"
    )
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
    let symbol: Type = if symbol.contains(method) {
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

/// For each precompiled function that leads to a call of some `fmt`, the bytes above that call.
#[derive(Default)]
pub(super) struct FormattingFrames {
    by_symbol: FxHashMap<String, u32>,
    /// Those of `fmt::write`, which every format string goes through.
    pub of_write: u32,
}

impl FormattingFrames {
    pub fn of(precompiled: &Precompiled, facts: &Facts) -> Self {
        let mut callers: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        let mut pending: Vec<(&str, u32)> = Vec::new();
        for (symbol, function) in precompiled {
            for callee in &function.callees {
                callers.entry(callee).or_default().push(symbol);
            }
            if function.indirect_calls.iter().any(|it| it == SIGNATURE) {
                pending.push((symbol, function.frame));
            }
        }
        let mut frames: Self = Self::default();
        // A layer at a time, so that each function gets the heaviest of its shortest ways.
        while !pending.is_empty() {
            pending.sort_by_key(|it| std::cmp::Reverse(it.1));
            for (symbol, bytes) in std::mem::take(&mut pending) {
                let effect: Option<Effect> = facts.of_symbol(symbol);
                if matches!(effect, Some(Effect::Panics | Effect::CallsPanicHook))
                    || frames.by_symbol.contains_key(symbol)
                {
                    continue;
                } else if effect == Some(Effect::WritesArguments) {
                    frames.of_write = bytes;
                }
                frames.by_symbol.insert(symbol.to_owned(), bytes);
                let above = callers.get(symbol).into_iter().flatten();
                pending.extend(above.map(|&caller| (caller, bytes + precompiled[caller].frame)));
            }
        }
        frames
    }

    pub fn get(&self, symbol: &str) -> Option<u32> {
        self.by_symbol.get(symbol).copied()
    }
}

#[test]
fn the_frames_above_a_callback_add_up_but_not_through_a_panic() {
    let function = |name: &str, frame, callee: &str| {
        let known = tailwise_program::model::PrecompiledFunction {
            frame,
            callees: vec![callee.to_owned()],
            indirect_calls: Vec::from_iter(callee.is_empty().then(|| SIGNATURE.to_owned())),
            ..Default::default()
        };
        (name.to_owned(), known)
    };
    let precompiled = Precompiled::from_iter([
        function("core::fmt::write", 100, ""),
        function("format", 20, "core::fmt::write"),
        function("std::panicking::panic_with_hook", 5, "format"),
        function("unwrap_failed", 5, "std::panicking::panic_with_hook"),
    ]);
    let frames = FormattingFrames::of(&precompiled, &Facts::of(&[]).unwrap());
    assert_eq!(
        (
            frames.of_write,
            frames.get("format"),
            frames.get("unwrap_failed")
        ),
        (100, Some(120), None)
    );
}
