//! `fix --limit`. Each patched program runs beside the plain one, and then on deep input with a small stack.

use crate::project::{Outcome, Project, names};

/// `read` takes text, and returns something that has `Debug`.
const MAIN: &str = "
fn main() {
    let run = || std::io::stdin().lines().for_each(|it| println!(\"{:?}\", read(&it.unwrap())));
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}
";

const LISTS: &str = "#[derive(Debug)]
enum Error { TooDeep(usize), Unexpected }
struct Parser<'a> {
    text: &'a [u8],
    at: usize, // The next byte.
}
impl Parser<'_> {
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.text.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }
    fn value(&mut self) -> Result<usize, Error> {
        if self.eat(b'[') {
            // A list that fails is read again as a word.
            let start = self.at;
            return self.list().or_else(|error| if self.text[start..].starts_with(b\"?\") { self.at = start + 1; Ok(0) } else { Err(error) });
        }
        if self.eat(b'1') { Ok(1) } else { Err(Error::Unexpected) }
    }
    fn list(&mut self) -> Result<usize, Error> {
        let mut count = 0;
        while !self.eat(b']') {
            count += self.value()?;
        }
        Ok(count)
    }
}
fn read(text: &str) -> Result<usize, Error> {
    Parser { text: text.as_bytes(), at: 0 }.value()
}
";

const SUMS: &str = "#[derive(Debug)]
struct TooDeep;
#[derive(Clone)]
enum Expr { One, Add(Box<Expr>, Box<Expr>), List(Vec<Expr>) }
fn sum(text: &mut Peekable<Bytes>) -> Result<Expr, TooDeep> {
    let mut left = operand(text)?;
    while text.next_if_eq(&b'+').is_some() {
        left = Expr::Add(Box::new(left), Box::new(operand(text)?));
    }
    Ok(left)
}
fn operand(text: &mut Peekable<Bytes>) -> Result<Expr, TooDeep> {
    if text.next() != Some(b'(') { return Ok(Expr::One); }
    let mut items = vec![sum(text)?];
    while text.next() == Some(b',') { items.push(sum(text)?); }
    Ok(Expr::List(items))
}
fn height(expr: &Expr) -> Result<usize, TooDeep> {
    Ok(match expr {
        Expr::One => 0,
        Expr::Add(left, right) => 1 + height(left)?.max(height(right)?),
        Expr::List(items) => 1 + items.iter().map(|it| height(it).unwrap_or(0)).max().unwrap_or(0),
    })
}
fn read(text: &str) -> Result<usize, TooDeep> {
    let expr = sum(&mut text.bytes().peekable())?;
    height(&expr).and(height(&expr.clone()))
}
use std::{iter::Peekable, str::Bytes};
";

fn program(name: &str, source: &str) -> Project {
    Project::program(name, &(source.to_owned() + MAIN))
}

fn answers(project: &Project, inputs: &[&str]) -> Vec<String> {
    project.write("input", &inputs.join("\n"));
    let input = std::fs::File::open(project.root.join("input")).unwrap();
    let outcome = Outcome::of(project.command(env!("CARGO"), "run -q").stdin(input)).exits_with(0);
    outcome.stdout.lines().map(str::to_owned).collect()
}

/// Fixes it, and holds it to all that a patch promises. Returns the new source.
#[track_caller]
fn limited(project: &Project, flags: &str, ordinary: &[&str]) -> String {
    let lints = || {
        project
            .cargo("clippy -q --message-format short")
            .exits_with(0)
            .stderr
            .lines()
            .count()
    };
    let before = (
        project.read("Cargo.toml"),
        answers(project, ordinary),
        lints(),
    );
    project.fix(flags).exits_with(0);
    assert_eq!(
        (
            project.read("Cargo.toml"),
            answers(project, ordinary),
            lints()
        ),
        before
    );
    project.tailwise("check --untrusted").exits_with(0);
    let source = project.read("src/main.rs");
    project.fix(flags).exits_with(0);
    assert_eq!(project.read("src/main.rs"), source);
    source
}

fn nested(open: &str, close: &str, levels: usize) -> String {
    open.repeat(levels) + "1" + &close.repeat(levels)
}

#[test]
fn a_shared_state_gets_a_field_that_is_right_after_an_error() {
    let project = program("limit-field", LISTS);
    let flags = "--limit 20 --error Missing --error Error::TooDeep(self.at)";
    let diff = project.fix(&format!("--diff {flags}")).exits_with(0).stdout;
    insta::assert_snapshot!("limit_in_a_field", diff);
    let failed_lists = format!("[{}{}]", "[?".repeat(100), nested("[", "]", 19));
    limited(
        &project,
        flags,
        &["[1[11]]", "[[x", &failed_lists, &nested("[", "]", 20)],
    );
    let deep = [nested("[", "]", 21), nested("[", "]", 100_000)];
    assert_eq!(
        answers(&project, &[&deep[0], &deep[1]]),
        ["Err(TooDeep(21))"; 2]
    );
}

#[test]
fn a_loop_that_nests_counts_and_the_walks_get_no_edit() {
    let project = program("limit-loop", SUMS);
    let chain = |length: usize| "+1".repeat(length);
    let short_chains = format!("({})", vec!["1+1+1"; 500].join(","));
    let source = limited(
        &project,
        "--limit 30 --error TooDeep",
        &["1+(1,1+1)", &short_chains, &format!("1{}", chain(30))],
    );
    assert!(source.contains(&SUMS[SUMS.find("fn height").unwrap()..SUMS.find("fn read").unwrap()]));
    // Each chain is within the limit, and each stands on the one before.
    let stacked = "(".repeat(20) + "1" + &(chain(20) + ")").repeat(20);
    let deep = [
        format!("1{}", chain(31)),
        format!("1{}", chain(100_000)),
        stacked,
        nested("(", ")", 100_000),
    ];
    assert_eq!(
        answers(&project, &deep.each_ref().map(|it| &**it)),
        ["Err(TooDeep)"; 4]
    );
}

#[test]
fn a_public_function_keeps_its_signature_and_an_option_needs_no_error() {
    let source = "#![no_std]\r\n\r\n/// Größe.\r\npub fn depth<T: Default>(mut text: &[u8]) -> Option<u32> {\r\n\
        \ttext = text.trim_ascii_start();\r\n\tlet _: T = T::default();\r\n\
        \tif let [b'(', rest @ ..] = text { inner::<T>(rest) } else { Some(0) }\r\n}\r\n\r\n\
        fn inner<T: Default>(text: &[u8]) -> Option<u32> {\r\n\tSome(depth::<T>(text)? + 1)\r\n}\r\n";
    let project = Project::library("limit-public", &format!("\u{feff}{source}"));
    project.write(
        "tests/api.rs",
        "#[test] fn depths() {
        let depth: fn(&[u8]) -> Option<u32> = limit_public::depth::<u8>;
        assert_eq!([64, 65, 1 << 20].map(|it| depth(&vec![b'('; it])), [Some(64), None, None]);
    }",
    );
    project.fix("--limit 64").exits_with(0);
    project.cargo("test").exits_with(0);
    let patched = project.read("src/lib.rs");
    assert_eq!(
        patched.matches('\n').count(),
        patched.matches("\r\n").count()
    );
    insta::assert_snapshot!(
        "limit_in_a_parameter",
        patched.strip_prefix('\u{feff}').unwrap().replace('\r', "")
    );
}

