use std::process::Command;

use crate::{Folder, NUMBERS, STRUCTURES, assert_has, file};

#[test]
fn marks_calls_on_numbers() {
    insta::assert_snapshot!(file(NUMBERS).ok(&["explain", "a.rs"]));
}

/// `Tree::len` and `Name::fmt` call namesakes, and must not be listed.
#[test]
fn marks_methods_held_values_loops_and_closures() {
    insta::assert_snapshot!(file(STRUCTURES).ok(&["explain", "a.rs"]));
}

#[test]
fn takes_one_function_or_what_it_leads_to() {
    let folder = file(NUMBERS);
    let text = folder.ok(&["explain", "a.rs", "--function", "power"]);
    assert_has(
        &text,
        &[
            "No recursive call was found in `power`",
            "tail recursion: `power::go`",
        ],
    );
    assert!(!text.contains("fact"));
    assert_has(
        &file("fn f() {}").ok(&["explain", "a.rs"]),
        &["No recursive call was found in a.rs"],
    );
}

#[test]
fn says_what_it_could_not_check() {
    let output = file(
        "fn f(n: Missing) { let _span = enter(); f(n) }\nfn g(n: u8) { let x = h(); x.i(); g(n) }",
    )
    .run(&["explain", "a.rs"]);
    assert_eq!(output.code, 0);
    assert_has(
        &output.stdout,
        &[
            "pending destructor: `_span`",
            "unless a local has a destructor",
            "= unchecked",
        ],
    );
    assert_has(
        &output.stderr,
        &["syntax alone", "cannot find type `Missing`"],
    );
}

#[test]
fn reads_the_attributes_that_a_file_has() {
    let folder = file(
        "use tailwise::{deep, tailrec};
        #[deep] fn down(n: u64) -> u64 { if n == 0 { 0 } else { down(n - 1) } }
        #[tailrec] fn sum(n: u64) -> u64 { if n == 0 { 0 } else { n + sum(n - 1) } }",
    );
    let text = folder.ok(&["explain", "a.rs", "--expand"]);
    assert_has(
        &text,
        &[
            "#[deep] leaves O(depth) stack",
            "// With #[deep]",
            "#[tailrec] does not compile",
            "tailrec(accumulate)]",
        ],
    );
}

/// `call` is also the name of a variable that the attribute makes.
#[test]
fn an_expansion_is_readable_and_means_the_same() {
    let folder = file(
        "fn count(call: u64, n: u64) -> u64 { let text = n.to_string(); if text == \"0\" { call } else { count(call + 2, n - 1) } }",
    );
    let text = folder.ok(&["explain", "a.rs", "--expand"]);
    let code = &text[text.find("// With #[tailrec]").unwrap()..];
    assert_has(code, &["loop {", "continue"]);
    assert!(!code.contains("__") && !code.contains("allow"), "{code}");
    let program = format!("{code} fn main() {{ print!(\"{{}}\", count(1, 1_000_000)) }}");
    std::fs::write(folder.path("b.rs"), program).unwrap();
    let rustc = Command::new("rustc")
        .arg("b.rs")
        .arg("-o")
        .arg(folder.path("b"))
        .current_dir(&folder.files)
        .output()
        .unwrap();
    assert!(
        rustc.status.success(),
        "{}",
        String::from_utf8_lossy(&rustc.stderr)
    );
    assert_eq!(
        Command::new(folder.path("b")).output().unwrap().stdout,
        b"2000001"
    );
}

#[test]
fn a_rewritten_operand_is_shown_bare() {
    let folder = file("fn fib(n: u64) -> u64 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }");
    let text = folder.ok(&["explain", "a.rs", "--expand"]);
    assert_has(&text, &["1usize) + tailrec::earlier("]);
}

#[test]
fn no_expansion_shows_its_checks() {
    let namesakes = "struct Rope(String, Option<Box<Rope>>);
        #[tailwise::cps]
        impl Rope {
            fn len(&self) -> usize { self.0.trim().len() + if let Some(next) = &self.1 { next.len() } else { 0 } }
        }";
    let group = "#[tailwise::cps]
        mod sums {
            pub fn all(items: &[u8]) -> u64 { match items { [] => 0, [first, rest @ ..] => add(rest, *first) } }
            fn add(rest: &[u8], first: u8) -> u64 { all(rest) + u64::from(first) }
        }";
    for source in [NUMBERS, STRUCTURES, namesakes, group] {
        let text = file(source).ok(&["explain", "a.rs", "--expand"]);
        for noise in [
            "has no expansion",
            "hidden::",
            "on_unimplemented",
            "if false",
            "IN_AN_IMPL",
            "__self",
            "is still held at this call, so its destructor is pending work\\n",
            ".step()",
            ".stay()",
            ".ends()",
            "shadows_of",
        ] {
            assert!(!text.contains(noise), "{noise} in:\n{text}");
        }
    }
}

