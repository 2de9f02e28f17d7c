//! Where `fix` puts `grow`, and which guards it prefers.

use crate::project::{Project, names};

/// The name of each item that `fix --diff` would put this attribute on.
fn marked(project: &Project, flags: &str, attribute: &str) -> Vec<String> {
    let diff = project.fix(&format!("--diff {flags}")).stdout;
    let line = format!("#[{attribute}]\n");
    let after = diff.split(&line).skip(1);
    let name = |rest: &str| {
        rest.split(['(', '<', '{'])
            .next()
            .unwrap()
            .split_whitespace()
            .last()
            .unwrap()
            .to_owned()
    };
    after.map(name).collect()
}

#[test]
fn what_no_guard_can_stand_on_runs_on_the_large_stack() {
    let project = Project::fixture("beyond_guards");
    let files = || ["Cargo.toml", "src/main.rs"].map(|file| project.read(file));
    let diff = project.fix("--diff").exits_with(0).stdout;
    insta::assert_snapshot!("grown", &diff[diff.find("--- a/src").unwrap()..]);

    // All that the plan promises is kept.
    let progress = project.fix("").exits_with(0).stderr;
    assert!(!progress.contains("Leaving out"), "{progress}");
    let after = files();
    let run = project.cargo("run").exits_with(0);
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    project.cargo("fmt --check").exits_with(0);
    project.fix("").exits_with(0);
    assert_eq!(files(), after);
}

#[test]
fn a_library_protects_its_own_drops_at_the_narrowest_place() {
    let source = "pub enum Tree { Leaf, Node(Box<Tree>) }
fn inner(t: Tree) -> Tree { match t { Tree::Node(t) => *t, leaf => leaf } }
fn count(n: u64) { drop(inner((0..n).fold(Tree::Leaf, |t, _| Tree::Node(Box::new(t))))) }
pub fn one(n: u64) { count(n) }
pub fn two(n: u64) { count(2 * n) }
pub fn unrelated() {}
";
    let project = Project::library("own-drops", source);
    let left = project.fix("--message-format json").findings();
    assert_eq!(names(&left), ["drop_in_place::<Tree>"]);
    let help = left[0]["suggestion"].as_str().unwrap();
    assert!(
        help.starts_with(
            "limit how often that loop nests; or else only the crate's callers can still drop"
        ) && help.contains("E0509"),
        "{help}"
    );
    assert_eq!(
        project.read("src/lib.rs"),
        source.replace("fn count", "#[tailwise::grow]\nfn count")
    );
}

#[test]
fn a_pinned_type_gets_no_drop() {
    let source = "struct Waiter(std::marker::PhantomPinned);
enum Task { Done, Wait(Waiter, std::pin::Pin<Box<Task>>) }
pub fn run() { std::env::args().fold(Task::Done, |it, _| Task::Wait(Waiter(Default::default()), Box::pin(it))); }
";
    let project = Project::library("pinned", source);
    let help = project.findings("")[0]["suggestion"].to_string();
    assert!(
        help.contains("grow]` on `run`") && help.contains("not `Unpin`"),
        "{help}"
    );
}

#[test]
fn the_guard_goes_where_leaves_do_not_pass() {
    let source = "pub fn sum(t: &[u8]) -> u8 { term(t) + 1 }
fn term(t: &[u8]) -> u8 { atom(t) * 2 }
fn atom(t: &[u8]) -> u8 { if t[0] == b'(' { bracketed(t) + 1 } else { t[0] } }
fn bracketed(t: &[u8]) -> u8 { inside(&t[1..]) + 1 }
fn inside(t: &[u8]) -> u8 { sum(t) + 1 }
";
    let project = Project::library("leaves", source);
    assert_eq!(marked(&project, "", "tailwise::deep"), ["bracketed"]);
}

#[test]
fn only_what_other_crates_could_notice_needs_the_flag() {
    let source = "pub struct Private { next: Option<Box<Private>> }
pub struct Open { pub next: Option<Box<Open>> }
pub struct Borrows<'a> { text: &'a str, next: Option<Box<Borrows<'a>>> }
pub struct Generic<T> { item: T, next: Option<Box<Generic<T>>> }
pub struct Constant { next: Option<Box<Constant>> }
impl Constant { pub const EMPTY: Self = Self { next: None }; }
impl Private { pub fn under(self) -> Self { Self { next: Some(Box::new(self)) } } }
impl Borrows<'_> { pub fn under(self) -> Self { Self { text: self.text, next: Some(Box::new(self)) } } }
impl<T> Generic<T> { pub fn under(self, item: T) -> Self { Self { item, next: Some(Box::new(self)) } } }
impl Constant { pub fn under(self) -> Self { Self { next: Some(Box::new(self)) } } }
";
    let project = Project::library("noticed", source);
    assert_eq!(
        marked(&project, "", "derive(tailwise::deep::Drop)"),
        ["Private"]
    );
    assert_eq!(
        marked(&project, "--breaking", "derive(tailwise::deep::Drop)"),
        ["Private", "Open", "Borrows", "Constant"]
    );

    let source = "#[derive(PartialEq)]\npub enum Owned { Text(String), List(Vec<Owned>) }
#[derive(PartialEq)]\npub enum Nullable { Null, List(Vec<Nullable>) }\n";
    project.write("src/lib.rs", source);
    assert_eq!(
        marked(&project, "", "derive(tailwise::deep::PartialEq)"),
        ["Owned"]
    );
}

