//! The readers of compiler output, on forms that the fixtures do not produce.

use cargo_tailwise::read::ir::{self, Target};
use cargo_tailwise::read::mir;
use cargo_tailwise::read::types::Type;

#[test]
fn types_are_read_in_every_spelling() {
    for (written, short) in [
        (
            "std::vec::Vec<a::Tree<'_, T>, alloc::Global>",
            "Vec<Tree<T>, Global>",
        ),
        (
            "& 'a mut Box < dyn Fn (u8) -> u8 + Send >",
            "&mut Box<dyn Fn<(u8)>>",
        ),
        (
            "Pin<Box<(dyn Future<Output = u8> + 'static)>>",
            "Pin<Box<dyn Future<u8>>>",
        ),
        ("[(*const u8, r#type); 1 + 2]", "[(*const u8, type); _]"),
        (
            "Map<I, for<'a> unsafe extern \"C\" fn(&'a T) -> u8 {f::<T>}, Last>",
            "Map<I, fn, Last>",
        ),
        (
            "f::<impl Fn(), {closure@a b/c.rs:1:2: 3:4}>",
            "f<impl Fn<()>, _>",
        ),
        ("core::slice::<impl [T]>::iter::<U>", "iter<U>"),
        ("<<T as Iterator>::Item as Clone>::clone", "clone"),
    ] {
        assert_eq!(Type::parse(written).to_string(), short, "{written}");
    }
}

#[test]
fn a_type_of_any_depth_is_read_on_a_small_stack() {
    let text = "Box<".repeat(100_000) + &">".repeat(100_000);
    assert_eq!(Type::parse(&text).name(), "Box");
}

#[test]
fn calls_are_told_from_addresses_and_assembly() {
    let module = r#"target triple = "x86_64"
define { i64, ptr } @"a b"(ptr sret([8 x i8]) %0, { i8, i8 } %1) {
  %"x (y" = tail call noundef range(i8 0, 2) i8 @direct(ptr @taken)
  call void asm sideeffect "mov %rax, (%rbx) @no(", ""()
  %slot = getelementptr inbounds nuw i8, ptr %vtable, i64 32
  %method = load ptr, ptr %slot, align 8, !invariant.load !1
  %3 = call { i64, ptr } %method(ptr align 1 %self, { i8, i8 } %pair)
  call void inttoptr (i64 1 to ptr)()
}
"#;
    let function = ir::read(module.as_bytes()).unwrap().functions.remove(0);
    let indirect = Target::Indirect {
        slot: Some(32),
        field: None,
        signature: function.signature,
        sources: vec![ir::Source::Unknown],
    };
    let targets: Vec<_> = function.uses.into_iter().map(|each| each.target).collect();
    assert_eq!(function.symbol, "a b");
    assert_eq!(
        targets,
        [
            Target::Address("taken".into()),
            Target::Call("direct".into()),
            indirect
        ]
    );
}

#[test]
fn text_in_a_string_is_no_call() {
    let text = "// header\nfn f() -> () {\n    bb0: {\n        _1 = const \"g() -> [return: bb1]\";\n        \
        _0 = h(const \"\\\" = i(\") -> [return: bb1, unwind continue];\n    }\n    bb1: {\n        return;\n    }\n}\n";
    let [call] = &mir::read(text.as_bytes()).unwrap().remove(0).calls[..] else {
        panic!()
    };
    assert_eq!((call.callee.name(), call.is_tail), ("h", true));
}

#[test]
fn a_character_in_a_type_is_no_bracket_or_quote() {
    for character in ["(", ">", "\"", "\\'", "\\\\", "é", "a"] {
        let text = format!(
            "// header\nfn f(_1: Token<'{character}', &'a u8>) -> () {{\n    bb0: {{\n        \
             _0 = expect::<'{character}', Last>(move _1) -> [return: bb0, unwind continue];\n    }}\n}}\n"
        );
        let body = mir::read(text.as_bytes()).unwrap().remove(0);
        assert_eq!(body.calls[0].callee.to_string(), "expect<_, Last>");
    }
}