#[test]
fn a_cycle_through_a_trait_of_another_crate_gets_a_thread_local() {
    let source = "#[derive(Debug)]
struct Depth(usize);
impl std::str::FromStr for Depth {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix('(') { Some(rest) => Ok(Self(rest.parse::<Self>()?.0 + 1)), None if text == \"x\" => Err(\"x\"), None => Ok(Self(0)) }
    }
}
fn read(text: &str) -> Result<Depth, &'static str> { text.parse() }
";
    let project = program("limit-thread-local", source);
    let failing = "(".repeat(8) + "x";
    assert!(
        limited(
            &project,
            "--limit 10 --error \"deep\"",
            &[&failing, &failing, "(((((((((1"]
        )
        .contains("thread_local!")
    );
    assert_eq!(
        answers(&project, &[&nested("(", "", 100_000), "(1"]),
        ["Err(\"deep\")", "Ok(Depth(1))"]
    );
}

#[test]
fn a_call_that_skips_a_limit_is_made_to_pass_it_in_the_same_way() {
    let with = |name: &str, counted: &str| {
        let source = format!(
            "struct Reader<'a> {{ text: &'a [u8], depth: usize, limit: usize }}
{counted}
impl Reader<'_> {{
    fn eat(&mut self, byte: u8) -> bool {{ self.text.strip_prefix(&[byte]).map(|rest| self.text = rest).is_some() }}
    fn unary(&mut self) -> Option<i64> {{
        if self.eat(b'-') {{ Some(-self.unary()?) }} else if self.eat(b'(') {{ self.group() }} else {{ Some(1) }}
    }}
}}
fn read(text: &str) -> Option<i64> {{ Reader {{ text: text.as_bytes(), depth: 0, limit: 50 }}.group() }}"
        );
        program(name, &source)
    };
    let by_argument = "fn operand(text: &[u8], depth: u32) -> Option<i64> {
    match text {
        _ if depth > 50 => None,
        [b'(', rest @ ..] => operand(rest, depth + 1),
        [b'-', rest @ ..] => Some(-operand(rest, depth)?),
        [b'!', rest @ ..] => operand(rest, 0),
        _ => Some(1),
    }
}
fn read(text: &str) -> Option<i64> { operand(text.as_bytes(), 0) }";
    let projects = [
        program("limit-skip-argument", by_argument),
        with(
            "limit-skip-field",
            "impl Reader<'_> { fn group(&mut self) -> Option<i64> {
            self.depth += 1;
            let value = if self.depth > self.limit { None } else { self.unary() };
            self.depth -= 1;
            value
        } }",
        ),
        with(
            "limit-skip-macro",
            "macro_rules! down { ($it:expr, $call:expr) => {{
            if $it.depth > $it.limit { return None; }
            $it.depth += 1; let value = $call; $it.depth -= 1; value
        }} }
        impl Reader<'_> { fn group(&mut self) -> Option<i64> { down!(self, self.unary()) } }",
        ),
        with(
            "limit-skip-guard",
            "use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
        static OPEN: AtomicUsize = AtomicUsize::new(0);
        struct Open;
        impl Drop for Open { fn drop(&mut self) { OPEN.fetch_sub(1, Relaxed); } }
        fn open(limit: usize) -> Option<Open> {
            if OPEN.load(Relaxed) > limit { return None; }
            OPEN.fetch_add(1, Relaxed);
            Some(Open)
        }
        impl Reader<'_> { fn group(&mut self) -> Option<i64> {
            let _open = open(self.limit)?;
            Some(self.unary()? + self.depth as i64)
        } }",
        ),
        with(
            "limit-skip-closure",
            "impl Reader<'_> {
            fn down(&mut self, call: impl FnOnce(&mut Self) -> Option<i64>) -> Option<i64> {
                if self.depth > self.limit { return None; }
                self.depth += 1; let value = call(self); self.depth -= 1; value
            }
            fn group(&mut self) -> Option<i64> { self.down(|it| it.unary()) }
        }",
        ),
    ];
    for project in projects {
        // The limit of the flag would refuse this input.
        let source = limited(&project, "--limit 5", &[&nested("-(", "", 20)]);
        assert!(!source.contains("MAX_DEPTH"), "{source}");
        assert_eq!(answers(&project, &[&nested("-", "", 100_000)]), ["None"]);
    }
}

