use crate::{FAILING, NUMBERS, assert_has, file, steps};

#[track_caller]
fn assert_refused(source: &str, arguments: &[&str], parts: &[&str]) {
    let output = file(source).run(arguments);
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (2, ""),
        "{}",
        output.stderr
    );
    assert_has(&output.stderr, parts);
}

/// Returns the trace up to the failure.
#[track_caller]
fn failed(arguments: &[&str], message: &str) -> String {
    let output = file(FAILING).run(&[&["trace", "a.rs"], arguments].concat());
    assert_eq!(output.code, 1, "{}", output.stderr);
    assert_has(&output.stderr, &[message]);
    output.stdout
}

#[test]
fn a_file_that_is_missing_or_does_not_parse() {
    assert_refused("", &["explain", "b.rs"], &["cannot read b.rs"]);
    assert_refused(
        "// f\rfn f() { f() }\r",
        &["explain", "a.rs"],
        &["CR alone"],
    );
    assert_refused(
        "fn f() {\n let = 1; }",
        &["explain", "a.rs"],
        &["does not parse", "a.rs:2:6"],
    );
    assert_refused(
        "\nfn f() {",
        &["trace", "a.rs", "f()"],
        &["does not parse", "a.rs:2:8"],
    );
}

#[test]
fn a_file_that_nests_too_deeply() {
    let source = format!(
        "const X: u8 = {}1{};",
        "(".repeat(100_000),
        ")".repeat(100_000)
    );
    assert_refused(&source, &["explain", "a.rs"], &["more than 1000 deep"]);
}

#[test]
fn an_unknown_function() {
    assert_refused(
        NUMBERS,
        &["explain", "a.rs", "--function=fob"],
        &["no function `fob`", "`fact`, `gcd`"],
    );
    assert_refused(
        NUMBERS,
        &["growth", "a.rs", "fob(n)"],
        &["cannot find function `fob`", "`fact`, `gcd`"],
    );
}

#[test]
fn code_that_does_not_compile() {
    assert_refused(
        NUMBERS,
        &["trace", "a.rs", "fact(3"],
        &["not a Rust expression"],
    );
    assert_refused(
        NUMBERS,
        &["trace", "a.rs", "fact(true)"],
        &["`fact(true)` does not compile", "EXPR:1:6"],
    );
    assert_refused(
        "fn f() -> u8 { f() + true }",
        &["trace", "a.rs", "f()"],
        &["a.rs does not compile", "a.rs:1:20"],
    );
    assert_refused(
        NUMBERS,
        &["growth", "a.rs", "fact(3)"],
        &["does not use `n`"],
    );
}

#[test]
fn an_output_never_overwrites_the_source() {
    assert_refused(
        NUMBERS,
        &["trace", "a.rs", "fact(1)", "--html=./a.rs"],
        &["is a Rust file"],
    );
    assert_refused(
        NUMBERS,
        &["growth", "a.rs", "fact(n)", "--svg=no/plot.svg"],
        &["does not exist"],
    );
}

#[test]
fn a_panic() {
    let trace = failed(&["brittle(6)"], "panicked at a.rs:2:5: five is unlucky");
    assert_eq!(
        steps(&trace),
        [
            "brittle(6)",
            "1 + brittle(5)",
            "2 calls so far, peak depth 2"
        ]
    );
}

#[test]
fn an_overflow() {
    let trace = failed(
        &["runaway(0)", "--stack-size=256KiB"],
        "overflowed the stack of 256 KiB at depth",
    );
    assert_has(
        &trace,
        &["1 + runaway(1)", "cut from the middle", "calls so far"],
    );
}

#[test]
fn too_much_memory() {
    let trace = failed(
        &["greedy(0, &mut vec![])", "--memory=8MiB"],
        "passed the memory cap of 8 MiB",
    );
    assert_has(&trace, &["8 calls so far"]);
}

#[test]
fn an_exit() {
    failed(&["quitter(1)"], "ended the process (exit status: 7)");
}

#[test]
fn growth_shows_the_sizes_before_an_endless_run() {
    let output = file(FAILING).run(&["growth", "a.rs", "stuck(n)", "--n=1,2,3,4", "--timeout=1"]);
    assert_eq!(output.code, 1);
    assert_has(&output.stderr, &["at n = 3, `stuck(n)` timed out"]);
    assert_has(&output.stdout, &["stopped", "#[deep]", " ns"]);
}

#[cfg(target_os = "linux")]
mod processes {
    use std::process::Stdio;
    use std::time::{Duration, Instant};
    use std::{fs, thread};

    use rustix::process::{Pid, Signal, kill_process};

    use crate::{FAILING, Folder, assert_has, file};

    /// It notes its own id and that of a child, and then never ends.
    const ENDLESS: &str = r#"
        let child = std::process::Command::new("sleep").arg("300").spawn().unwrap();
        std::fs::write("draft", format!("{} {}", child.id(), std::process::id())).unwrap();
        std::fs::rename("draft", "ids").unwrap();
        stuck(4)"#;

