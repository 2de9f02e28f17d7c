//! The edits that `fix` makes, and those that it does not.

mod growing;
mod limiting;
mod safety;
mod unnoticed;

use crate::COUNT;
use crate::project::{Outcome, Project, RUNTIME, names};

#[test]
fn a_program_that_overflows_runs_once_it_is_fixed() {
    let project = Project::fixture("repairable");
    assert!(project.cargo("run").stderr.contains("overflowed its stack"));
    let files = || ["Cargo.toml", "src/main.rs"].map(|file| project.read(file));
    let before = files();

    let diff = project.fix("--diff").exits_with(0).stdout;
    assert_eq!(files(), before);
    insta::assert_snapshot!("edits", &diff[diff.find("--- a/src").unwrap()..]);

    project.fix("").exits_with(0);
    let after = files();
    project.cargo("run").exits_with(0);
    project.tailwise("check").exits_with(0);
    project.fix("").exits_with(0);
    assert_eq!(files(), after);

    project.write("edits.patch", &diff);
    project.git("apply --reverse edits.patch");
    assert_eq!(files(), before);
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_are_kept() {
    let source = "\u{feff}pub fn é(n: u8) -> u8 { é(n) + 1 }\r\npub mod m {\r\n\t/// Größe\r\n\t\
        pub fn f(n: u8) -> u8 { f(n) + 1 }\r\n}\r\n/* 名前 */ pub fn g(n: u8) -> u8 { g(n) + 1 }";
    let project = Project::library("windows-files", source);
    let manifest = format!("\u{feff}# ours\n{}", project.read("Cargo.toml")).replace('\n', "\r\n");
    project.write("Cargo.toml", &manifest);
    project.fix("").exits_with(0);
    let expected = source
        .replace("pub fn é", "#[tailwise::deep]\r\npub fn é")
        .replace("pub fn f", "#[tailwise::deep]\r\n\tpub fn f")
        .replace("pub fn g", "#[tailwise::deep] pub fn g");
    assert_eq!(project.read("src/lib.rs"), expected);
    let added = project
        .read("Cargo.toml")
        .strip_prefix(&manifest)
        .unwrap()
        .to_owned();
    assert!(added.starts_with("\r\n[dependencies]\r\ntailwise = ") && added.ends_with("}\r\n"));
}

#[test]
fn edits_that_can_break_users_need_the_flag() {
    let source = "#[derive(Clone, PartialEq)]\npub struct Tree(pub Option<Box<Tree>>);\n";
    let project = Project::library("exported", source);
    let left = project.fix("--message-format json").findings();
    assert_eq!(
        names(&left),
        ["<Tree as PartialEq>::eq", "drop_in_place::<Tree>"]
    );
    assert!(
        left[0]["suggestion"]
            .as_str()
            .unwrap()
            .contains("`fix --breaking` would put")
    );
    assert_eq!(
        project.read("src/lib.rs"),
        source.replace("Clone", "tailwise::deep::Clone")
    );
    project.fix("--breaking").exits_with(0);
}

#[test]
fn only_the_edits_that_do_not_compile_are_taken_back() {
    let types = "pub enum Moved { End, Next(Box<Moved>) }\npub enum Kept { End, Next(Box<Kept>) }\n\
        pub enum Borrows<'a> { End(&'a u8), Nil, Next(Box<Borrows<'a>>) }\n\
        pub fn early() { let list; let byte = 1; list = Borrows::End(&byte); let _ = &list; }\n";
    let project = Project::library("taken-back", &format!("{types}{COUNT}"));
    // A test of the package is what moves out of it, and a benchmark never compiled.
    let test = "use taken_back::Moved;\nfn _f(list: Moved) { if let Moved::Next(_rest) = list {} }";
    project.write("tests/moves.rs", test);
    project.write("benches/broken.rs", "not Rust");
    let left = project.fix("--breaking --message-format json").findings();
    assert_eq!(
        names(&left),
        ["drop_in_place::<Borrows>", "drop_in_place::<Moved>"]
    );
    for code in ["E0509", "E0597"] {
        let mut suggestions = left.iter().map(|each| each["suggestion"].as_str().unwrap());
        assert!(suggestions.any(|text| text.contains(code)));
    }
    let types = types.replace(
        "pub enum Kept",
        "#[derive(tailwise::deep::Drop)]\npub enum Kept",
    );
    assert_eq!(
        project.read("src/lib.rs"),
        format!("{types}#[tailwise::deep]\n{COUNT}")
    );
}

#[test]
fn when_no_edit_stays_the_manifest_is_untouched() {
    let source = "enum List { End, Next(Box<std::cell::RefCell<List>>) }\n#[test] fn f() { if let List::Next(_r) = List::End {} }";
    let project = Project::library("nothing-stays", source);
    project.tailwise("check").exits_with(1);
    let files = || ["Cargo.toml", "Cargo.lock", "src/lib.rs"].map(|file| project.read(file));
    let before = files();
    project.fix("").exits_with(1);
    assert_eq!(files(), before);
}

#[test]
fn what_no_attribute_can_repair_is_listed_with_its_remedy() {
    let source = "pub const fn fixed(n: u8) -> u8 { fixed(n) + 1 }
        #[macro_export] macro_rules! make { () => { pub fn made(n: u8) -> u8 { made(n) + 1 } } }
        make!();
        pub static STEP: fn(u8) -> u8 = |n| STEP(n) + 1;";
    let project = Project::library("remedies", source);
    let report = project.fix("").exits_with(1).stdout;
    for text in [
        "while it is a `const fn`",
        "a macro or a build script",
        "a closure can take no guard",
    ] {
        assert!(report.contains(text), "{report}");
    }
    assert_eq!(project.read("src/lib.rs"), source);
}

#[test]
fn a_macro_is_edited_whatever_its_brackets() {
    let source = "macro_rules! make ( ($f:ident) => ( pub fn $f(n: u8) -> u8 { $f(n) + 1 } ) );\nmake!(made);";
    let diff = Project::library("brackets", source)
        .fix("--diff")
        .exits_with(0)
        .stdout;
    assert!(diff.contains("( #[tailwise::deep] pub fn $f"), "{diff}");
}

#[test]
fn the_working_tree_must_be_clean() {
    let project = Project::library("under-git", COUNT);
    let fix = |flags: &str| {
        Outcome::of(
            project
                .tailwise_command(&format!("fix {flags}"))
                .args(["--runtime-path", RUNTIME]),
        )
    };
    fix("").fails_with("`--allow-no-vcs`");
    fix("--allow-dirty").fails_with("`--allow-no-vcs`");
    project.git("init");
    fix("").fails_with("`--allow-dirty`");
    project.git("add .");
    fix("").fails_with("src/lib.rs");
    assert_eq!(project.read("src/lib.rs"), COUNT);
    project.git("commit -m start");
    fix("").exits_with(0);
    project.append("src/lib.rs", &COUNT.replace("count", "second"));
    fix("--allow-staged").fails_with("src/lib.rs");
    fix("--allow-dirty").exits_with(0);
}

#[test]
#[cfg(unix)]
fn links_and_permissions_are_kept() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::library("links", "pub mod linked;");
    project.write("shared.rs", COUNT);
    let real = project.root.join("shared.rs");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o664)).unwrap();
    symlink(&real, project.root.join("src/linked.rs")).unwrap();
    project.fix("").exits_with(0);
    assert!(project.root.join("src/linked.rs").is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o664);
    assert_eq!(
        project.read("shared.rs"),
        format!("#[tailwise::deep]\n{COUNT}")
    );
}

