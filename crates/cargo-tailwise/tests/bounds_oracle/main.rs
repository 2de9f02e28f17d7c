//! The proofs against their oracle: generated programs with limits, most of them with a fault put in,
//! must never run deeper than `check` says they can.
//!
//! `BOUNDS_ORACLE_SEED` and `BOUNDS_ORACLE_CASES` choose the cases of the ignored test.

mod arguments;
mod chains;
mod counters;
mod dice;
mod lists;
#[path = "../commands/project.rs"]
mod project;
mod published;
mod trees;

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use dice::Dice;
use project::{Project, manifest};
use serde_json::Value;

const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bounds_oracle/probe");
const CASES_IN_A_PACKAGE: u64 = 100;
/// No limit in a case is near this, so a run that gets here is as deep as its input.
const OVERFLOWS: u64 = 200;

/// The seeds from here on are those of loops that nest.
const CHAINS: u64 = 1 << 32;

/// The seeds of the cases of each sort.
#[derive(Debug, Default)]
struct Tally {
    intact: Vec<u64>,
    /// Those that are intact, and findings all the same.
    unproved: Vec<u64>,
    overflowing: Vec<u64>,
    faults: Vec<String>,
}

/// Returns whether a fault was put in.
fn generate(seed: u64) -> (String, bool) {
    let mut dice = Dice::new(seed);
    let source = match seed % 10 {
        _ if seed >= CHAINS => chains::case(&mut dice),
        0..=3 => counters::case(&mut dice),
        4 => arguments::case(&mut dice),
        5..=7 => trees::case(&mut dice),
        8 => trees::wrappers(&mut dice),
        _ => lists::case(&mut dice),
    };
    (source, dice.has_fault())
}

/// The package stays in `target/tmp/bounds-oracle`, with a file for each case.
fn package(seeds: Range<u64>) -> Project {
    let name = format!("bounds{}", seeds.start);
    let project = Project::at(
        Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("bounds-oracle")
            .join(&name),
    );
    let tables = format!(
        "[workspace]\n[profile.dev.package.probe]\nopt-level = 2\n[dependencies]\nprobe.path = '{PROBE}'\n"
    );
    project.write("Cargo.toml", &(manifest(&name) + &tables));
    let (mut modules, mut calls) = (String::new(), String::new());
    for seed in seeds {
        let imports = "use std::{cell::*, collections::*, hint::black_box, mem, rc::Rc, sync::{*, atomic::*}};\nuse probe::*;\n";
        project.write(
            &format!("src/case{seed}.rs"),
            &(imports.to_owned() + &generate(seed).0),
        );
        modules += &format!("mod case{seed};\n");
        calls += &format!("\"{seed}\" => case{seed}::run,\n");
    }
    project.write(
        "src/main.rs",
        &format!("#![allow(warnings, overflowing_literals)]\n{modules}fn main() {{\n\
             probe::observe(match &*std::env::args().nth(1).unwrap() {{\n{calls}_ => panic!(),\n}})\n}}\n"),
    );
    project
}

/// The greatest depth of each function of a case, in a real run.
fn depths(program: &str, seed: u64) -> Vec<(String, u64)> {
    let output = Command::new(program)
        .arg(seed.to_string())
        .output()
        .unwrap();
    assert!(output.status.success(), "case {seed}: {output:?}");
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    let pairs = lines.map(|it| it.split_once(' ').unwrap());
    pairs
        .map(|it| (it.0.to_owned(), it.1.parse().unwrap()))
        .collect()
}

fn compare(seeds: Range<u64>, tally: &mut Tally) {
    let project = package(seeds.clone());
    let cycles = project.cycles("");
    let built = project
        .cargo("build --message-format json")
        .exits_with(0)
        .stdout;
    let mut messages = built
        .lines()
        .map(|it| serde_json::from_str::<Value>(it).unwrap());
    let program = messages
        .find_map(|it| it["executable"].as_str().map(str::to_owned))
        .unwrap();
    for seed in seeds {
        let depths = depths(&program, seed);
        let has_member = |cycle: &Value, end: &str| {
            let mut paths = cycle["members"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["path"].as_str().unwrap());
            paths.any(|it| it.contains(&format!("::case{seed}::")) && it.ends_with(end))
        };
        let is_open = |it: &&Value| it["verdict"] != "bounded";
        let is_green = !cycles.iter().filter(is_open).any(|it| has_member(it, ""));
        for (name, depth) in &depths {
            let own = || {
                cycles
                    .iter()
                    .filter(|it| has_member(it, &format!("::{name}")))
            };
            let bound = own()
                .map(|it| {
                    it["depth"]
                        .as_u64()
                        .filter(|_| !is_open(&it))
                        .unwrap_or(u64::MAX)
                })
                .max();
            // Where a proof has cut a group, its finding names only the rest of it.
            if *depth > bound.unwrap_or(if is_green { 1 } else { u64::MAX }) {
                tally.faults.push(format!(
                    "case {seed}: `{name}` goes {depth} deep, and its bound is {bound:?}"
                ));
            }
        }
        tally
            .overflowing
            .extend(depths.iter().any(|it| it.1 >= OVERFLOWS).then_some(seed));
        if !generate(seed).1 {
            tally.intact.push(seed);
            tally.unproved.extend((!is_green).then_some(seed));
        }
    }
}

fn judge(seeds: Range<u64>) {
    let mut tally = Tally::default();
    for start in seeds.clone().step_by(CASES_IN_A_PACKAGE as usize) {
        compare(start..seeds.end.min(start + CASES_IN_A_PACKAGE), &mut tally);
    }
    let Tally {
        intact,
        unproved,
        overflowing,
        faults,
    } = tally;
    println!(
        "{} overflow; of {} with no fault, these are not proved: {unproved:?}",
        overflowing.len(),
        intact.len()
    );
    assert!(faults.is_empty(), "{faults:#?}");
    // A `check` that proved nothing would pass, and so would cases that never go deep.
    assert!(unproved.len() * 5 <= intact.len() && overflowing.len() * 4 >= seeds.count());
}

#[test]
fn no_run_is_deeper_than_its_bound() {
    judge(0..2 * CASES_IN_A_PACKAGE);
}

#[test]
fn no_chain_is_longer_than_its_bound() {
    judge(CHAINS..CHAINS + 60);
}

#[test]
#[ignore = "takes about ten minutes"]
fn many_cases() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first = number("BOUNDS_ORACLE_SEED", 1_000);
    judge(first..first + number("BOUNDS_ORACLE_CASES", 5_000));
}
