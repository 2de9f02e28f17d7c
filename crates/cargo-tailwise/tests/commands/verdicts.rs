//! What `check` proves of a cycle, and the line that it shows where there is no proof.
//!
//! That no proof is wrong is the job of `bounds_oracle`.

use serde_json::Value;

use crate::project::{Project, RUNTIME, names};

const LIMITED: &str = "
const LIMIT: u32 = 100;
pub fn value(text: &[u8], depth: u32) -> Option<u32> {
    if depth >= LIMIT { return None; } // test
    let mut scratch = [1u8; 1_000];
    std::hint::black_box(&mut scratch);
    match text { [b'[', rest @ ..] => Some(value(rest, depth + 1)? + 1), _ => Some(0) }
}
";
const FEEDS_VALUE: &str =
    "fn main() { std::thread::spawn(|| value(&[b'['; 100_000], 0)).join().unwrap(); }";

const TREE: &str = "
#[derive(Clone, Debug)]
pub struct Tree(Vec<Tree>);
fn read(text: &mut std::str::Bytes, depth: u8) -> Tree {
    let mut items = Vec::new();
    while depth < 20 && text.next() == Some(b'[') { items.push(read(text, depth + 1)); }
    Tree(items)
}
pub fn parse(text: &str) -> Tree { read(&mut text.bytes(), 0) }
pub fn size(tree: &Tree) -> usize { 1 + tree.0.iter().map(size).sum::<usize>() }
";

#[track_caller]
fn cycle_of<'a>(cycles: &'a [Value], name: &str) -> &'a Value {
    let has = |it: &&Value| (it["members"].as_array().unwrap().iter()).any(|it| it["name"] == name);
    cycles
        .iter()
        .find(has)
        .unwrap_or_else(|| panic!("no `{name}` in {:?}", names(cycles)))
}

/// The source of the line that has this role in a verdict.
#[track_caller]
fn line_of(project: &Project, cycle: &Value, role: &str) -> String {
    let mut evidence = cycle["evidence"].as_array().unwrap().iter();
    let item = evidence
        .find(|it| it["role"] == role)
        .unwrap_or_else(|| panic!("{cycle:#}"));
    let source = project.read(item["file"].as_str().unwrap());
    source
        .lines()
        .nth(item["line"].as_u64().unwrap() as usize - 1)
        .unwrap()
        .to_owned()
}

/// The programs of the manual, each of which says in its first line what `check` makes of it.
#[test]
fn the_examples_of_the_manual_have_their_verdicts() {
    let page = std::fs::read_to_string(format!("{RUNTIME}/../../docs/bounds.md")).unwrap();
    let examples = page
        .split("```rust\n")
        .skip(1)
        .map(|it| it.split_once("```").unwrap().0);
    let examples: Vec<&str> = examples.collect();
    let modules = (0..)
        .zip(&examples)
        .map(|(index, it)| format!("pub mod example{index} {{\n{it}}}\n"));
    let project = Project::library("manual-bounds", &modules.collect::<String>());
    let cycles = project.cycles("");
    assert!(examples.len() >= 8);
    for (index, example) in examples.iter().enumerate() {
        let is_own = |it: &&Value| {
            it["members"][0]["path"]
                .as_str()
                .unwrap()
                .contains(&format!("example{index}::"))
        };
        let own: Vec<&Value> = cycles.iter().filter(is_own).collect();
        let open: Vec<&&Value> = own.iter().filter(|it| it["verdict"] != "bounded").collect();
        match example.lines().find(|it| it.contains("// <-")) {
            None => assert!(!own.is_empty() && open.is_empty(), "{example}{own:#?}"),
            Some(marked) => {
                let [finding] = open[..] else {
                    panic!("{example}{open:#?}")
                };
                let role = finding["evidence"][0]["role"].as_str().unwrap();
                assert_eq!(line_of(&project, finding, role), marked);
            }
        }
    }
}