#[test]
fn a_body_that_cfg_can_change_gets_no_loop() {
    let source = "pub fn steady(n: u64) -> u8 { if n == 0 { 0 } else { steady(n - 1) } }
pub fn traced(n: u64) -> u8 { #[cfg(miri)] let _line = std::io::stdout().lock(); if n == 0 { 0 } else { traced(n - 1) } }
";
    let project = Project::library("varies", source);
    assert_eq!(marked(&project, "", "tailwise::tailrec"), ["steady"]);
    assert_eq!(marked(&project, "", "tailwise::deep"), ["traced"]);
}

#[test]
fn a_library_grows_the_stack_only_where_it_makes_depth_from_its_input() {
    let source = "pub enum Path { Root, Child(Box<Path>) }
pub fn parse(text: &str) -> Option<Path> {
    let mut path = Path::Root;
    for part in text.split('/') {
        part.chars().next()?;
        path = Path::Child(Box::new(path));
    }
    Some(path)
}
pub fn is_root(path: Path) -> bool { matches!(path, Path::Root) }
pub fn forget(paths: &mut Vec<Path>) { paths.clear() }
pub fn nested(text: &[u8]) -> Option<Path> {
    let inner = if text.first() == Some(&b'(') { nested(&text[1..])? } else { Path::Root };
    (text.last() == Some(&b')')).then_some(Path::Child(Box::new(inner)))
}
";
    let project = Project::library("makes-depth", source);
    assert_eq!(marked(&project, "", "tailwise::grow"), ["parse", "nested"]);
    assert_eq!(marked(&project, "", "tailwise::deep"), [""; 0]);
    let closures = "pub fn chain(length: usize) {
    let mut all: Box<dyn Send> = Box::new(());
    for _ in 0..length { all = Box::new(move || drop(all)); }
}
";
    project.write("src/lib.rs", closures);
    assert_eq!(marked(&project, "", "tailwise::grow"), ["chain"]);
}

#[test]
fn a_drop_is_only_promised_where_the_fields_show_that_it_fits() {
    let source = "type Link<T> = Option<Box<Node<T>>>;
struct Node<T> { item: T, next: Link<T> }
enum Tree<T> { Leaf(T), Fork(Box<Tree<T>>, Box<Tree<T>>) }
struct Name(String);
enum Cast { Of(Name), To(Box<Cast>, Name) }
fn main() {
    std::env::args().fold(None, |next, _| Some(Box::new(Node { item: 0, next })));
    std::env::args().fold(Tree::Leaf(0), |it, _| Tree::Fork(Box::new(it), Box::new(Tree::Leaf(1))));
    std::env::args().fold(Cast::Of(Name(String::new())), |it, name| Cast::To(Box::new(it), Name(name)));
}
";
    let findings = Project::program("promises", source).findings("");
    assert_eq!(findings.len(), 3);
    for help in findings
        .iter()
        .map(|finding| finding["suggestion"].to_string())
    {
        assert_eq!(
            help.contains("if it fits"),
            help.contains("`Cast`"),
            "{help}"
        );
    }
}

#[test]
fn tail_calls_through_a_table_become_a_loop() {
    let source = "pub mod machine {
    static STEPS: [fn(&[u8], u64) -> u64; 2] = [stop, add];
    fn stop(_: &[u8], total: u64) -> u64 { total }
    pub fn add(code: &[u8], total: u64) -> u64 { STEPS[code[1] as usize](&code[1..], total + 1) }
}\n";
    let project = Project::library("tables", source);
    project.fix("").exits_with(0);
    assert_eq!(
        project.read("src/lib.rs"),
        format!("#[tailwise::tailrec]\n{source}")
    );
    project.write("src/lib.rs", &source.replace("total + 1)", "total) + 1"));
    assert_eq!(marked(&project, "", "tailwise::deep"), ["add"]);
}
