//! What counts as protection.

use crate::project::{Project, RUNTIME, names};

#[test]
fn only_the_cycles_that_pass_no_guard_are_left() {
    let project = Project::fixture("protected");
    let leaks = names(&project.findings(""));
    assert!(
        leaks.iter().all(|members| members.contains("leak")),
        "{leaks:#?}"
    );
    insta::assert_snapshot!("leaks", leaks.join("\n"));

    let findings = project.findings("--no-default-features");
    let (guards, lowered): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .partition(|each| each["members"][0]["file"] == "src/guards.rs");
    let mut more = names(&lowered);
    more.retain(|members| !leaks.contains(members));
    assert!(more.is_empty(), "{more:?}");
    insta::assert_snapshot!("without_growth", names(&guards).join("\n"));
}

#[test]
fn stacker_protects_too() {
    let project = Project::library(
        "with-stacker",
        "pub fn grown(n: u8) -> u8 { stacker::maybe_grow(64 * 1024, 1 << 20, || grown(n)) + 1 }
        pub fn generic<T>(value: T) -> u8 { stacker::maybe_grow(64 * 1024, 1 << 20, || generic(value)) + 1 }",
    );
    project.append("Cargo.toml", "[dependencies]\nstacker = \"0.1\"\n");
    project.tailwise("check").exits_with(0);

    project.append(
        "src/lib.rs",
        "pub fn wide(n: u8) -> u8 { stacker::maybe_grow(32 * 1024, 1 << 20, || level(n)) }
        fn level(n: u8) -> u8 { std::hint::black_box(&[n; 40_000])[1] + wide(n) }",
    );
    assert_eq!(project.findings("")[0]["kind"], "margin");
    project.replace("src/lib.rs", "32 * 1024", "48 * 1024");
    project.tailwise("check").exits_with(0);
}

#[test]
fn a_namesake_under_cps_is_no_cycle_unless_it_leads_back() {
    let source = "pub struct Scope(pub std::cell::RefCell<Other>, pub Option<Box<Scope>>);
        pub struct Other(pub Option<Box<Scope>>);
        #[tailwise::cps]
        impl Scope {
            pub fn len(&self) -> usize {
                self.0.borrow().len() + if let Some(parent) = &self.1 { parent.size() } else { 0 }
            }
            fn size(&self) -> usize {
                self.0.borrow().size() + if let Some(parent) = &self.1 { parent.len() } else { 0 }
            }
        }
        impl Other {
            fn len(&self) -> usize { 1 }
            fn size(&self) -> usize { 2 }
        }";
    let project = Project::library("cps-namesakes", source);
    let dependency = format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n");
    project.append("Cargo.toml", &dependency);
    let calls = || {
        let mut cycles = names(&project.findings(""));
        cycles.retain(|members| !members.contains("drop_in_place"));
        cycles
    };
    assert_eq!(calls(), [""; 0]);

    project.replace(
        "src/lib.rs",
        "{ 1 }",
        "{ self.0.as_ref().map_or(0, |it| it.len()) }",
    );
    let cycles = calls();
    assert!(
        matches!(&cycles[..], [only] if only.contains("Other::len") && only.contains("Scope::len") && !only.contains('#')),
        "{cycles:?}"
    );
}

fn with_runtime(name: &str, source: &str) -> Project {
    let project = Project::library(name, source);
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    project
}

#[test]
fn a_guarded_drop_does_not_cover_the_fields_that_it_leaves_behind() {
    let project = with_runtime(
        "left-behind",
        "#[derive(tailwise::deep::Drop)]
        pub struct Node<T> { pub item: T, pub next: Option<Box<Node<T>>> }
        pub struct Names(pub Node<String>);
        pub struct Back(pub Option<Box<Node<Back>>>);

        #[derive(tailwise::deep::Drop)]
        pub struct Unused<T> { pub item: Holder<T>, pub next: Option<Box<Unused<T>>> }
        pub struct Holder<T>(pub T, pub std::cell::RefCell<Option<Box<Unused<T>>>>);",
    );
    assert_eq!(
        names(&project.findings("")),
        [
            "drop_in_place::<Back> drop_in_place::<Node>",
            "drop_in_place::<Holder> drop_in_place::<Unused>"
        ]
    );
}

#[test]
fn what_a_library_keeps_below_grow_is_no_entry_point() {
    let project = with_runtime(
        "private-below-grow",
        "enum List { End, Next(Box<List>) }
        fn plain(n: u8) -> u8 { plain(n) + 1 }
        fn generic<T>(value: T) -> u8 { generic(value) + plain(0) }
        #[tailwise::grow] pub fn on_one_line() { drop(List::End) }
        #[tailwise::grow]
        pub fn compiled() -> u8 { plain(1) }
        #[tailwise::grow]
        pub fn not_compiled<T>(value: T) -> u8 { generic(value) }",
    );
    project.tailwise("check").exits_with(0);
    project.replace("src/lib.rs", "fn plain", "pub fn plain");
    assert_eq!(names(&project.findings("")), ["plain"]);
}