#[test]
fn a_limit_passes_until_it_is_too_high_and_the_depth_that_is_said_to_fit_does() {
    let project = Project::program("proved-limit", &format!("{LIMITED}{FEEDS_VALUE}"));
    let summary = project.tailwise("check").exits_with(0).stdout;
    assert!(summary.contains("1 bounded"), "{summary}");
    project
        .tailwise("check --release --untrusted")
        .exits_with(0);
    assert_eq!(project.fix("--diff").exits_with(0).stdout, "");
    let [cycle] = &project.cycles("")[..] else {
        panic!()
    };
    assert_eq!(
        (&cycle["verdict"], &cycle["depth"]),
        (&"bounded".into(), &101.into())
    );
    assert!(line_of(&project, cycle, "test").ends_with("// test"));
    project.tailwise("check --stack-size 64KiB").exits_with(1);

    project.replace("src/main.rs", "= 100;", "= 64_000_000;");
    let [finding] = &project.findings("")[..] else {
        panic!()
    };
    assert_eq!(finding["verdict"], "too-deep");
    assert_eq!(project.findings("--release")[0]["verdict"], "too-deep");
    let fits = finding["overflow_depth"].as_u64().unwrap();
    assert!(project.cargo("run").stderr.contains("overflowed its stack"));
    project.replace("src/main.rs", "64_000_000", &(fits - 1).to_string());
    project.cargo("run").exits_with(0);
    project.tailwise("check").exits_with(0);
}

