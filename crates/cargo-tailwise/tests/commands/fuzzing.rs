//! `fuzz`. A search is interrupted once it has found what it must, so no test waits for its time.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::project::{Outcome, Project};

const PARSER: &str = r#"
pub enum Sum { One, Add(Box<Sum>, Box<Sum>) }
impl Sum {
    pub fn value(&self) -> u8 {
        let large = std::hint::black_box([1; 200]);
        match self { Sum::One => large[0], Sum::Add(left, right) => left.value() | right.value() }
    }
}
struct Parser<'a>(&'a str);
pub fn parse(text: &str) -> Option<Sum> { Parser(text.strip_prefix("a=")?).sum() }
impl Parser<'_> {
    fn eat(&mut self, word: &str) -> bool { self.0.strip_prefix(word).map(|rest| self.0 = rest).is_some() }
    fn sum(&mut self) -> Option<Sum> {
        let mut sum = self.atom()?;
        while self.eat("+") { sum = Sum::Add(Box::new(sum), Box::new(self.atom()?)); }
        Some(sum)
    }
    fn atom(&mut self) -> Option<Sum> {
        println!("noise");
        assert!(!self.eat("!"));
        while self.0.starts_with('%') { std::hint::black_box(0); }
        if self.eat("^") { std::hint::black_box(Vec::<u8>::with_capacity(1 << 40)); }
        if self.eat("[") { return self.sum(); }
        if self.eat("<") { return self.limited(0); }
        if self.eat("@") { endless(1); }
        self.keywords();
        self.eat("1").then_some(Sum::One)
    }
    fn keywords(&mut self) { if self.eat("notwithstanding ") { self.keywords() } }
    fn limited(&mut self, depth: u32) -> Option<Sum> { if depth < 100 && self.eat("<") { self.limited(depth + 1) } else { None } }
}
fn endless(n: u8) -> u8 { if n == 0 { 0 } else { endless(std::hint::black_box(n)) + 1 } }
"#;

/// The results up to the one with which each of the `wanted` functions is in one, and stderr.
fn fuzz_until(
    project: &Project,
    flags: &str,
    expression: &str,
    wanted: &[&str],
) -> (Vec<Value>, String) {
    let mut command =
        project.tailwise_command(&format!("fuzz --message-format json {flags} --time 240"));
    let mut child = command
        .arg(expression)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut results, mut missing): (Vec<Value>, _) = (Vec::new(), wanted.to_vec());
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        results.push(serde_json::from_str(&line.unwrap()).unwrap());
        let before = missing.len();
        missing.retain(|it| {
            !results.last().unwrap()["functions"]
                .to_string()
                .contains(it)
        });
        if missing.is_empty() && before > 0 {
            kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        }
    }
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(
        missing.is_empty() && output.status.code() == Some(1),
        "{missing:?}\n{results:#?}\n{stderr}"
    );
    (results, stderr)
}

/// Each printed test compiles, and overflows under plain cargo.
fn assert_tests_overflow(project: &Project, root: &str, results: &[Value]) {
    results
        .iter()
        .for_each(|it| project.append(root, it["test"].as_str().unwrap()));
    for result in results {
        let input = std::path::Path::new(result["input"].as_str().unwrap());
        assert_eq!(input.metadata().unwrap().len(), result["size"]);
        let run = project.cargo(&format!(
            "test --tests {}",
            input.file_name().unwrap().display()
        ));
        assert!(
            run.stderr.contains("overflowed its stack"),
            "{result:#}\n{}",
            run.stderr
        );
    }
}

