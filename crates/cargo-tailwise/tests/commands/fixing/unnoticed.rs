//! `fix` makes only edits that nobody could notice, and says why it leaves the others.

use crate::project::{Project, manifest};

const DROP: &str = "derive(tailwise::deep::Drop)";

/// The help for the finding that has this member.
#[track_caller]
fn help(findings: &[serde_json::Value], member: &str) -> String {
    let finding = (findings.iter()).find(|it| it["members"].to_string().contains(member));
    finding.unwrap()["suggestion"].as_str().unwrap().to_owned()
}

/// A library that depends on `hiding`, which has a `Debug` derive of its own.
fn beside_a_lookalike(name: &str, source: &str) -> Project {
    let derive = "#[proc_macro_derive(Debug)]
        pub fn debug(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            \"impl ::core::fmt::Debug for Tree {
                fn fmt(&self, to: &mut ::core::fmt::Formatter) -> ::core::fmt::Result { self.0.fmt(to) }
            }\".parse().unwrap()
        }";
    let project = Project::library(name, source).with_dependency("hiding", derive);
    project.append("hiding/Cargo.toml", "[lib]\nproc-macro = true\n");
    project
}

#[test]
fn whose_a_derive_is_holds_until_its_crate_is_built_again() {
    let source =
        "mod names;\nuse names::Debug;\n#[derive(Debug)]\npub struct Tree(pub Vec<Tree>);\n";
    let project = beside_a_lookalike("remembered", source);
    let advice = || help(&project.findings(""), "as Debug");
    project.write("src/names.rs", "pub use std::fmt::Debug;");
    let first = advice();
    assert!(first.contains("deep::Debug"), "{first}");
    assert_eq!(advice(), first);
    project.write("src/names.rs", "pub use hiding::Debug;");
    assert!(advice().contains("another crate's derive"));
}

#[test]
fn a_derive_is_replaced_by_what_it_is_and_not_by_its_name() {
    let source = "use std::clone::Clone as Twin;\nuse hiding::Debug;
#[derive(Twin, Debug)]\npub struct Tree(pub Vec<Tree>);\n";
    let project = beside_a_lookalike("namesakes", source);
    let left = project.fix("--message-format json").findings();
    assert!(help(&left, "as Debug").contains("another crate's derive"));
    assert_eq!(
        project.read("src/lib.rs"),
        (source.replace("use std::clone::Clone as Twin;\n", ""))
            .replace("(Twin", "(tailwise::deep::Clone")
    );
}

