//! What `check` finds, and what it says about it.

use serde_json::{Value, json};

use crate::COUNT;
use crate::project::{Outcome, Project, names};

/// The report in a fixed order and without what differs between compilers and targets.
fn without_sizes(report: &str) -> String {
    let line = |line: &str| {
        let cut = ["at depth", "each level takes", ", through"]
            .iter()
            .find_map(|mark| line.find(mark));
        cut.map_or(line.to_owned(), |cut| format!("{}…", &line[..cut]))
    };
    let block = |block: &str| block.lines().map(line).collect::<Vec<_>>().join("\n");
    let mut blocks: Vec<String> = report.split("\n\n").map(block).collect();
    blocks.sort();
    blocks.join("\n\n")
}

fn outline(findings: &[Value]) -> String {
    let line = |finding: &Value| {
        let first = &finding["members"][0];
        format!(
            "{}:{:02} {} certain={} sized={} {}",
            first["file"].as_str().unwrap(),
            first["line"].as_u64().unwrap(),
            finding["kind"].as_str().unwrap(),
            finding["certain"],
            !finding["bytes_per_level"].is_null(),
            names(std::slice::from_ref(finding))[0],
        )
    };
    let mut lines: Vec<String> = findings.iter().map(line).collect();
    lines.sort();
    lines.join("\n")
}

#[test]
fn each_kind_of_cycle_is_found_and_nothing_else() {
    let project = Project::fixture("cycles");
    let report = project.tailwise("check").exits_with(1).stdout;
    insta::assert_snapshot!("report", without_sizes(&report));

    let findings = project.findings("");
    insta::assert_snapshot!("outline", outline(&findings));
    let depths = findings
        .iter()
        .map(|each| each["overflow_depth"].as_u64().unwrap_or(u64::MAX));
    assert!(depths.is_sorted());
}

/// The variable names the compilers, as a list of paths like `PATH`.
#[test]
#[ignore = "needs TAILWISE_OTHER_RUSTC"]
fn other_compilers_give_the_same_findings() {
    for name in ["cycles", "generics", "macros", "protected"] {
        let project = Project::fixture(name);
        project.replace("Cargo.toml", &format!("\"{name}\""), "\"other-compilers\"");
        let expected = outline(&project.findings(""));
        for rustc in std::env::split_paths(&std::env::var_os("TAILWISE_OTHER_RUSTC").unwrap()) {
            let mut check = project.tailwise_command("check --message-format json");
            let found = Outcome::of(check.env("RUSTC", &rustc)).findings();
            assert_eq!(outline(&found), expected, "{name} with {rustc:?}");
        }
    }
}

/// The target needs its std, but no linker.
#[test]
#[ignore = "needs `rustup target add x86_64-pc-windows-msvc`"]
fn the_findings_for_msvc_are_the_same() {
    for name in ["cycles", "generics", "indirect", "macros", "protected"] {
        let project = Project::fixture(name);
        project.replace("Cargo.toml", &format!("\"{name}\""), "\"for-msvc\"");
        let found = project.findings("--target x86_64-pc-windows-msvc");
        assert_eq!(outline(&found), outline(&project.findings("")), "{name}");
    }
}

#[test]
fn a_call_on_an_object_or_a_pointer_leads_to_all_that_can_be_there_and_no_more() {
    let findings = Project::fixture("indirect").findings("");
    let (own, in_std): (Vec<_>, Vec<_>) = findings.into_iter().partition(|each| {
        each["members"][0]["path"]
            .as_str()
            .unwrap()
            .starts_with("indirect")
    });
    insta::assert_snapshot!("indirect", outline(&own));
    let in_std = names(&in_std);
    assert!(
        matches!(&in_std[..], [next, drop] if next.contains("<Chain as Iterator>::next") && drop.contains("drop_in_place::<Chain>")),
        "{in_std:?}"
    );
}

#[test]
fn objects_and_pointers_are_followed_inside_a_dependency() {
    let pool = "use std::{pin::Pin, sync::Mutex};
        struct Job(unsafe fn(*mut ()), *mut ());
        unsafe impl Send for Job {}
        static JOBS: Mutex<Vec<Job>> = Mutex::new(Vec::new());
        pub fn queue<F: FnOnce()>(work: F) {
            unsafe fn run<F: FnOnce()>(work: *mut ()) { unsafe { Box::from_raw(work.cast::<F>())() } }
            JOBS.lock().unwrap().push(Job(run::<F>, Box::into_raw(Box::new(work)).cast()));
        }
        pub fn help() {
            let job = JOBS.lock().unwrap().pop();
            if let Some(Job(run, work)) = job { unsafe { run(work) } }
        }
        pub async fn all(futures: Vec<Pin<Box<dyn Future<Output = u8>>>>) -> u8 {
            for each in futures { each.await; }
            0
        }";
    let program = "use std::{pin::Pin, task::{Context, Waker}};
        fn walk() -> Pin<Box<dyn Future<Output = u8>>> { Box::pin(async { pool::all(vec![walk()]).await }) }
        fn job() { pool::help() }
        fn main() {
            pool::queue(job);
            pool::help();
            let _ = walk().as_mut().poll(&mut Context::from_waker(Waker::noop()));
        }";
    let project = Project::program("uses-pool", program).with_dependency("pool", pool);
    assert_eq!(names(&project.findings("")), ["job", "walk::{async block}"]);
}

