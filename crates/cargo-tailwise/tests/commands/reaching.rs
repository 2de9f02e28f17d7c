//! The whole program: dependencies, the large stack, frames that are too large, and what is left out.

use serde_json::json;

use crate::COUNT;
use crate::project::{Project, RUNTIME, names};

const ENGINE: &str = "
    pub fn walk(n: u32) -> u32 { if n == 0 { 0 } else { walk(n - 1) + 1 } }
    pub fn start(n: u32) -> u32 { walk(n) }
    pub fn unused(n: u32) -> u32 { if n == 0 { 0 } else { unused(n - 1) + 1 } }
    pub struct List(pub Option<Box<List>>);
";

const MAIN: &str = "fn main() {
    let mut numbers = vec![engine::start(std::process::id()), 1];
    numbers.sort();
    numbers.sort_unstable();
    drop(std::collections::BTreeSet::from_iter(numbers).clone());
    std::env::args().fold(None, |it, _| Some(Box::new(engine::List(it))));
}";

#[test]
fn the_cycles_that_a_program_reaches_in_a_dependency_have_a_line_each() {
    let project = Project::program("reaching", MAIN).with_dependency("engine", ENGINE);
    let findings = project.findings("");
    assert_eq!(names(&findings), ["drop_in_place::<List>", "walk"]);
    assert!(findings.iter().all(|each| each["package"] == "engine"));
    let walk = findings
        .iter()
        .find(|each| each["kind"] == "direct")
        .unwrap();
    assert_eq!(
        walk["path"][0],
        json!({"name": "main", "file": "src/main.rs", "line": 2})
    );
    assert_eq!(walk["path"][1]["name"], "engine::start");

    let report = project.tailwise("check").exits_with(1).stdout;
    assert_eq!(report.matches("warning: in engine, ").count(), 2);
    assert!(
        report.matches("help: ").count() == 2 && report.contains("src/main.rs:"),
        "{report}"
    );

    assert_eq!(
        project.tailwise("check --no-deps").exits_with(0).stdout,
        "no unprotected recursion\nnot checked: the release profile; cycles in dependencies\n"
    );
    // Without the crate's name, a pattern speaks of the package's own code.
    project.accept("'walk' = 'x'\n'engine::List::drop' = 'x'");
    assert_eq!(names(&project.findings("")), ["walk"]);
    project.replace("Cargo.toml", "'walk'", "'engine::*'");
    project.tailwise("check --deny-unused").exits_with(0);
    project
        .tailwise("check --deny-unused --no-deps")
        .exits_with(0);
}

#[test]
fn a_cycle_is_protected_if_every_way_to_it_passes_grow() {
    let main = format!(
        "{COUNT} fn main() {{ tailwise::grow(|| count(engine::start(std::hint::black_box(3)).into())); }}"
    );
    let project = Project::program("sheltered", &main).with_dependency("engine", ENGINE);
    project.append("Cargo.toml", &format!("tailwise.path = {RUNTIME:?}\n"));
    let summary = project.tailwise("check").exits_with(0).stdout;
    let levels = summary
        .strip_prefix(
            "no unprotected recursion, 2 with no bound on the large stack, which holds at least ",
        )
        .and_then(|rest| rest.split(' ').next())
        .unwrap_or_else(|| panic!("{summary}"));
    let levels: u64 = levels.replace(',', "").parse().unwrap();

    project.replace(
        "src/main.rs",
        "tailwise::grow(||",
        "count(1); tailwise::grow(||",
    );
    assert_eq!(names(&project.findings("")), ["count"]);

    // A new thread has a stack of its own.
    project.write(
        "src/main.rs",
        &main.replace(
            "count(engine::start(std::hint::black_box(3)).into())",
            "std::thread::spawn(|| count(engine::start(std::hint::black_box(3)).into()))",
        ),
    );
    let findings = project.findings("--stack-size 1GiB");
    assert_eq!(names(&findings), ["count", "walk"]);
    assert_eq!(findings[0]["overflow_depth"], levels);
}

#[test]
fn frames_that_do_not_fit_together_are_a_finding_without_recursion() {
    let project = Project::program(
        "large-frames",
        "use std::hint::black_box;
        fn inner() { let mut table = [0u8; 700_000]; black_box(&mut table); }
        fn outer() { let mut table = [0u8; 500_000]; black_box(&mut table); inner(); inner(); }
        fn main() { outer() }",
    );
    project.tailwise("check").exits_with(0);
    for flags in ["--stack-size 1MiB", "--stack-size 1MiB --release"] {
        let [finding] = &project.findings(flags)[..] else {
            panic!("{flags}")
        };
        assert_eq!(finding["kind"], "frames");
        let bytes = finding["bytes_needed"].as_u64().unwrap();
        assert!((1_200_000..1_210_000).contains(&bytes), "{bytes}");
    }
    project.accept("inner = 'the main thread has 8 MiB'");
    project
        .tailwise("check --stack-size 1MiB --deny-unused")
        .exits_with(0);
}

