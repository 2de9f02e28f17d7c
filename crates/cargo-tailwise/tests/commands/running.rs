//! `run` and `test`: a program that works is left as it is, and an overflow is explained.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Outcome, Project, RUNTIME};

const DOWN: &str =
    "pub fn down(n: u64) -> u64 { if n == 0 { 0 } else { std::hint::black_box(down(n - 1)) + 1 } }";

const CRASHES: &str = r#"
use std::{env, ffi::c_void, hint::black_box, ptr, thread};
#[derive(Clone)]
enum Tree { Leaf, One(Box<Tree>), Many(Vec<Tree>) } // type
fn chain(is_mixed: bool) -> Tree {
    let nest = |tree, it: u32| if is_mixed && it.count_ones() % 2 == 0 { Tree::Many(vec![tree]) } else { Tree::One(Box::new(tree)) };
    (0..500_000).fold(Tree::Leaf, nest)
}
fn size(tree: &Tree) -> usize {
    match tree {
        Tree::Leaf => 1,
        Tree::One(inner) => black_box(step(inner)) + 1, // call
        Tree::Many(all) => all.iter().map(size).sum(),
    }
}
#[inline(always)]
fn step(tree: &Tree) -> usize { size(tree) } // inlined
#[inline(never)]
fn large() -> u8 { black_box(&[black_box(1); 9 << 20])[5] }
unsafe extern "C" {
    fn pthread_create(id: &mut usize, attributes: *const c_void, routine: extern "C" fn(usize) -> usize, argument: usize) -> i32;
    fn pthread_join(id: usize, result: *mut c_void) -> i32;
}
extern "C" fn foreign(_: usize) -> usize { size(&chain(false)) }
fn main() {
    match &*env::args().nth(1).unwrap() {
        "walk" => _ = black_box(size(&chain(false))), // way in
        "mixed" => _ = black_box(size(&chain(true))),
        "drop" => drop(chain(false)),
        "clone" => _ = black_box(chain(false).clone()),
        "large" => _ = black_box(large()),
        "named" => {
            let builder = thread::Builder::new().name("a-worker-with-a-long-name".into()).stack_size(256 << 10);
            _ = builder.spawn(|| size(&chain(false))).unwrap().join();
        }
        "foreign" => unsafe { let mut id = 0; pthread_create(&mut id, ptr::null(), foreign, 0); pthread_join(id, ptr::null_mut()); },
        "fault" => unsafe { ptr::write_volatile(8 as *mut u8, 1) },
        _ => std::process::abort(),
    }
}"#;

/// The report, after the checks that the program has ended as it does under cargo.
#[track_caller]
fn report(project: &Project, words: &str) -> String {
    let plain = project.command(env!("CARGO"), words).output().unwrap();
    let watched = project.tailwise_command(words).output().unwrap();
    assert!(!plain.status.success());
    assert_eq!(watched.status, plain.status);
    let stderr = String::from_utf8(watched.stderr).unwrap();
    stderr
        .find("\nerror: ")
        .map_or(String::new(), |it| stderr[it..].to_owned())
}

/// The place of the line with this comment.
fn place(comment: &str) -> String {
    format!(
        "src/main.rs:{}\n",
        CRASHES
            .lines()
            .position(|it| it.ends_with(comment))
            .unwrap()
            + 1
    )
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no {part:?} in its place in:\n{text}"))
            .1;
    }
}