#[test]
fn a_number_that_counts_down_is_no_limit_and_a_closure_passes_the_count_on() {
    let source = "struct Engine;
impl Engine {
    fn count(&self, n: usize) -> Option<usize> {
        if n == 0 { return Some(0); }
        (0..1).map(|_| Self::wide(n, 0, 0, 0, 0, 0, self)).sum()
    }
    fn wide(n: usize, a: u8, b: u8, c: u8, d: u8, e: u8, engine: &Self) -> Option<usize> {
        Some(engine.count(n - 1)? + 1 + usize::from(a + b + c + d + e))
    }
}
fn read(text: &str) -> Option<usize> { Engine.count(text.parse().ok()?) }
";
    let project = program("limit-closure", source);
    limited(&project, "--limit 50", &["0", "49"]);
    assert_eq!(answers(&project, &["1000000"]), ["None"]);
}

#[test]
fn a_limit_that_can_be_turned_off_gets_no_second_one() {
    let source = "pub struct Reader { left: Option<u32> }
impl Reader {
    pub fn new(limit: Option<u32>) -> Self { Self { left: limit } }
    pub fn value(&mut self, text: &[u8]) -> Option<u32> {
        if let Some(left) = &mut self.left { *left = left.checked_sub(1)?; }
        let value = if let [b'[', rest @ ..] = text { self.value(rest) } else { Some(0) };
        if let Some(left) = &mut self.left { *left += 1; }
        value
    }
}
";
    let project = Project::library("limit-optional", source);
    let said = project.fix("--limit 64").exits_with(1).stderr;
    assert!(
        said.contains("it has a limit of its own at src/lib.rs:5"),
        "{said}"
    );
    assert_eq!(project.read("src/lib.rs"), source);
}

#[test]
fn what_cannot_take_a_limit_is_named_with_the_way_out() {
    let source = "pub fn plain(text: &[u8]) -> usize { if text.is_empty() { 0 } else { plain(&text[1..]) + 1 } }
pub fn other(text: &[u8]) -> Result<usize, u8> { if text.is_empty() { Ok(0) } else { Ok(other(&text[1..])? + 1) } }
pub fn fits(text: &[u8]) -> Result<usize, ()> { if text.is_empty() { Ok(0) } else { Ok(fits(&text[1..])? + 1) } }
";
    let project = Project::library("limit-left", source);
    project
        .fix("--limit 64 --error 1+")
        .fails_with("no Rust expression");
    project
        .fix("--limit 64 --error Missing")
        .fails_with("no function that needs the limit takes that error");
    assert_eq!(project.read("src/lib.rs"), source);
    let outcome = project.fix("--limit 64 --error () --message-format json");
    for text in [
        "`plain` returns `usize`, so it cannot fail",
        "no error fits `other`; pass `--error` with a value of `u8`",
    ] {
        assert!(outcome.stderr.contains(text), "{}", outcome.stderr);
    }
    let mut left = names(&outcome.findings());
    left.sort();
    assert_eq!(left, ["other", "plain"]);
    project.fix("--limit 64 --error ()").exits_with(1);
}