#[test]
fn names_like_those_of_the_runtime_protect_nothing() {
    let project = Project::library(
        "lookalikes",
        "pub fn by_grow<T>(value: T) -> u8 { garden::grow(|| by_grow(value)) + 1 }
        pub fn by_maybe_grow<T>(value: T) -> u8 { garden::maybe_grow(|| by_maybe_grow(value)) + 1 }
        pub fn by_has_room<T>(value: T) -> u8 { garden::switch(garden::has_room); by_has_room(value) + 1 }
        pub fn keep__cps_safe(n: u8) -> u8 { keep__cps_safe(n) + 1 }",
    );
    let garden = "pub fn grow<R>(work: impl FnOnce() -> R) -> R { work() }
        pub fn maybe_grow<R>(work: impl FnOnce() -> R) -> R { work() }
        pub fn switch<R>(work: impl FnOnce() -> R) -> R { work() }
        pub fn has_room() -> bool { true }";
    let project = project.with_dependency("garden", garden);
    project.append("Cargo.toml", &format!("tailwise.path = {RUNTIME:?}\n"));
    assert_eq!(project.findings("").len(), 4);
}

#[test]
fn a_runtime_with_unknown_marks_is_refused() {
    let project =
        Project::library("other-runtime", "").with_dependency("tailwise", "pub fn version_1() {}");
    project
        .tailwise("check")
        .fails_with("does not know the marks of tailwise 0.1.0");
}

#[test]
fn a_guarded_impl_covers_the_inherent_method_that_serde_derives() {
    let project = with_runtime(
        "remote-self",
        "#[derive(serde::Serialize)]
        #[serde(remote = \"Self\")]
        pub enum Tree { Leaf, Node(&'static Tree) }

        impl serde::Serialize for Tree {
            #[tailwise::deep]
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> { Tree::serialize(self, to) }
        }",
    );
    project.append(
        "Cargo.toml",
        "serde = { version = \"1\", features = [\"derive\"] }\n",
    );
    project.tailwise("check").exits_with(0);
    project.replace("src/lib.rs", "#[tailwise::deep]", "");
    project.tailwise("check").exits_with(1);
}

#[test]
fn a_deep_field_does_not_cover_the_copy_that_serde_makes_before_it() {
    let project = Project::program(
        "buffered",
        r##"#[derive(serde::Deserialize)]
        #[serde(untagged)]
        enum Tree { Leaf(u8), Node(Vec<tailwise::Deep<Tree>>) }

        fn main() {
            let mut reader = serde_json::Deserializer::from_str("1");
            reader.disable_recursion_limit();
            <Tree as serde::Deserialize>::deserialize(&mut reader).unwrap();
        }"##,
    );
    let runtime = format!("tailwise = {{ path = {RUNTIME:?}, features = ['serde'] }}");
    let serde = "serde = { version = '1', features = ['derive'] }\nserde_json = { version = '1', features = ['unbounded_depth'] }";
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\n{runtime}\n{serde}\n"),
    );
    let found = names(&project.findings(""));
    assert!(
        found
            .iter()
            .any(|members| members.contains("ContentVisitor")),
        "{found:?}"
    );

    project.replace("src/main.rs", "fn main", "#[tailwise::grow] fn main");
    project.tailwise("check").exits_with(0);
}

#[test]
fn a_jump_ends_a_cycle_of_handlers_and_a_call_does_not() {
    let source = |call: &str| {
        format!(
            "use tailwise::{{Landing, Next, handler, jump}};
struct Machine {{ code: Vec<fn(&mut Machine, usize) -> Next<'_, u8>>, landing: Landing }}
macro_rules! handlers {{ ($($name:ident),*) => {{$(
    #[handler(machine.landing)]
    fn $name(machine: &mut Machine, at: usize) -> Next<'_, u8> {{
        std::hint::black_box(&mut [0u8; 500]);
        {call}
        jump!(machine.code[at](machine, at + 1))
    }}
)*}} }}
handlers!(first, second);
fn halt(_: &mut Machine, _: usize) -> Next<'_, u8> {{ Next::done(1) }}
fn main() {{
    let mut machine = Machine {{ code: vec![first, second, halt], landing: Landing::new() }};
    first(std::hint::black_box(&mut machine), 0).run();
}}"
        )
    };
    let project = Project::program("jumping", &source(""));
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    project.tailwise("check --untrusted").exits_with(0);
    let path = project.tailwise("stack second").exits_with(0).stdout;
    assert!(
        path.contains(": at most") && path.contains("the handlers that call one another"),
        "{path}"
    );
    for call in [
        "if at == 9 { return machine.code[at](machine, at + 1); }",
        "if at == 9 { machine.code[at](machine, 0).run(); }",
        "if at < 9 { machine.code[at](machine, at + 1).run(); } let at = 0;",
    ] {
        project.write("src/main.rs", &source(call));
        assert!(
            names(&project.findings("")).concat().contains("second"),
            "{call}"
        );
    }
    // Each of these levels can fill a window.
    project.append(
        "Cargo.toml",
        "[package.metadata.tailwise.accept]\n\"jumping::*\" = { depth = 200, reason = \"none\" }\n",
    );
    let report = project.tailwise("check").exits_with(1).stdout;
    assert!(report.contains("may go 200 levels deep"), "{report}");
}