#[test]
fn what_a_macro_wrote_is_followed_and_has_its_real_name() {
    insta::assert_snapshot!(
        "written_by_macros",
        outline(&Project::fixture("macros").findings(""))
    );
}

#[test]
fn no_number_of_instances_hides_a_cycle() {
    let user = |n| {
        format!(
            "pub struct Leaf{n}; impl Visit for Leaf{n} {{ fn visit<V>(&self) {{}} }}
        pub fn user{n}<V>(leaves: Vec<(Leaf{n},)>) {{ leaves.visit::<V>() }}\n"
        )
    };
    let source = "pub trait Visit { fn visit<V>(&self); }
        impl<T: Visit> Visit for Vec<T> { fn visit<V>(&self) { self[0].visit::<V>() } }
        impl<T: Visit> Visit for (T,) { fn visit<V>(&self) { self.0.visit::<V>() } }
        pub struct Tree(pub &'static Vec<(Tree,)>);
        impl Visit for Tree { fn visit<V>(&self) { self.0.visit::<V>() } }\n";
    let project = Project::library(
        "many-instances",
        &(source.to_owned() + &(0..2100).map(user).collect::<String>()),
    );
    let cycles = names(&project.findings(""));
    assert!(
        cycles
            .iter()
            .any(|members| members.contains("<Tree as Visit>::visit")),
        "{cycles:?}"
    );
}

#[test]
fn among_namesakes_in_a_generic_the_recursive_call_is_underlined() {
    let project = Project::library(
        "underlined",
        "use std::hash::{Hash, Hasher};
pub enum Value { None, List(&'static Value), Text(String) }
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::None => 0u8.hash(state),
            Value::List(each) => each.hash(state),
            Value::Text(each) => each.hash(state),
        }
    }
}",
    );
    let report = project.tailwise("check").exits_with(1).stdout;
    assert!(report.contains("src/lib.rs:7:39"), "{report}");
}