#[test]
fn where_the_stack_cannot_grow_continuations_go_to_the_heap() {
    let source = format!(
        "#![no_std]\n{COUNT}pub mod m {{\n\
        pub fn a(n: u8) -> u8 {{ b(n) + 1 }}\nfn b(n: u8) -> u8 {{ a(n) + 1 }}\n}}\n"
    );
    let project = Project::library("heap", &source);
    let report = project.fix("").exits_with(1).stdout;
    assert!(report.contains("would then need an allocator"), "{report}");
    let source = source + "extern crate alloc;\n";
    project.write("src/lib.rs", &source);
    project.fix("").exits_with(0);
    let expected = source
        .replace("pub fn count", "#[tailwise::cps]\npub fn count")
        .replace("pub mod", "#[tailwise::cps]\npub mod");
    assert_eq!(project.read("src/lib.rs"), expected);
}

#[test]
#[ignore = "needs the target wasm32-unknown-unknown"]
fn on_wasm_cps_is_chosen_and_deep_does_not_count() {
    let project = Project::library("for-wasm", COUNT);
    let on_wasm = |words: &str| {
        let mut command =
            project.tailwise_command(&format!("{words} --target wasm32-unknown-unknown"));
        if let Some(rustc) = std::env::var_os("TAILWISE_WASM_RUSTC") {
            command.env("RUSTC", rustc);
        }
        if words.starts_with("fix") {
            command.args(["--runtime-path", RUNTIME]);
        }
        Outcome::of(&mut command)
    };
    on_wasm("fix --allow-no-vcs").exits_with(0);
    assert_eq!(
        project.read("src/lib.rs"),
        format!("#[tailwise::cps]\n{COUNT}")
    );
    project.replace("src/lib.rs", "cps", "deep");
    assert!(
        on_wasm("check")
            .exits_with(1)
            .stdout
            .contains("cannot grow")
    );
}