#[test]
fn a_guard_covers_only_a_level_that_fits_its_margin() {
    let source = |bytes: u32| {
        format!(
            "#[tailwise::deep] pub fn eval(n: u32) -> u32 {{ step(n) }}
            fn step(n: u32) -> u32 {{
                let mut scratch = [0u8; {bytes}];
                std::hint::black_box(&mut scratch);
                if n == 0 {{ 0 }} else {{ eval(n - 1) + 1 }}
            }}"
        )
    };
    let project = Project::library("margin", &source(400_000));
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    project.tailwise("check").exits_with(0);
    project.write("src/lib.rs", &source(1_500_000));
    let findings = project.findings("");
    assert_eq!(findings.len(), 1);
    assert!(findings[0]["kind"] == "margin" && findings[0]["members"][0]["name"] == "step");
}

#[test]
fn a_drop_that_only_callers_can_reach_says_so() {
    let project = Project::library("left-to-callers", "pub struct List(pub Option<Box<List>>);");
    let says_so =
        || (project.tailwise("check").exits_with(1).stdout).contains("only its callers are left");
    assert!(says_so());
    project.append("src/lib.rs", "pub fn consume(_: List) {}");
    assert!(!says_so());
}

#[test]
fn the_last_line_says_what_was_left_out() {
    let project = Project::library(
        "left-out",
        "unsafe extern \"C\" { safe fn deflate(); }
        /// ```
        /// ```
        pub fn compress() { deflate() }
        pub fn all<I: std::slice::SliceIndex<str>>(_: I) {}
        #[test] fn works() {}",
    );
    project.append(
        "Cargo.toml",
        "[features]\ndefault = [\"on\"]\non = []\noff = []\n[workspace]\nmembers = [\"other\"]\n",
    );
    project.write("other/Cargo.toml", &crate::project::manifest("other"));
    project.write("other/src/lib.rs", "");
    project.write("build.rs", "fn main() {}");
    project.write("examples/demo.rs", "fn main() {}");
    let last = |flags| {
        project
            .tailwise(flags)
            .exits_with(0)
            .stdout
            .lines()
            .last()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        last("check"),
        "not checked: the release profile; the member `other`; the feature `off`; the target `demo`; \
         unit tests; doc tests; 1 public generic (`-v` names them); \
         the build script of `left-out`; the C function `deflate`"
    );
    assert_eq!(
        last("check --all-features --all-targets --release --workspace -v"),
        "not checked: the dev profile; doc tests; 1 public generic (`all`); \
         the build script of `left-out`; the C function `deflate`"
    );
}

/// A script stands in for a compiler whose output has changed.
#[test]
#[cfg(unix)]
fn a_compiler_that_hides_a_kind_of_cycle_is_not_trusted() {
    use std::os::unix::fs::PermissionsExt;

    use crate::project::Outcome;

    let project = Project::library("distrust", "");
    project.write(
        "rustc.sh",
        "#!/bin/sh
        case \"$*\" in *'--crate-name canary'*)
            echo >> \"$(dirname \"$0\")/trials\"
            [ -n \"$HIDE\" ] && sed -i.old 's/Box::pin(by_future(n - 1)).await/n/' src/lib.rs
        esac
        exec rustc \"$@\"",
    );
    let script = project.root.join("rustc.sh");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    let check = |hide: &str| {
        let mut command = project.tailwise_command("check --target-dir out");
        Outcome::of(command.env("RUSTC", &script).env("HIDE", hide))
    };
    check("yes").fails_with("recursion by `async` is missed");
    check("").exits_with(0);
    let trials = project.read("trials");
    check("").exits_with(0);
    assert_eq!(project.read("trials"), trials);
}

#[test]
fn a_cycle_is_filed_under_the_package_that_closes_it() {
    let generic = "pub trait Node { fn visit(&self); }
        pub fn walk(it: &impl Node) { one(it) } fn one(it: &impl Node) { two(it) } fn two(it: &impl Node) { it.visit() }";
    let tree =
        "pub struct Tree; impl generic::Node for Tree { fn visit(&self) { generic::walk(self) } }
        pub fn start() { generic::walk(&Tree) }";
    let main = "fn main() {
        tree::start();
        let mut numbers: Box<dyn Iterator<Item = u8>> = Box::new(0..1);
        numbers = Box::new(numbers.skip(0));
        numbers.next();
    }";
    let project = Project::program("closing", main).with_dependency("tree", tree);
    project.append(
        "tree/Cargo.toml",
        "[dependencies]\ngeneric.path = 'generic'\n",
    );
    project.write(
        "tree/generic/Cargo.toml",
        &crate::project::manifest("generic"),
    );
    project.write("tree/generic/src/lib.rs", generic);
    for finding in project.findings("") {
        let is_in_tree = finding["members"].to_string().contains("walk");
        assert_eq!(
            finding["package"],
            if is_in_tree { "tree" } else { "closing" }
        );
    }
    let report = project.tailwise("check").stdout;
    assert!(
        report.contains("in std, as closing uses it") && report.contains("\"tree::*\""),
        "{report}"
    );
}

