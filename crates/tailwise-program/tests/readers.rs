//! The readers of compiler output, on forms that the fixtures do not produce.

use tailwise_program::model::ir::{self, Target};
use tailwise_program::model::mir::{Exit, Operand, Projection, Value};
use tailwise_program::model::types::Type;
use tailwise_program::read::{self, mir};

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
    let function = read::ir(module.as_bytes()).unwrap().functions.remove(0);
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
    let bodies = mir::read(text.as_bytes()).unwrap();
    let callees: Vec<_> = bodies[0].code().callees().map(Type::name).collect();
    assert_eq!(callees, ["h"]);
}

#[test]
fn a_character_in_a_type_is_no_bracket_or_quote() {
    for character in ["(", ">", "\"", "\\'", "\\\\", "é", "a"] {
        let text = format!(
            "// header\nfn f(_1: Token<'{character}', &'a u8>) -> () {{\n    bb0: {{\n        \
             _0 = expect::<'{character}', Last>(move _1) -> [return: bb0, unwind continue];\n    }}\n}}\n"
        );
        let body = mir::read(text.as_bytes()).unwrap().remove(0);
        assert_eq!(
            body.code().callees().next().unwrap().to_string(),
            "expect<_, Last>"
        );
    }
}

#[test]
fn statements_have_types_and_positions() {
    let text = "// header
fn m::<impl at src/a b.rs:1:1: 1:9>::f(_1: &m::Expr, _2: unsafe extern \"C\" fn(u8)) -> u8 {
    debug self => _1;   // in scope 0 at src/a b.rs:2:6: 2:11
    let mut _0: u8;     // return place in scope 0 at src/a b.rs:2:16: 2:18
    let _3: &dyn std::fmt::Debug; // in scope 0 at src/a b.rs:3:1: 3:2

    bb0: {
        StorageLive(_3); // scope 0 at src/a b.rs:3:1: 3:2
        _0 = Lt(copy (((*_1) as Not).0: [u8; 2])[_0], const 16_u8); // scope 0 at src/a b.rs:4:5: 4:9
        _3 = copy _1 as &dyn std::fmt::Debug (PointerCoercion(Unsize, Implicit)); // scope 0 at no-location
        switchInt(move _0) -> [0: bb1, 7: bb2, otherwise: bb0]; // scope 0 at src/a b.rs:5:1: 5:2
    }

    bb1: {
        _0 = m::g::<u8>(const \"// scope \", m::h) -> [return: bb2, unwind continue]; // scope 0 at src/a b.rs:6:1: 6:20
                         // mir::ConstOperand
                         // + span: src/a b.rs:6:9: 6:10
    }

    bb2: {
        tailcall copy _2(const 1_u8); // scope 0 at src/a b.rs:7:1: 7:2
    }
}
";
    let body = mir::read(text.as_bytes()).unwrap().remove(0);
    assert_eq!(
        (
            body.function_name(),
            body.code().locals[1].of_type.parts()[0].name()
        ),
        ("f", "Expr")
    );
    let code = body.code();
    assert!(code.locals[2].is_foreign_pointer && code.parameters == 2);
    let [test, cast] = &code.blocks[0].statements[..] else {
        panic!()
    };
    let [element, Operand::Constant(limit)] = test.value.operands() else {
        panic!()
    };
    assert_eq!((code.type_of(element).name(), &**limit), ("u8", "16_u8"));
    assert_eq!(
        element.place().unwrap().projections[1],
        Projection::Variant("Not".into())
    );
    assert_eq!(
        test.position.as_ref().map(|it| (&*it.file, it.line)),
        Some(("src/a b.rs", 4))
    );
    assert!(matches!(&cast.value, Value::Cast { to, .. } if to.to_string() == "&dyn Debug"));
    let switch = &code.blocks[0].terminator;
    assert!(matches!(&switch.kind, Exit::Switch { cases, .. } if *cases == [0, 7]));
    assert_eq!(switch.successors, [1, 2, 0]);
    assert_eq!(
        code.blocks[1].terminator.position.as_ref().unwrap().column,
        9
    );
    let calls: Vec<_> = code
        .calls()
        .map(|it| (it.target.is_some(), it.arguments.len()))
        .collect();
    assert_eq!(calls, [(true, 2), (false, 1)]);
}

#[test]
fn the_lines_of_assembly_are_no_statements() {
    let text = "// header\nfn f() -> () {\n    bb0: {\n        asm!(\"nop\n}\n// + span: x\n\", \
        options(NOSTACK)) -> [return: bb1, unwind unreachable];\n    }\n    bb1: {\n        return;\n    }\n}\n";
    let body = mir::read(text.as_bytes()).unwrap().remove(0);
    assert_eq!(body.code().blocks[0].terminator.successors, [1]);
    assert_eq!(body.code().blocks[1].terminator.kind, Exit::Return);
}