#[test]
fn generics_without_an_instance_are_told_from_their_namesakes() {
    insta::assert_snapshot!(
        "generics",
        outline(&Project::fixture("generics").findings(""))
    );
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn predicted_sizes_are_the_real_ones() {
    let project = Project::fixture("depths");
    for flags in ["", "--release"] {
        let findings = project.findings(flags);
        let measured = project.cargo(&format!("run {flags}")).exits_with(0).stdout;
        assert_eq!(measured.lines().count(), 11);
        for (name, real) in measured.lines().map(|line| line.rsplit_once(' ').unwrap()) {
            let routes = findings
                .iter()
                .flat_map(|it| it["routes"].as_array().unwrap());
            let own = routes.filter(|it| it["members"][0] == name);
            let bytes = own.filter_map(|it| it["bytes_per_level"].as_u64()).max();
            let ratio = bytes.expect(name) as f64 / real.parse::<f64>().unwrap();
            assert!((0.9..1.1).contains(&ratio), "{name} {flags}: {ratio}");
        }
    }
}

#[test]
fn a_finding_in_json() {
    let project = Project::library("json-shape", COUNT);
    let [finding] = &project.findings("--stack-size 64KiB")[..] else {
        panic!()
    };
    let bytes = finding["bytes_per_level"].as_u64().unwrap();
    let expected = json!({
        "members": [{"name": "count", "path": "json_shape::count", "file": "src/lib.rs", "line": 1}],
        "package": "json-shape",
    "functions": ["json_shape::count"],
    "kind": "direct",
        "certain": true,
        "bytes_per_level": bytes,
        "overflow_depth": 65536 / bytes,
        "verdict": "unbounded",
        "depth": null,
        "reason": null,
        "evidence": [],
        "suggestion": "put `#[tailwise::deep]` on `count`",
        "routes": [{"members": ["count"], "bytes_per_level": bytes, "overflow_depth": 65536 / bytes}],
    });
    assert_eq!(*finding, expected);
}

#[test]
fn a_call_that_the_optimiser_removes_is_still_a_finding() {
    let [finding] = &Project::library("optimised", COUNT).findings("--release")[..] else {
        panic!()
    };
    assert!(finding["bytes_per_level"].is_null() && finding["overflow_depth"].is_null());
}

#[test]
fn callbacks_through_a_dependency_are_followed() {
    let project = Project::library(
        "caller",
        "pub struct Walker;
        impl engine::Visitor for Walker { fn visit(&self, n: u8) { engine::walk(self, n) } }
        pub fn start() { engine::walk(&Walker, 3) }
        pub fn by_closure(n: u16) { engine::with(&|| by_closure(n - 1)) }
        pub fn by_pointer(n: u32) { engine::call(by_pointer, n) }
        pub fn outside(n: u64) -> u64 { engine::count(n) }",
    );
    project.append("Cargo.toml", "[dependencies]\nengine.path = \"engine\"\n");
    project.write("engine/Cargo.toml", &crate::project::manifest("engine"));
    let engine = "pub trait Visitor { fn visit(&self, n: u8); }
        pub fn walk(visitor: &dyn Visitor, n: u8) { visitor.visit(n) }
        pub fn with(work: &dyn Fn()) { work() }
        pub fn call(work: fn(u32), n: u32) { work(n) }\n";
    project.write("engine/src/lib.rs", &(engine.to_owned() + COUNT));
    assert_eq!(
        names(&project.findings("")),
        [
            "<Walker as Visitor>::visit",
            "by_closure by_closure::{closure}",
            "by_pointer",
            "count"
        ]
    );
}

#[test]
fn a_hand_written_drop_makes_the_glue_uncertain() {
    let project = Project::library(
        "unlinked",
        "pub struct List(Option<Box<Node>>);
        struct Node(Option<Box<Node>>);
        impl Drop for List {
            fn drop(&mut self) { while let Some(mut node) = self.0.take() { self.0 = node.0.take(); } }
        }
        impl List {
            pub fn push(&mut self) { self.0 = Some(Box::new(Node(self.0.take()))) }
            pub fn clear(&mut self) { self.0 = None }
        }",
    );
    let [finding] = &project.findings("")[..] else {
        panic!()
    };
    assert_eq!(
        (&finding["kind"], &finding["certain"]),
        (&json!("drop"), &json!(false))
    );
}

#[test]
fn thousands_of_functions_in_one_cycle() {
    let function = |n| {
        format!(
            "pub fn f{n}(n: u64) {{ if n > 0 {{ f{}(n - 1) }} }}\n",
            (n + 1) % 3000
        )
    };
    let project = Project::library("long-cycle", &(0..3000).map(function).collect::<String>());
    let [finding] = &project.findings("")[..] else {
        panic!()
    };
    assert_eq!(finding["members"].as_array().unwrap().len(), 3000);
    assert_eq!(finding["suggestion"], "put `#[tailwise::deep]` on `f0`");
}

#[test]
fn the_output_of_other_macros_is_followed() {
    let project = Project::library(
        "with-macros",
        "use serde::{Deserialize, Serialize};
        #[derive(Serialize, Deserialize)]
        pub enum Flat { A { name: String }, B(u8, u8), C(Vec<u8>) }
        #[derive(Serialize, Deserialize)]
        pub struct Nested { inner: Vec<Nested>, flat: Flat }

        #[async_trait::async_trait]
        pub trait Task: Sync { async fn run(&self) -> u8; }
        pub struct Retry(pub &'static dyn Task);
        #[async_trait::async_trait]
        impl Task for Retry { async fn run(&self) -> u8 { self.0.run().await + 1 } }",
    );
    let dependencies =
        "async-trait = \"0.1\"\nserde = { version = \"1\", features = [\"derive\"] }\n";
    project.append("Cargo.toml", &format!("[dependencies]\n{dependencies}"));
    insta::assert_snapshot!("macros", outline(&project.findings("")));
}

#[test]
fn a_file_that_is_included_as_text_has_no_types() {
    let project = Project::library(
        "as-text",
        "pub const TEXT: &str = include_str!(\"text.rs\");",
    );
    project.write("src/text.rs", "pub struct Tree<T>(T, pub Vec<Tree<T>>);");
    project.tailwise("check").exits_with(0);
    project.append("src/lib.rs", "pub mod text;");
    project.tailwise("check").exits_with(1);
}

#[test]
fn names_that_resemble_others_hide_nothing() {
    let project = Project::library(
        "namesakes",
        "pub struct Graph<T>(T);
        impl Graph<u8> {
            fn is_caller(&self, n: u8) -> bool { self.0 == n }
            pub fn depth(&self, n: u8) -> u8 { if self.is_caller(n) { 0 } else { self.depth(n - 1) + 1 } }
        }
        impl<T> Graph<T> {
            pub fn first(&self) { fn go<T>(_: &T) {} go(&self.0) }
            pub fn second(&self) { fn go<T>(node: &T) { go(node) } go(&self.0) }
            pub fn third(&self) { fn go<T>(_: &T) {} go(&self.0) }
            pub fn same(&self) {
                fn same<T>(node: &T) { same(node) }
                same(&self.0)
            }
        }
        pub fn token<const C: char>(n: u8) -> u8 { token::<'('>(n) + 1 }",
    );
    assert_eq!(
        names(&project.findings("")),
        [
            "Graph::depth",
            "Graph::same::same",
            "Graph::second::go",
            "token"
        ]
    );
}
