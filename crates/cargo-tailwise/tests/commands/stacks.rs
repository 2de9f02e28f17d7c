//! The size of each stack, the cause of a large frame, and `stack`. `stack_oracle` holds the figures to real runs.

use serde_json::Value;

use crate::project::{Project, names};

fn rows(project: &Project, flags: &str) -> Vec<Value> {
    let outcome = project.tailwise(&format!("stack --message-format json {flags}"));
    assert!(matches!(outcome.code, Some(0 | 1)), "{}", outcome.stderr);
    outcome
        .stdout
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

fn row<'a>(rows: &'a [Value], name: &str) -> &'a Value {
    rows.iter()
        .find(|it| it["name"] == name)
        .unwrap_or_else(|| panic!("{name} in {rows:#?}"))
}

/// The program overflows and is reported, and neither is so once `cure` is made, which its help starts with.
#[track_caller]
fn is_cured(name: &str, source: &str, said: &[&str], help: &str, cure: &[(&str, &str)]) {
    let project = Project::program(name, source);
    assert!(
        project
            .cargo("run -q")
            .stderr
            .contains("has overflowed its stack")
    );
    let report = project.tailwise("check").exits_with(1).stdout;
    for text in said.iter().chain([&&*format!("= help: {help}")]) {
        assert!(report.contains(text), "{text}\n{report}");
    }
    cure.iter()
        .for_each(|(old, new)| project.replace("src/main.rs", old, new));
    project.cargo("run -q").exits_with(0);
    project.tailwise("check").exits_with(0);
}

#[test]
fn each_thread_has_the_size_that_its_builder_gives_it() {
    let source = r#"use std::thread::{Builder, scope, spawn};
const LARGE: usize = 16 * 1024 * 1024;
fn take<const N: usize>() { std::hint::black_box(&mut [0u8; N]); }
fn small() { take::<60_000>() }
fn large() { take::<3_000_000>() }
fn usual() { take::<60_001>() }
fn made() {}
fn given() {}
fn scoped() {}
fn maybe() {}
fn computed() {}
fn builder() -> Builder { Builder::new().stack_size(100 << 10) }
fn start(builder: Builder) { builder.spawn(given).unwrap(); }
fn from_arguments() { Builder::new().stack_size(std::env::args().count() << 20).spawn(computed).unwrap(); }
fn main() {
    let (first, second) = (Builder::new(), Builder::new());
    let first = first.stack_size(32 * 1024).name("small".into());
    let second = second.stack_size(LARGE);
    second.spawn(large).unwrap();
    first.spawn(small).unwrap();
    spawn(usual);
    builder().spawn(made).unwrap();
    start(Builder::new().stack_size(200 << 10));
    scope(|it| _ = Builder::new().stack_size(300 << 10).spawn_scoped(it, scoped));
    let mut third = Builder::new();
    if std::env::args().count() > 1 {
        third = third.stack_size(LARGE);
    }
    third.spawn(maybe).unwrap();
    from_arguments();
}
"#;
    let project = Project::program("thread-sizes", source);
    for flags in ["", "--release"] {
        let all = rows(&project, flags);
        let mut sizes = Vec::from_iter(
            all.iter()
                .filter(|it| it["kind"] == "thread")
                .map(|it| it["size"].as_u64().unwrap() >> 10),
        );
        sizes.sort();
        assert_eq!(
            sizes,
            [32, 100, 200, 300, 2048, 2048, 2048, 16384],
            "{flags}"
        );
        assert!(
            all.iter()
                .all(|it| (it["fits"] == false) == (it["size"] == 32 << 10)),
            "{all:#?}"
        );
    }
    let found = project.findings("");
    assert_eq!(
        (found.len(), &found[0]["bytes_available"]),
        (1, &(32 << 10).into())
    );
    let report = project.tailwise("check").stdout;
    assert!(
        report.contains("the stack size that is set in `from_arguments`, which is no constant"),
        "{report}"
    );
}

#[test]
fn a_cycle_overflows_at_the_depth_of_its_own_stack() {
    let source = "fn down(n: usize) -> usize { if n == 0 { 0 } else { down(n - 1) + 1 } }
fn main() { std::thread::Builder::new().stack_size(64 << 10).spawn(|| down(std::env::args().count())).unwrap(); }";
    let project = Project::program("cycle-on-thread", source);
    assert!(
        project
            .tailwise("check")
            .exits_with(1)
            .stdout
            .contains("64 KiB of stack overflows at depth")
    );
    let table = project.tailwise("stack").exits_with(1).stdout;
    assert!(
        table.contains("unbounded") && table.contains("no bound: the recursion through `down`"),
        "{table}"
    );
    project.accept("down = 'there are few arguments'");
    assert!(
        project
            .tailwise("stack")
            .exits_with(0)
            .stdout
            .contains("unknown: the depth of the recursion through `down`")
    );
    project.replace(
        "Cargo.toml",
        "'there are few arguments'",
        "{ depth = 100, reason = 'few' }",
    );
    assert_eq!(
        row(&rows(&project, ""), "main::{closure}")["answer"],
        "at-most"
    );
}

