//! `fuzz` on published parsers, beside libFuzzer alone. Each test prints a row for each parser.
//!
//! `FUZZ_SURVEY` keeps only the parsers that it names, and `FUZZ_SURVEY_COMMAND` is another build of the command.
#![cfg(target_os = "linux")]

mod parsers;
#[path = "../commands/project.rs"]
mod project;

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use parsers::Parser;
use project::{Outcome, Project};

const LIMIT: u64 = 60;
/// How long the search goes on after its first input, and on a repaired version.
const ONWARD: u64 = 8;

/// Those of cargo-fuzz, without a sanitizer.
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Cllvm-args=-sanitizer-coverage-stack-depth \
    -Copt-level=1 -Cdebuginfo=0 -Clto=off -Cllvm-args=-opt-disable=tailcallelim";

fn chosen() -> impl Iterator<Item = Parser> {
    let names = env::var("FUZZ_SURVEY").ok();
    parsers::all().filter(move |it| {
        names
            .as_ref()
            .is_none_or(|names| names.split(' ').any(|name| name == it.name))
    })
}

fn package(parser: &Parser, version: &str) -> Project {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("fuzz-survey/{}-{version}", parser.name));
    let project = Project::existing(root);
    project.write("Cargo.toml", &parser.manifest(version));
    project.write("src/lib.rs", "");
    project
}

/// The inputs that are found. The search is interrupted a while after the first.
fn fuzz(parser: &Parser, version: &str, seconds: u64) -> Vec<Value> {
    let program =
        env::var("FUZZ_SURVEY_COMMAND").unwrap_or(env!("CARGO_BIN_EXE_cargo-tailwise").into());
    let project = package(parser, version);
    let mut command = project.command(
        &program,
        &format!("fuzz --message-format json --time {seconds}"),
    );
    let log = std::fs::File::create(project.root.join("log")).unwrap();
    let mut child = command
        .arg(parser.expression)
        .stdout(Stdio::piped())
        .stderr(log)
        .spawn()
        .unwrap();
    let (id, mut inputs) = (Pid::from_child(&child), Vec::new());
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        if inputs.is_empty() && seconds == LIMIT {
            thread::spawn(move || {
                thread::sleep(Duration::from_secs(ONWARD));
                kill_process(id, Signal::INT)
            });
        }
        inputs.push(serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    }
    if child.wait().unwrap().code() != Some(i32::from(!inputs.is_empty())) {
        println!("{}", project.read("log"));
    }
    let first = inputs
        .first()
        .map_or("none".into(), |it| format!("{} s", it["seconds"]));
    println!(
        "{} {version}: {first}, {} in all",
        parser.name,
        inputs.len()
    );
    inputs.iter().for_each(|it| {
        println!(
            "    {} s, {}: {}",
            it["seconds"],
            it["verdict"],
            it["pattern"].as_str().unwrap()
        )
    });
    inputs
}

/// `fuzz` is an oracle of `check`.
fn assert_each_lies_in_a_finding(inputs: &[Value]) {
    let strays: Vec<&Value> = inputs
        .iter()
        .filter(|it| it["verdict"] != "unbounded" && it["verdict"] != "too-deep")
        .collect();
    assert!(strays.is_empty(), "{strays:#?}");
}

#[test]
#[ignore = "it needs the registry, and a quarter of an hour"]
fn known_overflows() {
    let all: Vec<Vec<Value>> = chosen().map(|it| fuzz(&it, it.version, LIMIT)).collect();
    let mut times: Vec<f64> = all
        .iter()
        .map(|it| {
            it.first()
                .map_or(f64::INFINITY, |it| it["seconds"].as_f64().unwrap())
        })
        .collect();
    times.sort_by(f64::total_cmp);
    let found = times.iter().filter(|it| it.is_finite()).count();
    println!(
        "{found} of {} are found, with a median of {} s",
        times.len(),
        times[times.len() / 2]
    );
    assert_each_lies_in_a_finding(&all.concat());
}

#[test]
#[ignore = "it needs the registry, and a quarter of an hour"]
fn repaired_versions() {
    let all = chosen().filter_map(|it| Some(fuzz(&it, it.repaired?, ONWARD)));
    assert_each_lies_in_a_finding(&all.flatten().collect::<Vec<Value>>());
}

/// It gets inputs of up to 64 KiB and 2 MiB of stack, and is started again after a hang or a large allocation.
#[test]
#[ignore = "it needs the registry, and half an hour"]
fn libfuzzer_alone() {
    for parser in chosen() {
        let project = Project::at(
            package(&parser, parser.version)
                .root
                .with_added_extension("alone"),
        );
        project.write(
            "Cargo.toml",
            &format!(
                "{}libfuzzer-sys = '0.4'\n[[bin]]\nname = 'alone-{}'\npath = 'main.rs'\n",
                parser.manifest(parser.version),
                parser.name
            ),
        );
        let text = if parser.expression.contains("text") {
            "let Ok(text) = str::from_utf8(bytes) else { return };"
        } else {
            ""
        };
        let main = format!(
            "#![no_main]
            libfuzzer_sys::fuzz_target!(init: std::panic::set_hook(Box::new(|_| {{}})), |bytes: &[u8]| {{
                {text}
                _ = std::panic::catch_unwind(|| {{ std::hint::black_box(&{}); }});
            }});",
            parser.expression
        );
        project.write("main.rs", &main);
        project.write("corpus/empty", "");
        let target = project.root.with_file_name("alone-target");
        let mut build = project.command(env!("CARGO"), "build --target host-tuple");
        Outcome::of(
            build
                .env("RUSTFLAGS", COVERAGE)
                .env("CARGO_TARGET_DIR", &target),
        )
        .exits_with(0);
        let built = target.read_dir().unwrap().map(|it| {
            it.unwrap()
                .path()
                .join(format!("debug/alone-{}", parser.name))
        });
        let (program, start) = (
            built.filter(|it| it.exists()).last().unwrap(),
            Instant::now(),
        );
        let mut has_overflowed = false;
        while !has_overflowed && let Some(left @ 1..) = LIMIT.checked_sub(start.elapsed().as_secs())
        {
            let line = format!(
                "ulimit -s 2048; exec timeout -s KILL {left} \"$0\" corpus -max_len=65536 -len_control=0 -timeout=2"
            );
            let status = project
                .command("sh", "-c")
                .arg(line)
                .arg(&program)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()
                .unwrap();
            has_overflowed = status.signal() == Some(Signal::SEGV.as_raw());
        }
        let time = if has_overflowed {
            format!("{:.1} s", start.elapsed().as_secs_f64())
        } else {
            "none".into()
        };
        println!("{} {}: {time}", parser.name, parser.version);
    }
}