    fn wait_until(seconds: u64, is_done: impl Fn() -> bool) {
        let started = Instant::now();
        while !is_done() {
            assert!(started.elapsed() < Duration::from_secs(seconds));
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn assert_all_ended(folder: &Folder) {
        for id in folder.read("ids").split(' ') {
            let status = || fs::read_to_string(format!("/proc/{id}/stat"));
            wait_until(30, || {
                status().map_or(true, |status| status.contains(") Z "))
            });
        }
    }

    #[test]
    fn a_timeout_leaves_none() {
        let folder = file(FAILING);
        let output = folder.run(&["trace", "a.rs", ENDLESS, "--timeout=1"]);
        assert_has(&output.stderr, &["timed out"]);
        assert_has(&output.stdout, &["1 + stuck(3)", "2 calls so far"]);
        assert_all_ended(&folder);
    }

    #[test]
    fn an_interrupt_leaves_none() {
        let folder = file(FAILING);
        let mut command = folder.command(&["trace", "a.rs", ENDLESS, "--timeout=300"]);
        let child = command.stderr(Stdio::piped()).spawn().unwrap();
        wait_until(300, || folder.path("ids").exists());
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_has(&String::from_utf8_lossy(&output.stderr), &["interrupted"]);
        assert_all_ended(&folder);
        folder.assert_no_scratch_files();
    }

    #[test]
    fn no_signal_leaves_cargo_or_what_it_has_started() {
        let script = r#"fn main() {
            let child = std::process::Command::new("sleep").arg("300").spawn().unwrap();
            let cargo = std::os::unix::process::parent_id();
            std::fs::write("draft", format!("{} {} {cargo}", child.id(), std::process::id())).unwrap();
            std::fs::rename("draft", "ids").unwrap();
            std::thread::sleep(std::time::Duration::from_secs(300));
        }"#;
        let folder = Folder::with(&[
            ("Cargo.toml", "package = { name = 'p', edition = '2024' }"),
            ("build.rs", script),
            ("src/lib.rs", ""),
        ]);
        for (arguments, signal) in [
            (&["check"][..], Signal::KILL),
            (&["check"], Signal::TERM),
            (&["explain", "src/lib.rs"], Signal::KILL),
        ] {
            let mut child = folder
                .command(arguments)
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            wait_until(300, || folder.path("ids").exists());
            kill_process(Pid::from_child(&child), signal).unwrap();
            child.wait().unwrap();
            assert_all_ended(&folder);
            fs::remove_file(folder.path("ids")).unwrap();
        }
    }
}

#[test]
#[cfg(unix)]
fn a_path_that_climbs_above_the_root_is_not_copied() {
    let folder = crate::Folder::with(&[("data.txt", "text")]);
    let path = "../".repeat(40) + folder.path("data.txt").to_str().unwrap();
    let source = format!("const DATA: &str = include_str!({path:?}); fn f(n: u8) {{ f(n) }}");
    assert_refused(&source, &["trace", "a.rs", "f(1)"], &["above the root"]);
}

/// A program built by rustc alone is the oracle.
#[test]
fn a_panic_has_the_column_that_it_has_without_probes() {
    let folder = file(
        "mod m { pub(crate) mod k {\n\tpub fn f(n: u8, _: &str) -> u8 { if n == 0 { g(\"漢é\") / n } else { 1 + f(n - 1, \"\") } }
        fn g(_: &str) -> u8 { 1 } } }
        mod n { fn a(n: u8) -> u8 { if n == 0 { panic!() } else { b(n) } } pub fn b(n: u8) -> u8 { a(n - 1) } }
        fn even(n: u8) -> bool {\n odd(n - 1) }\nfn odd(n: u8) -> bool { even(n) }
        fn main() { match std::env::args().count() { 1 => m::k::f(1, \"\"), 2 => n::b(1), _ => even(1) as u8 }; }",
    );
    let run = |program: &std::path::Path, arguments: &[&str]| {
        let mut command = std::process::Command::new(program);
        let output = command.args(arguments).current_dir(&folder.files).output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    run("rustc".as_ref(), &["a.rs", "--edition=2024"]);
    for (count, expression) in ["m::k::f(1, \"\")", "n::a(1)", "even(1)"]
        .into_iter()
        .enumerate()
    {
        let real = run(&folder.path("a"), &vec!["x"; count]);
        let place = &real[real.find("panicked at").unwrap()..]
            .lines()
            .next()
            .unwrap();
        let html = if count == 2 {
            "--html=page.html"
        } else {
            "--lines=9"
        };
        assert_has(
            &folder.run(&["trace", "a.rs", expression, html]).stderr,
            &[place],
        );
        if count == 2 {
            // The run itself, its plain side, and the loop in a module of its own.
            assert_eq!(folder.read("page.html").matches(place).count(), 3);
        }
    }
}