#[test]
fn a_value_on_its_way_into_a_box_is_named_down_to_its_field() {
    let source = "struct Sheet { cells: [u64; 100_000] }
struct Book { pages: u8, first: Sheet }
fn open() -> Book { Book { pages: 1, first: Sheet { cells: [7; 100_000] } } }
fn main() {
    std::thread::spawn(|| {
        let book = Box::new(open());
        book.first.cells[usize::from(book.pages)]
    }).join().unwrap();
}";
    is_cured(
        "large-boxed",
        source,
        &[
            "a value of `Book` takes 800,008 bytes on its way into `Box::new`",
            "the field `cells: [u64; 100000]` takes 800,000 bytes of `Sheet`",
        ],
        "make `cells` a `Vec`",
        &[
            ("[u64; 100_000]", "Vec<u64>"),
            ("[7; 100_000]", "vec![7; 100_000]"),
        ],
    );
}

#[test]
fn a_variable_that_a_future_holds_is_named_through_each_future() {
    let source = "async fn read() -> u8 {
    let block = [1u8; 300_000];
    std::future::ready(()).await;
    block[9]
}
async fn parse() -> u8 { read().await }
async fn all() -> u8 { parse().await + parse().await + parse().await + parse().await }
fn main() {
    let poll = || _ = Box::pin(all()).as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    std::thread::spawn(poll).join().unwrap();
}";
    is_cured(
        "large-future",
        source,
        &[
            "`block: [u8; 300000]` takes 300,000 bytes of the future of `read`",
            "`block` is held across this `.await`",
            "bytes of the future of `parse`",
        ],
        "make `block` a `Vec`",
        &[("[1u8; 300_000]", "vec![1u8; 300_000]")],
    );
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_static_thread_local_is_taken_from_each_thread() {
    let source = "thread_local!(static TABLE: std::cell::RefCell<[u32; 450_000]> = const { std::cell::RefCell::new([0; 450_000]) });
fn work() { TABLE.with_borrow_mut(|it| it[3] = std::hint::black_box(&mut [1; 100_000])[0]) }
fn main() { std::thread::spawn(work).join().unwrap(); }";
    is_cured(
        "large-thread-local",
        source,
        &["the thread-local `TABLE: RefCell<[u32; 450000]>` takes 1,800,0"],
        "keep the contents of `TABLE` on the heap",
        &[
            ("[u32; 450_000]", "Vec<u32>"),
            (
                "const { std::cell::RefCell::new([0; 450_000]) }",
                "vec![0; 450_000].into()",
            ),
        ],
    );
}

#[test]
fn the_levels_of_a_sort_count() {
    let source = "struct Image { id: u32, _dots: [u8; 300_000] }
fn images() -> Vec<Image> { (0..600u32).map(|it| Image { id: it.wrapping_mul(2_654_435_761), _dots: [0; 300_000] }).collect() }
fn main() { let mut all = images(); std::thread::spawn(move || all.sort_by_key(|it| it.id)).join().unwrap(); }";
    is_cured(
        "large-sort",
        source,
        &[
            "quicksort` can go 98 levels deep",
            "the field `_dots: [u8; 300000]`",
        ],
        "make `_dots` a `Vec`",
        &[
            ("[u8; 300_000]", "Vec<u8>"),
            ("[0; 300_000]", "vec![0; 300_000]"),
        ],
    );
}

#[test]
fn a_frame_of_many_temporaries_is_to_be_split() {
    let source = format!(
        "struct Rule([u64; 30], [u64; 30], [u64; 30], [u64; 30], [u64; 30]);
fn rule() -> Rule {{ Rule([0; 30], [0; 30], [0; 30], [0; 30], [0; 30]) }}
fn add(Rule(a, b, c, d, e): Rule) {{ std::hint::black_box((a, b, c, d, e)); }}
fn first() {{ {0} /* more */ {0} }}
fn main() {{ std::thread::Builder::new().stack_size(2 << 20).spawn(|| first()).unwrap().join().unwrap(); }}",
        "add(rule());".repeat(1_000)
    );
    is_cured(
        "large-function",
        &source,
        &[
            "a value of `Rule` takes 1,200 bytes as a temporary, and the frame has 1,999 more values of that size",
        ],
        "split `first` into smaller functions",
        &[
            ("/* more */", "} fn second() {"),
            ("|| first()", "|| (first(), second())"),
        ],
    );
}

#[test]
fn a_large_frame_in_a_dependency_names_its_package() {
    let project = Project::program("large-dependency", "fn main() { codec::decode() }")
        .with_dependency("codec", "pub fn decode() {\n    let mut window = [0u8; 3_000_000];\n    std::hint::black_box(&mut window);\n}");
    let report = project.tailwise("check").exits_with(1).stdout;
    assert!(
        report.contains(
            "in codec at codec/src/lib.rs:2, `window: [u8; 3000000]` takes 3,000,000 bytes"
        ),
        "{report}"
    );
    let large = &project.findings("--release")[0]["large"][0];
    assert_eq!(
        (&large["package"], &large["name"], &large["line"]),
        (&"codec".into(), &"window".into(), &2.into())
    );
}