#[test]
fn a_count_that_wraps_past_its_test_or_that_a_caught_panic_refunds_is_no_limit() {
    let source = "
        pub fn wraps(text: &[u8], depth: u8) {
            let depth = depth.wrapping_add(1);
            if depth <= u8::MAX && let [b'[', rest @ ..] = text { wraps(rest, depth) }
        }
        thread_local!(static DEPTH: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        pub fn refunded(text: &[u8]) {
            if DEPTH.get() > 9 { return; }
            DEPTH.set(DEPTH.get() + 1);
            _ = std::panic::catch_unwind(|| { DEPTH.set(DEPTH.get() - 1); assert!(text[0] != b'['); DEPTH.set(DEPTH.get() + 1); });
            if let [b'[', rest @ ..] = text { refunded(rest) }
            DEPTH.set(DEPTH.get() - 1);
        }";
    assert_eq!(
        names(&Project::library("no-limits", source).findings("")),
        ["refunded", "wraps"]
    );
}

#[test]
fn a_test_in_a_predicate_is_not_said_to_be_skipped() {
    let source = "
        pub fn value(text: &[u8], depth: u32) -> Option<u32> {
            match text {
                [b'[', rest @ ..] if depth < 50 => Some(value(rest, depth + 1)? + 1),
                [b'-', rest @ ..] => Some(value(Some(rest).filter(|_| depth < 50)?, depth + 1)? + 1),
                _ => Some(0),
            }
        }";
    let project = Project::library("filtered", source);
    project.accept("value = { depth = 51, reason = 'both ways test it' }");
    project.tailwise("check").exits_with(0);
}

#[test]
fn limits_that_start_one_another_again_multiply() {
    let source = "
        pub fn file(text: &[u8]) { block(text, 0, 0) }
        fn block(text: &[u8], includes: u32, depth: u32) {
            match text {
                [b'{', rest @ ..] if depth < 1_000 => block(rest, includes, depth + 1),
                [b'#', rest @ ..] if includes < 500 => block(rest, includes + 1, 0),
                _ => {}
            }
            std::hint::black_box(text);
        }";
    let project = Project::library("multiplied", source);
    let [finding] = &project.findings("")[..] else {
        panic!()
    };
    assert!(
        finding["reason"]
            .as_str()
            .unwrap()
            .contains("the limits multiply, to 501 × 1,001"),
        "{finding:#}"
    );
    project.replace("src/lib.rs", "500", "5");
    assert_eq!(project.cycles("")[0]["depth"], 6 + 6 * 1_001);
}

#[test]
fn an_accepted_depth_that_the_code_contradicts_is_a_finding() {
    let project = Project::program("contradicted", &format!("{LIMITED}{FEEDS_VALUE}"));
    project.accept("value = { depth = 50, reason = 'LIMIT' }");
    let report = project.tailwise("check").exits_with(1).stdout;
    assert!(
        report.contains("contradicts its accepted `depth` of 50"),
        "{report}"
    );

    project.replace("Cargo.toml", "50", "100");
    project.tailwise("check").exits_with(0);
    project.replace(
        "src/main.rs",
        "_ => Some(0)",
        "\n[b'-', rest @ ..] => value(rest, depth), _ => Some(0)",
    );
    assert_eq!(project.findings("")[0]["evidence"][0]["role"], "skip");
}

#[test]
fn a_baseline_that_records_a_bounded_cycle_keeps_passing_and_loses_its_lines() {
    let project = Project::program("recorded-bound", &format!("{LIMITED}{FEEDS_VALUE}"));
    let recorded = "version = 1\npackages = [\"recorded-bound\"]\n\n[calls.recorded-bound]\n\"value -> value\" = 1\n";
    project.write("tailwise-baseline.toml", recorded);
    project.tailwise("check").exits_with(0);
    project.tailwise("check --deny-unused").exits_with(1);
    project.tailwise("check --write-baseline").exits_with(0);
    assert!(!project.read("tailwise-baseline.toml").contains("value"));
}

#[test]
fn a_library_names_the_setter_of_its_limit_and_a_program_that_calls_it_has_the_finding() {
    let source = "
        pub struct Reader { left: usize }
        impl Reader {
            pub fn new() -> Self { Self { left: 128 } }
            pub fn set_limit(&mut self, limit: usize) { self.left = limit; }
            pub fn value(&mut self, text: &[u8]) -> Option<u32> {
                self.left = self.left.checked_sub(1)?;
                let value = if let [b'[', rest @ ..] = text { self.value(rest) } else { Some(0) };
                self.left += 1;
                value
            }
        }";
    let [cycle] = &Project::library("settable", source).cycles("")[..] else {
        panic!()
    };
    assert_eq!(cycle["verdict"], "bounded");
    assert!(
        cycle["reason"]
            .as_str()
            .unwrap()
            .contains("`Reader::set_limit`")
    );

    let main =
        "fn main() {\nlet mut reader = reader::Reader::new();\n// here\nreader.value(b\"[\");\n}";
    let project = Project::program("sets-limit", main).with_dependency("reader", source);
    project.tailwise("check").exits_with(0);
    project.replace(
        "src/main.rs",
        "// here",
        "reader.set_limit(std::env::args().count());",
    );
    assert!(line_of(&project, &project.findings("")[0], "lift").contains("set_limit"));
}

#[test]
fn an_argument_of_a_library_has_a_default_only_if_it_is_a_limit() {
    let source = "
        pub fn factorial(n: u64) -> u64 { if n == 0 { 1 } else { n * factorial(n - 1) } }
        pub fn nth(text: &[u8], n: usize) -> Option<u8> { if n == 0 { Some(*text.first()?) } else { nth(&text[1..], n - 1) } }
        pub fn up_to(at: u64, end: u64) -> u64 { if at >= end { 0 } else { at + up_to(at + 1, end) } }
        pub fn within(text: &[u8], limit: u32) -> Result<u32, ()> {
            let left = limit.checked_sub(1).ok_or(())?;
            if let [b'[', rest @ ..] = text { Ok(within(rest, left)? + 1) } else { Ok(0) }
        }
        pub fn usual(text: &[u8]) { (factorial(5), nth(text, 1), up_to(0, 10), within(text, 64)); }";
    let findings = Project::library("defaults", source).findings("");
    assert_eq!(names(&findings), ["factorial", "nth", "up_to"]);
}

#[test]
fn a_type_of_a_library_says_who_can_make_it_deep() {
    let project = Project::library("nesting-library", TREE);
    project.tailwise("check").exits_with(0);
    let reason = || {
        let findings = project.findings("");
        cycle_of(&findings, "size")["reason"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    project.replace("src/lib.rs", "Tree(Vec<Tree>)", "Tree(pub Vec<Tree>)");
    assert!(reason().contains("only the library's callers"));
    let chain = "pub fn chain(text: &str) -> Tree { text.split('.').fold(parse(text), |all, _| Tree(vec![all])) }";
    project.append("src/lib.rs", chain);
    assert!(reason().contains("from their input"));
}

#[test]
fn holes_and_loops_come_first_and_the_walks_of_a_type_are_one_finding() {
    let main = "
        fn plain(n: usize) -> usize { let large = std::hint::black_box([n; 500]); if n == 0 { 0 } else { plain(n - 1) + large[0] } }
        fn main() {
            let mut tree = parse(\"[[\");
            for _ in std::env::args() { tree = Tree(vec![tree]); }
            println!(\"{:?} {} {}\", tree.clone(), size(&tree), plain(std::env::args().count()));
        }";
    let project = Project::program("ordered-verdicts", &format!("{TREE}{main}"));
    let [nested, plain] = &project.findings("")[..] else {
        panic!()
    };
    assert_eq!(nested["members"].as_array().unwrap().len(), 4);
    assert!(line_of(&project, nested, "loop").contains("for _ in"));
    assert_eq!(
        (&plain["verdict"], &plain["reason"]),
        (&"unbounded".into(), &Value::Null)
    );
}

#[test]
fn untrusted_passes_only_bounds_and_limits() {
    let source = "
        #[tailwise::deep] pub fn grown(n: u64) -> u64 { if n == 0 { 0 } else { grown(n - 1) + 1 } }
        #[tailwise::deep(limit = 50, error = ())]
        pub fn limited(n: u64) -> Result<u64, ()> { if n == 0 { Ok(0) } else { Ok(limited(n - 1)? + 1) } }
        #[tailwise::grow] pub fn outer(n: u64) -> u64 { sheltered(n) }
        fn sheltered(n: u64) -> u64 { if n == 0 { 0 } else { sheltered(n - 1) + 1 } }
        pub fn excused(n: u64) -> u64 { if n == 0 { 0 } else { excused(n - 1) + 1 } }
        pub fn stated(n: u64) -> u64 { if n == 0 { 0 } else { stated(n - 1) + 1 } }";
    let project = Project::library("untrusted", &format!("{LIMITED}{source}"));
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    project.accept("excused = 'small'\nstated = { depth = 9, reason = 'small' }");
    let summary = project.tailwise("check").exits_with(0).stdout;
    assert!(
        summary.contains("1 with no bound on the large stack"),
        "{summary}"
    );
    let cycles = project.cycles("");
    let verdicts = ["value", "grown", "limited", "sheltered", "excused"]
        .map(|it| &cycle_of(&cycles, it)["verdict"]);
    assert_eq!(
        verdicts,
        ["bounded", "guarded", "limited", "large-stack", "accepted"]
    );
    assert_eq!(
        names(&project.findings("--untrusted")),
        ["excused", "grown grown::{closure}", "sheltered"]
    );
}

#[test]
fn a_program_on_serde_json_is_green() {
    let main = r#"
        use serde_json::Value;
        fn count(value: &Value) -> usize {
            match value {
                Value::Array(items) => items.iter().map(count).sum(),
                Value::Object(map) => map.values().map(count).sum(),
                _ => 1,
            }
        }
        fn main() {
            let text = std::io::read_to_string(std::io::stdin()).unwrap();
            let mut value: Value = serde_json::from_str(&text).unwrap();
            // here
            println!("{} {value} {value:#} {value:?} {}", count(&value), value.clone() == value);
        }"#;
    let project = Project::program("on-serde-json", main);
    project.append(
        "Cargo.toml",
        "[dependencies]\nserde_json = { version = '1', features = ['unbounded_depth'] }\n",
    );
    project.tailwise("check --untrusted").exits_with(0);
    let lifts = "let mut reader = serde_json::Deserializer::from_str(&text);
        reader.disable_recursion_limit();
        value = reader.into_iter().next().unwrap().unwrap();";
    project.replace("src/main.rs", "// here", lifts);
    cycle_of(&project.findings(""), "count");
}