#[test]
fn the_methods_of_a_wrapper_are_one_finding_and_each_has_its_baseline_line() {
    let shapes = "pub trait Shape { fn area(&self) -> u8; fn sides(&self) -> u8; }
        pub struct Moved(pub &'static dyn Shape);
        impl Shape for Moved { fn area(&self) -> u8 { self.0.area() } fn sides(&self) -> u8 { self.0.sides() } }
        pub fn moved(inner: &'static dyn Shape) -> &'static dyn Shape { Box::leak(Box::new(Moved(inner))) }";
    let source = "pub fn measure(it: &'static dyn shapes::Shape) -> u8 { shapes::moved(it).area() + shapes::moved(it).sides() }";
    let project = Project::library("wrapping", source).with_dependency("shapes", shapes);
    assert_eq!(
        names(&project.findings("")),
        ["<Moved as Shape>::area <Moved as Shape>::sides"]
    );
    let first_version =
        "version = 1\npackages = ['wrapping']\n[cycles.shapes]\n'shapes::Moved::area' = 1\n";
    project.write("tailwise-baseline.toml", first_version);
    project.tailwise("check").exits_with(1);
    project.append("tailwise-baseline.toml", "'shapes::Moved::sides' = 1\n");
    project.tailwise("check --deny-unused").exits_with(0);
}

#[test]
fn a_derived_parser_that_runs_only_under_grow_is_no_finding() {
    let main = "#[derive(serde::Deserialize)] struct Rule { _inner: Vec<Rule> }
        #[tailwise::grow] fn main() { serde_json::from_str::<Rule>(\"\").ok(); }";
    let project = Project::program("derived-below-grow", main);
    let serde = "serde = { version = '1', features = ['derive'] }\nserde_json = '1'";
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n{serde}\n"),
    );
    let summary = project.tailwise("check").exits_with(0).stdout;
    assert!(
        summary.ends_with("not checked: the release profile\n"),
        "{summary}"
    );
}

#[test]
fn c_calls_back_at_once_unless_it_is_known_to_wait() {
    let project = Project::library(
        "c-callbacks",
        r#"unsafe extern "C" { safe fn atexit(_: extern "C" fn()); safe fn each_thread(_: extern "C" fn()); }
        pub extern "C" fn later() { atexit(later) }
        pub extern "C" fn now() { each_thread(now) }"#,
    );
    assert_eq!(names(&project.findings("")), ["now"]);
}

#[test]
fn an_incremental_build_has_the_findings_and_sizes_of_a_whole_one() {
    let module = |name, bytes| {
        format!("pub mod {name} {{ pub fn down<T>(it: T) {{ _ = std::hint::black_box([0_u8; {bytes}]); down(it) }}
            pub fn plain() {{ _ = std::hint::black_box([0_u8; {bytes}]); plain() }} }}\n")
    };
    let project = Project::library("incremental", "");
    let check = |incremental| {
        let mut command = project.tailwise_command("check --message-format json");
        crate::project::Outcome::of(command.env("CARGO_INCREMENTAL", incremental))
    };
    for (changed, count) in [
        (module("b", 500), 4),
        ("syntax error".to_owned(), 0),
        (module("b", 900), 4),
        (String::new(), 2),
    ] {
        project.write("src/lib.rs", &(module("a", 100) + &changed));
        let (incremental, whole) = (check("1").stdout, check("0").stdout);
        assert_eq!((incremental.lines().count(), &incremental), (count, &whole));
    }
}