const LAYERS: &str = r#"use std::hint::black_box;
unsafe extern "C" { fn qsort(base: *mut u8, count: usize, size: usize, compare: Option<extern "C" fn()>); }
fn shallow() { black_box(&mut [0u8; 20_000]); }
fn deep<T: Default>() { let mut row = [0u8; 90_000]; black_box((&mut row, T::default())); shallow() }
fn sort() { unsafe { qsort(std::ptr::null_mut(), 0, 1, None) } }
async fn wait() { let held = [0u8; 5_000]; std::future::ready(()).await; black_box(&held); }
fn main() {
    _ = black_box(wait());
    deep::<Vec<&str>>();
    std::thread::spawn(sort);
}
"#;

#[test]
fn stack_gives_each_answer_and_the_path_through_a_function() {
    let project = Project::program("stack-answers", LAYERS);
    let table = project.tailwise("stack").exits_with(0).stdout;
    for text in [
        "  2 MiB  fits  main, at src/main.rs:7",
        "at least ",
        "unknown: what `qsort` can take",
        "2 stacks: 1 large enough, 1 with something unknown",
    ] {
        assert!(table.contains(text), "{text}\n{table}");
    }
    assert!(
        project
            .tailwise("stack --stack-size 100KiB")
            .exits_with(1)
            .stdout
            .contains("100 KiB  overflows  main")
    );

    let [through] = &rows(&project, "shallow")[..] else {
        panic!()
    };
    let path = through["path"].as_array().unwrap();
    let own = path
        .iter()
        .filter(|it| it["file"] == "src/main.rs")
        .map(|it| {
            (
                it["name"].as_str().unwrap(),
                it["bytes"].as_u64().unwrap() / 5_000,
            )
        });
    assert_eq!(
        Vec::from_iter(own),
        [("main", 2), ("deep", 18), ("shallow", 4)]
    );
    assert_eq!(
        path.iter()
            .map(|it| it["bytes"].as_u64().unwrap())
            .sum::<u64>(),
        through["bytes"]
    );
    assert!(
        project
            .tailwise("stack deep")
            .stdout
            .contains("`row: [u8; 90000]` takes 90,000 bytes, at src/main.rs:4")
    );
    project
        .tailwise("stack missing")
        .fails_with("`missing` names no function");

    let all = rows(&project, "--largest 2");
    let largest = all
        .iter()
        .filter(|it| it["package"].is_string())
        .map(|it| it["name"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(largest),
        ["deep", "shallow", "the future of `wait`"]
    );
}

#[test]
fn the_chart_has_each_frame_and_keeps_names_as_text() {
    let project = Project::program(
        "stack-chart",
        "struct A;\nimpl Default for A { fn default() -> A { std::hint::black_box(&mut [0u8; 9_000]); A } }\nfn main() { A::default(); }",
    );
    project.tailwise("stack --svg chart.svg").exits_with(0);
    let chart = project.read("chart.svg");
    assert!(
        chart.contains("&lt;A as Default&gt;::default")
            && chart.contains("main, at src/main.rs:3: at most"),
        "{chart}"
    );
    project
        .tailwise("stack --svg missing/chart.svg")
        .fails_with("cannot write missing/chart.svg");
}

#[test]
fn the_manifest_can_give_the_size() {
    let project = Project::program("stack-setting", LAYERS);
    project.append(
        "Cargo.toml",
        "[package.metadata.tailwise]\nstack-size = '64KiB'\n",
    );
    assert_eq!(names(&project.findings("")).len(), 1);
    project.tailwise("check --stack-size 1MiB").exits_with(0);
    project.replace("Cargo.toml", "'64KiB'", "1_000_000");
    project.tailwise("check").exits_with(0);
    project.replace("Cargo.toml", "1_000_000", "'large'");
    project
        .tailwise("stack")
        .fails_with("`stack-size` is not understood");
}

#[test]
fn link_time_optimisation_decides_the_frames() {
    // Only that inlines `second` into `main`, whose frame then has its buffer while `first` runs.
    let library = "#[inline(never)] pub fn first() { std::hint::black_box(&mut [0u8; 500_000]); }
pub fn second() { std::hint::black_box(&mut [0u8; 900]); std::hint::black_box(std::env::args().count()); }";
    let project = Project::program("stack-lto", "fn main() { parts::first(); parts::second() }")
        .with_dependency("parts", library);
    let frame_of_main = |flags: &str| {
        let path = rows(&project, &format!("--release {flags}")).remove(0)["path"].take();
        let before = path
            .as_array()
            .unwrap()
            .iter()
            .take_while(|it| it["name"] != "parts::first");
        before
            .filter(|it| it["kind"] == "frame")
            .map(|it| it["bytes"].as_u64().unwrap())
            .max()
            .unwrap()
    };
    assert!(frame_of_main("") < 100);
    assert!(frame_of_main("--config profile.release.lto=true") > 900);
}
