use crate::{Folder, assert_has, orders, steps};

/// The file is a private module that needs a sibling, a renamed dependency, a feature, the output
/// of a build script and a file outside `src`. The package does not depend on tailwise.
#[test]
fn a_file_uses_all_that_its_package_gives_it() {
    let folder = Folder::with(&[
        (
            "Cargo.toml",
            r#"
            package = { name = "my-app", edition = "2021" }
            dependencies.tools = { package = "helper", path = "helper" }
            features.extra = []
            profile.dev.panic = "abort""#,
        ),
        (
            "helper/Cargo.toml",
            r#"package = { name = "helper", edition = "2021" }"#,
        ),
        ("helper/src/lib.rs", "pub fn one() -> usize { 1 }"),
        (
            "build.rs",
            r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/zero.rs", "0").unwrap() }"#,
        ),
        ("word.txt", "four"),
        (
            "src/main.rs",
            r#"
            #![deny(warnings)]
            #[global_allocator] static SYSTEM: std::alloc::System = std::alloc::System;
            mod maths;
            const WORD: &str = include_str!("../word.txt");
            fn main() {}"#,
        ),
        (
            "src/maths/mod.rs",
            r#"#[cfg(feature = "extra")] mod total;"#,
        ),
        (
            "src/maths/total.rs",
            r#"
            fn total(n: usize) -> usize {
                if n == include!(concat!(env!("OUT_DIR"), "/zero.rs")) { crate::WORD.len() } else { tools::one() + total(n - 1) }
            }"#,
        ),
    ]);
    let run = |command, more: &[&str]| {
        folder.ok(&[&[command, "src/maths/total.rs", "-F", "extra"], more].concat())
    };
    assert_eq!(
        steps(&run("trace", &["total(1)"])),
        [
            "total(1)",
            "1 + total(0)",
            "1 + 4",
            "5",
            "2 calls, peak depth 2"
        ]
    );
    assert_has(
        &run("explain", &["--asm"]),
        &["tailrec(accumulate)", "is a `call`"],
    );
    assert_eq!(
        orders(
            &run("growth", &["total(n)", "--n=1000,4000,16000"]),
            "#[cps]"
        ),
        "O(n) O(n) O(1) O(n)"
    );
}

#[test]
fn a_package_without_dependencies_gains_no_file() {
    let folder = Folder::with(&[
        ("Cargo.toml", "[package]\nname = 'old'"),
        (
            "src/lib.rs",
            "#![no_std] pub fn down(async: u8) -> u8 { async } pub mod inner;",
        ),
        (
            "src/inner.rs",
            "pub fn sum(n: u8) -> u8 { if n == 0 { ::down(0) } else { n + sum(n - 1) } }",
        ),
        (
            "examples/show.rs",
            "extern crate old; fn f(n: u8) -> u8 { if n == 0 { old::down(7) } else { f(n - 1) } } fn main() {}",
        ),
        (
            "notes/loose.rs",
            "fn f(n: u8) -> u8 { if let 1.. = n && true { f(n - 1) } else { 9 } }",
        ),
    ]);
    assert_has(
        &folder.ok(&["trace", "src/inner.rs", "sum(1)"]),
        &["1 + sum(0)"],
    );
    assert_has(
        &folder.ok(&["explain", "src/inner.rs"]),
        &["tailrec(accumulate)"],
    );
    assert_has(
        &folder.ok(&["trace", "examples/show.rs", "f(1)"]),
        &["f(0)\n7\n"],
    );
    assert_has(
        &folder.ok(&["trace", "notes/loose.rs", "f(1)"]),
        &["f(0)\n9\n"],
    );
    assert!(!folder.path("target").exists() && !folder.path("Cargo.lock").exists());
}

#[test]
fn a_file_alone_has_its_modules() {
    let folder = Folder::with(&[
        (
            "a.rs",
            "mod b; fn f(n: u8) -> u8 { if n == 0 { b::BASE } else { f(n - 1) } }",
        ),
        ("b.rs", "pub const BASE: u8 = 3;"),
    ]);
    assert_has(&folder.ok(&["trace", "a.rs", "f(1)"]), &["f(0)\n3\n"]);
}

#[test]
fn types_in_other_files_tell_which_methods_of_a_trait_may_recurse() {
    let folder = Folder::with(&[
        ("a.rs", "mod types; use std::fmt::*; use types::*;
            impl Display for Flat { fn fmt(&self, out: &mut Formatter) -> Result { Display::fmt(&self.0, out) } }
            impl Display for Nested { fn fmt(&self, out: &mut Formatter) -> Result { Display::fmt(&self.0[0], out) } }"),
        ("types.rs", "pub struct Flat(pub u8); pub struct Nested(pub Vec<Self>);"),
    ]);
    let text = folder.ok(&["explain", "a.rs"]);
    assert_has(&text, &["possible tail recursion: `Nested::fmt`"]);
    assert!(!text.contains("`Flat::fmt`"), "{text}");
}

#[test]
#[ignore = "it compiles the attributes once more"]
fn cargos_new_build_layout_works() {
    let folder = crate::file("fn f(n: u8) -> u8 { if n == 0 { 0 } else { n + f(n - 1) } }");
    let mut command = folder.command(&["growth", "a.rs", "f(n)", "--n=2,4,8"]);
    command.env("TAILWISE_CACHE", folder.path("cache"));
    command.env("RUSTC_BOOTSTRAP", "1");
    command.env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
    let table = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert_eq!(orders(&table, "#[deep]"), "O(n) O(n) O(n) O(1)");
    assert!(!folder.path("cache/tailwise-target/release/deps").exists());
}