#[test]
fn cycles_can_be_nested_in_the_members_of_a_cycle() {
    let folder = file(
        "fn even(n: u64) -> bool {
            fn last(n: u64) -> u64 { if n < 10 { n } else { last(n - 10) } }
            if last(n) == 0 { true } else { odd(n - 1) }
        }
        fn odd(n: u64) -> bool {
            fn ping(n: u64) -> u64 { if n == 0 { 0 } else { pong(n - 1) } }
            fn pong(n: u64) -> u64 { if n == 0 { 1 } else { ping(n - 1) } }
            if ping(n) == 0 { false } else { even(n - 1) }
        }",
    );
    let text = folder.ok(&["explain", "a.rs"]);
    assert_eq!(text.matches(": #[tailwise::tailrec]").count(), 3, "{text}");
}

#[test]
fn sees_a_cycle_through_a_macro_or_another_file() {
    let folder = Folder::with(&[
        (
            "a.rs",
            "macro_rules! level { ($name:ident, $next:ident) => { fn $name(n: u32) -> u32 { $next(n) + 1 } }; }
            pub fn expr(n: u32) -> u32 { sum(n) + 1 }
            level!(sum, atom);
            fn atom(n: u32) -> u32 { if n == 0 { 0 } else { expr(n - 1) + 1 } }
            mod b;
            fn out(n: u32) -> u32 { b::back(n) }
            fn flat(n: u32) -> u32 { n }",
        ),
        ("b.rs", "pub fn back(n: u32) -> u32 { if n == 0 { 0 } else { crate::out(n - 1) } }"),
    ]);
    assert_has(
        &folder.ok(&["explain", "a.rs", "--function=expr"]),
        &["There is recursion in `expr`,"],
    );
    assert_has(
        &folder.ok(&["explain", "a.rs"]),
        &["There is recursion in `expr`, `atom` and `out`,"],
    );
}

#[test]
fn offers_a_form_that_can_change_behaviour_only_with_its_condition() {
    let folder = file(
        "fn fib(n: u64) -> u64 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
        fn hold(locks: &[std::sync::Mutex<u8>]) { let _held = locks[0].lock().unwrap(); hold(&locks[1..]) }",
    );
    let text = folder.ok(&["explain", "a.rs", "--expand"]);
    for (form, condition) in [
        ("(tabulate)]", "no side effects"),
        ("(drop_early)]", "may drop before"),
    ] {
        let lines: Vec<_> = text.lines().filter(|line| line.contains(form)).collect();
        assert!(
            !lines.is_empty() && lines.iter().all(|line| line.contains(condition)),
            "{text}"
        );
    }
}