#[test]
fn an_overflow_is_folded_and_any_other_crash_is_passed_on() {
    let project = Project::program("crashes", CRASHES);
    let walk = report(&project, "run -q -- walk");
    let (call, way_in) = (place("// call"), place("// way in"));
    assert_has(
        &walk,
        &[
            "thread `main`",
            "levels of this cycle",
            "crashes::size",
            &call,
            "inlined",
            &place("// inlined"),
            "crashes::main",
            &way_in,
        ],
    );
    assert_has(&walk, &["help: put `#[tailwise::deep]` on `size`"]);
    let finding = project
        .findings("")
        .into_iter()
        .find(|it| it["routes"].to_string().contains("step"))
        .unwrap();
    let route = finding["routes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["members"].to_string().contains("step"))
        .unwrap();
    assert_has(
        &walk,
        &[&format!("at {} bytes a level", route["bytes_per_level"])],
    );

    assert_has(
        &report(&project, "run -q mixed"),
        &["levels that differ", " × ", "crashes::size"],
    );
    assert_has(
        &report(&project, "run -q drop"),
        &[
            "drop_in_place::<Tree>",
            &place("// type"),
            "deep::Drop)]` on `Tree`",
        ],
    );
    assert_has(
        &report(&project, "run -q clone"),
        &["<Tree as Clone>::clone", "deep::Clone)]` on `Tree`"],
    );
    assert_has(
        &report(&project, "run -q large"),
        &[
            "no recursion",
            "9,437,",
            "crashes::large",
            "grow]` on `large`",
        ],
    );
    assert_has(
        &report(&project, "run -q named"),
        &[
            "thread `a-worker-with-a-long-name`",
            "256 KiB",
            "crashes::size",
        ],
    );
    assert_has(
        &report(&project, "run -q foreign"),
        &["a thread with no name", "crashes::size", "crashes::foreign"],
    );
    assert_eq!(report(&project, "run -q fault"), "");
    assert_eq!(report(&project, "run -q abort"), "");

    assert_has(
        &report(&project, "run -q --release walk"),
        &[
            "crashes::size",
            "src/main.rs:9\n",
            "no line tables",
            "on `size`",
        ],
    );
    let with_lines = report(
        &project,
        "run -q --release --config profile.release.debug=1 walk",
    );
    assert_has(
        &with_lines,
        &["crashes::size", &call, "inlined", "crashes::step", &way_in],
    );
}

#[test]
fn the_large_stack_is_followed_back_to_the_call() {
    let main = format!(
        "{DOWN}\n#[tailwise::grow] fn outer() {{ down(1 << 40); }}\nfn main() {{ tailwise::set_stack_limit(32 << 20); outer() }}"
    );
    let project = Project::program("crashes-on-large", &main);
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    let directory = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("commands/tailwise/fix");
    let stderr = Outcome::of(
        project
            .tailwise_command("run -q")
            .env("CARGO_TARGET_DIR", directory),
    )
    .stderr;
    assert_has(
        &stderr,
        &[
            "that it had switched to",
            "::down",
            "your call",
            "::outer",
            "src/main.rs:2",
        ],
    );
}

#[test]
fn the_test_is_named_in_full_and_doc_tests_stay_apart() {
    let source = format!(
        "/// ```\n/// assert_eq!(std::thread::current().name(), Some(\"main\"));\n/// ```\n{DOWN}
        #[cfg(test)] mod of_the_parser {{
            #[test] fn nesting_is_fine() {{}}
            #[test] fn nesting_on_its_own_thread() {{ super::down(1 << 40); }}
            #[test] fn nesting_on_another_thread() {{ std::thread::spawn(|| super::down(1 << 40)).join().unwrap(); }}
        }}"
    );
    let project = Project::library("crashing-tests", &source);
    let own = report(&project, "test -q --lib -- fine own");
    assert_has(
        &own,
        &[
            "the thread of the test `of_the_parser::nesting_on_its_own_thread`",
            "2 MiB",
            "::down",
        ],
    );
    let other = report(&project, "test -q --lib -- fine another");
    assert_has(
        &other,
        &[
            "a thread with no name, which the test `of_the_parser::nesting_on_another_thread` has started",
        ],
    );
    let doc_tests = project.tailwise("test -q --doc").exits_with(0);
    assert!(
        doc_tests.stdout.contains("1 passed") && !doc_tests.stdout.contains("WARNING"),
        "{doc_tests:?}"
    );
}

const ECHO: &str = r#"fn main() {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).unwrap();
    let variables: Vec<_> = std::env::vars().filter(|it| it.0.contains("PRELOAD") || it.0.contains("CARGO_TAILWISE")).collect();
    println!("{line:?} {:?} {variables:?} {}", std::env::args().skip(1).collect::<Vec<_>>(), std::fs::read_dir("/proc/self/fd").unwrap().count());
    eprintln!("done");
    if line == "wait\n" { std::thread::sleep(std::time::Duration::from_secs(60)); }
    std::process::exit(7)
}"#;

#[test]
fn a_program_that_works_has_its_streams_variables_signals_and_build() {
    let project = Project::program("echoes", ECHO);
    let words = "run -q -- --help --color -- x";
    let start = |mut command: std::process::Command, input: &str| {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        child
    };
    let plain = start(project.command(env!("CARGO"), words), "é\n")
        .wait_with_output()
        .unwrap();
    assert_eq!(plain.status.code(), Some(7));
    assert_eq!(
        start(project.tailwise_command(words), "é\n")
            .wait_with_output()
            .unwrap(),
        plain
    );
    let loud = project.tailwise("run").exits_with(7);
    assert!(!loud.stderr.contains("Compiling echoes"), "{}", loud.stderr);

    let mut waiting = start(project.tailwise_command(words), "wait\n");
    BufReader::new(waiting.stdout.take().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    kill_process(Pid::from_child(&waiting), Signal::TERM).unwrap();
    assert_eq!(
        waiting.wait().unwrap().signal(),
        Some(Signal::TERM.as_raw())
    );

    project.write(
        ".cargo/config.toml",
        "target.'cfg(all())'.runner = 'env LD_PRELOAD='",
    );
    let with_runner = project.tailwise("run -q").exits_with(7);
    assert!(
        with_runner.stdout.contains("LD_PRELOAD")
            && with_runner.stderr.contains("will not be explained"),
        "{with_runner:?}"
    );
    project.write(
        ".cargo/config.toml",
        "build.rustflags = ['-Ctarget-feature=+crt-static']",
    );
    let without_loader = project.tailwise("run -q --target host-tuple").exits_with(7);
    assert!(
        without_loader.stderr.contains("is static"),
        "{without_loader:?}"
    );
}

#[test]
fn a_fault_that_the_program_handles_is_no_overflow() {
    let main = r#"
        unsafe extern "C" { fn sigaction(signal: i32, new: *const [usize; 19], old: *mut [usize; 19]) -> i32; fn _exit(code: i32) -> !; }
        extern "C" fn handler(_: i32) { unsafe { _exit(5) } }
        fn main() { unsafe {
            let (mut action, mut old) = ([0; 19], [0; 19]);
            sigaction(11, std::ptr::null(), &mut action);
            action[0] = handler as *const () as usize;
            sigaction(11, &action, std::ptr::null_mut());
            sigaction(11, std::ptr::null(), &mut old);
            assert_eq!(old[0], action[0]);
            down(1 << 40);
        } }"#;
    let outcome = Project::program("handles-faults", &format!("{DOWN}{main}"))
        .tailwise("run -q")
        .exits_with(5);
    assert_eq!(outcome.stderr, "");
}