#[test]
fn a_drop_that_could_be_noticed_is_a_choice_to_make_by_hand() {
    let source = "use std::collections::{BTreeMap, HashMap, LinkedList, VecDeque};
use std::{cell::RefCell, rc::Rc, sync::{Arc, Mutex}};
struct Memory(Vec<Memory>, BTreeMap<String, Rc<RefCell<u8>>>, HashMap<u8, Arc<Mutex<String>>>, LinkedList<VecDeque<Box<str>>>);
struct Channel(Vec<Channel>, HashMap<u8, Arc<std::sync::mpsc::Sender<u8>>>);
struct Object(Vec<Object>, Box<dyn Send>);
struct Watched(Option<Rc<Watched>>);
struct Pointed(u64, Vec<Pointed>);
struct Varying(Vec<Varying>, #[cfg(windows)] std::fs::File);
fn _watch(it: &Rc<Watched>) { Rc::downgrade(it); }
fn _point(it: &Pointed) -> *const u64 { &it.0 as *const u64 }
fn deep<T>(nest: impl Fn(Vec<T>) -> T) { std::env::args().fold(Vec::new(), |it, _| vec![nest(it)]); }
fn main() {
    deep(|it| Memory(it, BTreeMap::new(), HashMap::new(), LinkedList::new()));
    deep(|it| Channel(it, HashMap::new()));
    deep(|it| Object(it, Box::new(())));
    deep(|mut it| Watched(it.pop().map(Rc::new)));
    deep(|it| Pointed(0, it));
    deep(|it| Varying(it));
}\n";
    let findings = Project::program("by-hand", source).findings("");
    assert!(help(&findings, "<Memory>").contains(&format!("put `#[{DROP}]`")));
    for (name, reason) in [
        ("Channel", "the drop of its `"),
        ("Object", "the drop of its `dyn Send`"),
        ("Watched", "a raw pointer or a `Weak`"),
        ("Pointed", "a raw pointer or a `Weak`"),
        ("Varying", "the code at src/main.rs:8"),
    ] {
        let help = help(&findings, &format!("<{name}>"));
        let choice = format!("on `{name}` is a choice to make by hand, since {reason}");
        assert!(
            help.contains("else put `#[tailwise::grow]`") && help.contains(&choice),
            "{help}"
        );
    }
}

#[test]
fn a_private_type_is_public_where_a_public_one_holds_it() {
    let source = "enum Held<'a> { Text(&'a str), List(Vec<Held<'a>>) }
enum Unheld<'a> { Text(&'a str), List(Vec<Unheld<'a>>) }
mod inner { pub(crate) use crate::Held as Renamed; }
pub struct Template<'a>(Option<inner::Renamed<'a>>);
#[derive(PartialEq)] enum Kind { Plain, Nested(&'static Kind) }
#[derive(PartialEq)] pub struct Token(Kind);
impl Token { pub const PLAIN: Self = Self(Kind::Plain); }
impl Token { pub fn under(self) -> Self { Self(Kind::Nested(Box::leak(Box::new(self.0)))) } }
impl Template<'_> { pub fn under(self) -> Self { Self(Some(Held::List(Vec::from_iter(self.0)))) } }
pub fn run() { std::env::args().fold(Unheld::Text(\"\"), |it, _| Unheld::List(vec![it])); }\n";
    let findings = Project::library("held", source).findings("");
    assert!(help(&findings, "<Held>").contains("`fix --breaking` would put"));
    assert!(help(&findings, "<Kind as").contains("`fix --breaking` would put"));
    assert!(help(&findings, "<Unheld>").contains(&format!("else put `#[{DROP}]`")));
}

#[test]
fn code_outside_the_analysed_build_keeps_compiling() {
    let source = "/// ```
/// if let elsewhere::Documented::Next(_rest) = elsewhere::Documented::End {}
/// std::process::exit(1);
/// ```
pub enum Documented { End, Next(Box<Documented>) }
pub enum Released { End, More(Box<Released>) }
pub struct Ported { pub label: String, pub rest: Vec<Ported> }
pub enum Kept { End, Other(Box<Kept>) }
pub fn port() -> Ported { Ported { label: String::new(), rest: Vec::new() } }
#[cfg(not(debug_assertions))] fn _release(it: Released) { if let Released::More(_rest) = it {} }
#[cfg(target_os = \"haiku\")] mod haiku;\n";
    let project = Project::library("elsewhere", source);
    project.write(
        "src/haiku.rs",
        "fn label() -> String { crate::port().label }",
    );
    let said = project.fix("--breaking").exits_with(1).stderr;
    for text in [
        "`Documented`, which stops the doc test `src/lib.rs - Documented` from compiling",
        "`Released`, which does not compile without `debug_assertions`",
        "`Ported`, which could break the code at src/haiku.rs:1",
    ] {
        assert!(said.contains(text), "{said}");
    }
    let fixed = project.read("src/lib.rs");
    assert!(
        fixed.contains(&format!("#[{DROP}]\npub enum Kept")) && fixed.matches(DROP).count() == 1
    );
}

#[test]
fn a_method_that_tracks_its_caller_is_left_alone() {
    let rule = "pub trait Rule { #[track_caller] fn test(&self, n: u8) -> u8; fn plain(&self, n: u8) -> u8; }";
    let source = "pub struct Own;\npub struct Generic<T>(T);
impl std::ops::Index<u8> for Own { type Output = u8; fn index(&self, n: u8) -> &u8 { &self[n / 2] } }
impl<T> rule::Rule for Generic<T> {
    fn test(&self, n: u8) -> u8 { self.test(n) + 1 }
    fn plain(&self, n: u8) -> u8 { self.plain(n) + 1 }
}
pub trait Indexer { fn index(&self, at: &std::panic::Location) -> u8; }
impl Indexer for u8 { fn index(&self, at: &std::panic::Location) -> u8 { Indexer::index(self, at) + 1 } }\n";
    let findings =
        (Project::library("tracking", source).with_dependency("rule", rule)).findings("");
    for member in ["as Index<", "::test"] {
        let help = help(&findings, member);
        assert!(
            !help.contains("put") && help.contains("`#[track_caller]`"),
            "{help}"
        );
    }
    for member in ["::plain", "as Indexer"] {
        assert!(help(&findings, member).starts_with("put `#[tailwise::deep]`"));
    }
}

#[test]
fn no_switch_of_stacks_comes_between_frames_of_foreign_code() {
    let source = "unsafe extern \"C\" { safe fn visit(each: extern \"C\" fn(u8) -> u8, n: u8) -> u8; safe fn raise_error(); }
extern \"C\" fn node(n: u8) -> u8 { step(n) + 1 }
fn step(n: u8) -> u8 { visit(node, n) + 1 }
pub fn start() -> u8 { step(1) }
#[unsafe(no_mangle)] pub extern \"C\" fn entry(n: u8, fail: extern \"C\" fn()) -> u8 { named(n) + pointed(n, fail) + pure(n) }
fn named(n: u8) -> u8 { raise_error(); named(n) + 1 }
fn pointed(n: u8, fail: extern \"C\" fn()) -> u8 { fail(); pointed(n, fail) + 1 }
fn pure(n: u8) -> u8 { pure(n) + 1 }\n";
    let project = Project::library("foreign", source);
    let left = project.fix("--message-format json").findings();
    for member in ["step", "named", "pointed"] {
        assert!(help(&left, member).contains("foreign code"), "{left:#?}");
    }
    assert_eq!(
        project.read("src/lib.rs"),
        source.replace("fn pure", "#[tailwise::deep]\nfn pure")
    );
}

#[test]
fn an_edit_that_ends_a_crash_stays_beside_another_way_in() {
    let tree = "pub enum Tree { Leaf, Node(Box<Tree>) }
        pub fn grown() -> Tree { std::env::args().fold(Tree::Leaf, |it, _| Tree::Node(Box::new(it))) }
        pub fn count(n: u32) -> u32 { if n == 0 { 0 } else { count(n - 1) + 1 } }
        pub fn spawn(task: impl Future + Send + 'static) {
            let waker = std::task::Waker::noop();
            std::thread::spawn(move || _ = std::pin::pin!(task).poll(&mut std::task::Context::from_waker(waker)));
        }";
    // A future that is never polled drops its `Tree` where no `grow` on `load` reaches.
    let load =
        "async fn load(depth: u32, _defaults: forest::Tree) -> u32 { forest::count(depth) }\n";
    let source =
        format!("{load}fn main() {{ forest::spawn(load(std::process::id(), forest::grown())) }}\n");
    let project = Project::program("stays", &source).with_dependency("forest", tree);
    let said = project.fix("").stderr;
    assert!(!said.contains("Leaving out"), "{said}");
    assert!(
        project
            .read("src/main.rs")
            .starts_with(&format!("#[tailwise::grow]\n{load}")),
        "{said}"
    );
}

#[test]
fn a_build_script_may_run_cargo() {
    let project = Project::library("nesting", crate::COUNT);
    project.write("inner/Cargo.toml", &(manifest("inner") + "[workspace]\n"));
    project.write("inner/src/lib.rs", "");
    let script = "fn main() {
        let output = std::env::var(\"OUT_DIR\").unwrap();
        let mut cargo = std::process::Command::new(std::env::var(\"CARGO\").unwrap());
        cargo.args([\"check\", \"--manifest-path=inner/Cargo.toml\", \"--target-dir\", &output]);
        assert!(cargo.status().unwrap().success());
    }";
    project.write("build.rs", script);
    project.fix("").exits_with(0);
}

#[test]
fn no_loop_is_promised_where_a_test_build_has_another_callee() {
    let source =
        "#[cfg(test)] fn enter() -> std::fs::File { panic!() }\n#[cfg(not(test))] fn enter() {}
pub fn walk(n: u64) { let _entered = enter(); if n > 0 { walk(n - 1) } }
pub fn plain(n: u64) { if n > 0 { plain(n - 1) } }
#[cfg(test)] mod tests { fn plain() {} }\n";
    let findings = Project::library("test-build", source).findings("");
    assert!(help(&findings, "walk").contains("if it fits"));
    assert_eq!(
        help(&findings, "plain"),
        "put `#[tailwise::tailrec]` on `plain`"
    );
}