#[test]
fn names_the_same_remedy_as_check() {
    let functions = "
        pub fn gcd(a: u64, b: u64) -> u64 { if b == 0 { a } else { gcd(b, a % b) } }
        pub fn fact(n: u64) -> u64 { if n == 0 { 1 } else { n * fact(n - 1) } }
        pub fn fib(n: u64) -> u64 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
        pub fn even(n: u64) -> bool { n == 0 || odd(n - 1) }
        pub fn odd(n: u64) -> bool { n != 0 && even(n - 1) }
        pub fn named(n: u32) -> u32 { let name = n.to_string(); if name.len() == 1 { 1 } else { named(n - 10) } }
        pub fn varies(n: u32) -> u32 { #[cfg(unix)] let n = n ^ 2; if n == 0 { 0 } else { varies(n - 1) } }
        pub mod machine {
            static OPS: [fn(u64) -> u64; 2] = [halt, down];
            fn halt(_: u64) -> u64 { 7 }
            pub fn down(n: u64) -> u64 { OPS[usize::from(n > 1)](n - 1) }
        }
        pub struct List(Vec<u8>, pub Option<&'static List>);
        impl List {
            pub fn last(&self) -> Option<&u8> { match self.1 { Some(next) => next.last(), None => self.0.first() } }
        }";
    let without_std = "#![no_std]
        pub fn fact(n: u64) -> u64 { if n == 0 { 1 } else { n * fact(n - 1) } }";
    for (source, expected) in [
        (
            functions,
            "gcd tailrec, fact deep, fib deep, even deep, named deep, varies deep, List::last tailrec, down tailrec",
        ),
        (without_std, "fact cps"),
    ] {
        let manifest = "package = { name = 'p', edition = '2024' }";
        let folder = Folder::with(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
        let explained = folder.ok(&["explain", "src/lib.rs"]);
        let checked = folder.run(&["check", "--quiet"]).stdout;
        for (name, attribute) in expected.split(", ").flat_map(|it| it.split_once(' ')) {
            let about = |text: &str, heading: &str| -> String {
                let rest = &text[text.find(&format!("{name}`")).expect(text)..];
                rest.lines()
                    .find(|line| line.contains(heading))
                    .expect(text)
                    .to_owned()
            };
            let attribute = format!("#[tailwise::{attribute}]");
            assert_has(&about(&explained, "= remedy"), &[&attribute]);
            assert_has(&about(&checked, "= help"), &[&attribute]);
        }
    }
}

#[test]
fn names_each_held_value_that_the_loop_refuses() {
    let text = file(
        "struct Node(String);
        fn glue(n: u32) -> u32 { let node = Node(n.to_string()); if node.0.len() == 1 { 1 } else { glue(n / 10) } }
        fn generic<T: Clone>(x: T, n: u32) -> u32 { let y = x.clone(); if n == 0 { 0 } else { generic(y, n - 1) } }
        fn pointer(p: *const u8, n: u8) -> u8 { let local = n; if n == 0 { 0 } else { pointer(&local, n - 1) } }",
    )
    .ok(&["explain", "a.rs"]);
    assert_has(
        &text,
        &[
            "pending destructor: `node`",
            "pending destructor: `x`",
            "pending borrow: `local`",
        ],
    );
    assert!(!text.contains("#[tailwise::tailrec] leaves"), "{text}");
}

#[test]
fn the_words_in_a_held_value_do_not_change_its_label() {
    let text = file(
        r#"fn lend(p: *const u8, n: u8) -> u8 { let destructor = n; if n == 0 { 0 } else { lend(&destructor, n - 1) } }
        struct Guard(u8);
        impl Drop for Guard { fn drop(&mut self) {} }
        fn guard(_: &str) -> Guard { Guard(1) }
        fn hold(n: u8) -> u8 { match guard("it is still held").0 { 0 => n, step => hold(n - step) } }"#,
    )
    .ok(&["explain", "a.rs"]);
    assert_has(
        &text,
        &[
            "pending borrow: `destructor`",
            r#"pending destructor: the temporary `guard("it is still held")` is dropped"#,
            "does not fit: #[tailrec]: `destructor` is still held at this call, ",
        ],
    );
    assert!(!text.contains("tailwise-held"), "{text}");
}

#[test]
fn a_protected_function_needs_no_remedy() {
    let text = file(
        "#[tailwise::deep] fn down(n: u64) -> u64 { if n == 0 { 0 } else { down(n - 1) } }
        #[tailwise::grow] fn sum(n: u64) -> u64 { if n == 0 { 0 } else { n + sum(n - 1) } }",
    )
    .ok(&["explain", "a.rs"]);
    assert!(
        text.contains("= cheaper: #[tailwise::tailrec]") && !text.contains("remedy"),
        "{text}"
    );
}

#[test]
fn follows_a_table_of_functions() {
    let folder = file(
        "mod machine {
            static OPS: [fn(u64) -> u64; 2] = [halt, down];
            fn halt(_: u64) -> u64 { 7 }
            pub fn down(n: u64) -> u64 { OPS[usize::from(n > 1)](n - 1) }
        }",
    );
    let text = folder.ok(&["explain", "a.rs", "--expand"]);
    assert_has(
        &text,
        &[
            "tail recursion: `machine::down`",
            "remedy: #[tailwise::tailrec] on `mod machine`",
        ],
    );
    assert!(
        !text.contains("if let") && !text.contains("keep_"),
        "{text}"
    );
    assert_has(
        &folder.ok(&["trace", "a.rs", "machine::down(2)"]),
        &["down(2)\ndown(1)\n", "\n7\n"],
    );
}