#[test]
fn a_limit_that_does_not_fit_is_refused_with_the_largest_that_does() {
    let source = "fn read(text: &str) -> Option<u8> {
    let scratch = std::hint::black_box([1u8; 3_000]);
    text.strip_prefix('(').map_or(Some(0), |rest| Some(read(rest)? ^ scratch[0]))
}
";
    let project = program("limit-too-high", source);
    let (before, fix) = (project.read("src/main.rs"), |limit: u32| {
        project.fix(&format!("--stack-size 240KiB --limit {limit}"))
    });
    let said = fix(1_000).exits_with(2).stderr;
    let largest: u32 = said
        .split_once("fits is ")
        .unwrap()
        .1
        .split_once(',')
        .unwrap()
        .0
        .parse()
        .unwrap();
    fix(largest + 1).fails_with("does not fit");
    assert_eq!(project.read("src/main.rs"), before);
    fix(largest).exits_with(0);
    assert_eq!(answers(&project, &[&nested("(", "", 100_000)]), ["None"]);
}

#[test]
fn a_struct_that_tests_or_other_modules_make_gets_its_field_there_too() {
    let project = Project::library(
        "limit-modules",
        "#![deny(warnings)]\nmod state;\npub mod lists;\n",
    );
    project.replace("Cargo.toml", "2024", "2015");
    project.write(
        "src/state.rs",
        "pub struct State<'a> {\n    pub(crate) text: &'a [u8],\n}\n",
    );
    project.write(
        "src/lists.rs",
        "use state::State;
pub fn count(text: &[u8]) -> Option<u32> { list(&mut State { text }) }
fn list(state: &mut State) -> Option<u32> {
    let (&first, rest) = state.text.split_first()?;
    state.text = rest;
    if first == b'[' { Some(list(state)? + 1) } else { Some(0) }
}
#[test]
fn deep() {
    assert_eq!(list(&mut State { text: b\"[[1\" }), Some(2));
    assert_eq!(count(&vec![b'['; 1 << 20]), None);
}
",
    );
    project.fix("--limit 64").exits_with(0);
    assert!(
        project
            .read("src/state.rs")
            .contains("pub(crate) depth: usize,")
    );
    project.cargo("test").exits_with(0);
}

#[test]
fn a_skipping_call_is_named_if_it_is_not_mended_and_a_mended_limit_if_it_does_not_fit() {
    let source = |limit: u32, call: &str| {
        format!(
            "macro_rules! again {{ ($function:ident, $text:expr, $depth:expr) => {{ $function($text, $depth) }} }}
fn operand(text: &[u8], depth: u32) -> Option<i64> {{
    match text {{
        _ if depth > {limit} => None,
        [b'(', rest @ ..] => operand(rest, depth + 1),
        [b'-', rest @ ..] => Some(-{call}?),
        _ => Some(1),
    }}
}}
fn read(text: &str) -> Option<i64> {{ again!(operand, text.as_bytes(), 0) }}"
        )
    };
    let hidden = program(
        "limit-hidden-skip",
        &source(50, "again!(operand, rest, depth)"),
    );
    let said = hidden.fix("--limit 5 --diff").exits_with(1).stderr;
    assert!(said.contains("does not pass the limit"), "{said}");

    let high = program("limit-mended-high", &source(50_000, "operand(rest, depth)"));
    assert!(
        high.fix("--limit 5 --diff")
            .exits_with(0)
            .stdout
            .contains("depth + 1")
    );
    let said = high.fix("--limit 5").exits_with(1).stderr;
    assert!(
        said.contains("the limit now holds, but is too high"),
        "{said}"
    );
}

#[test]
fn a_generic_reader_that_nests_in_a_loop_is_counted() {
    let source = "pub enum Expr { One, Add(Box<Expr>, Box<Expr>) }
pub fn sum<I: Iterator<Item = u8>>(mut input: I) -> Option<Expr> {
    let mut left = Expr::One;
    while input.next() == Some(b'+') {
        left = Expr::Add(Box::new(left), Box::new(Expr::One));
    }
    Some(left)
}
";
    let project = Project::library("limit-generic-loop", source);
    project.fix("--limit 64");
    assert!(project.read("src/lib.rs").contains("MAX_DEPTH"));
}