#[test]
fn each_cycle_gets_an_input_past_panics_hangs_and_allocations() {
    let project = Project::library("fuzzed", "mod parser;\r\npub use parser::parse;\r\n");
    project.write("src/parser.rs", PARSER);
    let wanted = [
        "::atom",
        "::value",
        "drop_in_place",
        "::keywords",
        "::endless",
    ];
    let (results, summary) = fuzz_until(&project, "", "parse(text).map(|it| it.value())", &wanted);
    assert_eq!(results.len(), wanted.len(), "{results:#?}");
    let pattern = |name| {
        results
            .iter()
            .find(|it| it["functions"].to_string().contains(name))
            .unwrap()["pattern"]
            .as_str()
            .unwrap()
    };
    assert!(
        pattern("::atom").starts_with(r#""a=" + "[" × "#),
        "{results:#?}"
    );
    assert_eq!(pattern("::endless"), r#""a=@""#);
    assert!(results.iter().all(|it| it["verdict"] == "unbounded"));
    assert_eq!(summary.matches("  confirmed ").count(), 4, "{summary}");
    assert!(summary.contains("1 cycle that `check` passes"), "{summary}");
    assert_eq!(
        project.read("src/lib.rs"),
        "mod parser;\r\npub use parser::parse;\r\n"
    );
    assert_tests_overflow(&project, "src/lib.rs", &results);

    let listing = project.tailwise("fuzz").exits_with(0).stdout;
    assert!(
        listing.contains("  parser::parse(text)  reaches "),
        "{listing}"
    );
}

#[test]
fn a_seed_leads_through_a_checksum_to_a_walk_that_needs_closing_bytes() {
    let main = "#![no_std]
        extern crate std;
        use std::vec::Vec;
        struct Node(Vec<Node>);
        fn read(bytes: &[u8]) -> Option<Node> {
            let (head, rest) = bytes.split_at_checked(8)?;
            (head.iter().fold(7u64, |sum, &it| sum.wrapping_mul(31).wrapping_add(it as u64)) % 1_000_003 == SUM).then_some(())?;
            let mut open: Vec<Node> = Vec::new();
            for &byte in rest {
                match byte {
                    0x81 => open.push(Node(Vec::new())),
                    0xff => { let node = open.pop()?; match open.last_mut() { Some(outer) => outer.0.push(node), None => return Some(node) } }
                    _ => std::process::exit(1),
                }
            }
            None
        }
        fn main() { read(&[]); }\n";
    let sum = b"TAILWISE".iter().fold(7u64, |sum, &it| {
        sum.wrapping_mul(31).wrapping_add(it.into())
    }) % 1_000_003;
    let project = Project::program("fuzzed-bytes", &main.replace("SUM", &sum.to_string()));
    project.replace("Cargo.toml", "2024", "2015");
    project.replace("src/main.rs", "#![no_std]", "\u{feff}#![no_std]");
    std::fs::write(project.root.join("seed"), b"TAILWISE\x81\x81\xff\xff").unwrap();
    let (results, _) = fuzz_until(
        &project,
        "--stack-size 256KiB --seed seed",
        "read(bytes)",
        &["drop_in_place"],
    );
    assert!(
        results[0]["pattern"]
            .as_str()
            .unwrap()
            .contains(r#"b"\xff" × "#),
        "{results:#?}"
    );
    assert_tests_overflow(&project, "src/main.rs", &results);
}

#[test]
fn nothing_found_is_no_proof_and_a_mistake_is_a_failure() {
    let source = "pub fn first(text: &[u8]) -> u8 { match text { [_, rest @ ..] if rest.len() < 40 => first(rest) | 1, _ => 0 } }";
    let project = Project::library("fuzzed-in-vain", source);
    let fuzz = |flags: &str, expression: &str| {
        Outcome::of(
            project
                .tailwise_command(&format!("fuzz {flags} --time 2"))
                .arg(expression),
        )
    };
    let summary = fuzz("", "first(bytes)").exits_with(0).stdout;
    assert!(
        summary.contains("not confirmed  src/lib.rs:1: `first` recurses")
            && summary.contains("proves nothing"),
        "{summary}"
    );

    fuzz("", "first(").fails_with("no Rust expression");
    fuzz("", "first(b\"\")").fails_with("neither `text` nor `bytes`");
    fuzz("", "first(text)").fails_with("mismatched types");
    fuzz("--seed missing", "first(bytes)").fails_with("a seed cannot be read");
    fuzz("--bin other", "first(bytes)").fails_with("choose among `--lib`");
}
