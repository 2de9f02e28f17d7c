//! The ways that lead through std, or that only look like recursion.

use crate::project::{Project, RUNTIME, names};

#[test]
fn an_object_that_goes_to_a_debug_builder_is_followed() {
    let mut source = "use std::fmt::{Debug, Formatter, Result};
        trait Plan: Debug {} impl Plan for () {}
        struct Lent;
        fn show(to: &mut Formatter<'_>, it: &dyn Debug) -> Result { to.debug_tuple(\"\").field(it).finish() }
        impl Debug for Lent { fn fmt(&self, to: &mut Formatter<'_>) -> Result { show(to, &1) } }
        fn main() { let mut plan: Box<dyn Plan> = Box::new(()); println!(\"{plan:?} {:?}\", Lent); }\n"
        .to_owned();
    for (name, builder) in [
        ("Struct", "debug_struct(\"\").field(\"\", &*self.0)"),
        ("Tuple", "debug_tuple(\"\").field(&*self.0)"),
        ("List", "debug_list().entry(&*self.0)"),
        ("Set", "debug_set().entry(&*self.0)"),
        ("Entry", "debug_map().entry(&1, &*self.0)"),
        ("Key", "debug_map().key(&*self.0).value(&1)"),
        ("Value", "debug_map().key(&1).value(&*self.0)"),
    ] {
        source += &format!(
            "struct {name}(&'static dyn Plan); impl Plan for {name} {{}}
            impl Debug for {name} {{ fn fmt(&self, to: &mut Formatter<'_>) -> Result {{ to.{builder}.finish() }} }}
            fn _make{name}() -> Box<dyn Plan> {{ Box::new({name}(&())) }}\n"
        );
    }
    let found = names(&Project::program("builders", &source).findings(""));
    let expected = ["Entry", "Key", "List", "Set", "Struct", "Tuple", "Value"];
    assert_eq!(
        found,
        [expected.map(|it| format!("<{it} as Debug>::fmt")).join(" ")]
    );
}

#[test]
fn formatting_recurses_over_what_another_cycle_has_wrapped() {
    let source = "use std::fmt::{Arguments, Display, Formatter, Result, Write};
        fn by_object(n: u32, path: &dyn Display) { if n == 0 { println!(\"{path}\") } else { by_object(n - 1, &format_args!(\"{path}.\")) } }
        fn only_prints(n: u32) { if n > 0 { tell(format_args!(\"{n}\")); only_prints(n - 1) } }
        fn tell(text: Arguments<'_>) { println!(\"{text}\") }
        struct Indent<'a, 'b>(&'a mut Formatter<'b>);
        impl Write for Indent<'_, '_> { fn write_str(&mut self, text: &str) -> Result { self.0.write_str(text) } }
        struct Nest(u32);
        impl Display for Nest { fn fmt(&self, to: &mut Formatter<'_>) -> Result { write!(Indent(to), \"{}\", Nest(self.0 - 1)) } }
        struct Once<'a, 'b>(&'a mut Formatter<'b>);
        impl Write for Once<'_, '_> { fn write_str(&mut self, text: &str) -> Result { self.0.write_str(text) } }
        struct Flat;
        impl Display for Flat { fn fmt(&self, to: &mut Formatter<'_>) -> Result { write!(Once(to), \"{}\", to_be()) } }
        fn to_be() -> u8 { 1 }
        fn main() { by_object(std::process::id(), &Flat); only_prints(std::process::id()); Nest(1).to_string(); }";
    let project = Project::program("wrapped", source);
    let nested = "<Arguments as Display>::fmt";
    let others = [
        "<Indent as Write>::write_str",
        "<Nest as Display>::fmt",
        "by_object",
        "only_prints",
    ];
    assert_eq!(
        names(&project.findings("")),
        [&[nested][..], &others].concat()
    );
    project.replace("src/main.rs", "&format_args!(\"{path}.\")", "path");
    assert_eq!(names(&project.findings("")), others);
}

#[test]
fn a_chain_of_writers_is_as_certain_as_the_cycle_that_builds_it() {
    let source = "use std::fmt::{Display, Formatter, Result, Write};
        struct Indent<'a, 'b>(&'a mut Formatter<'b>);
        impl Write for Indent<'_, '_> { fn write_str(&mut self, text: &str) -> Result { self.0.write_str(text) } }
        struct Nest(Option<Box<dyn Display>>);
        impl Display for Nest { fn fmt(&self, to: &mut Formatter<'_>) -> Result { write!(Indent(to), \"{}\", self.0.as_ref().unwrap()) } }
        fn main() { Nest(Some(Box::new(Nest(None)))).to_string(); }";
    let project = Project::program("doubtful-writers", source);
    let certainty = || {
        let findings = project.findings("");
        ["<Indent as Write>::write_str", "<Nest as Display>::fmt"].map(|name| {
            let finding = findings.iter().find(|it| it["members"][0]["name"] == name);
            finding.unwrap()["certain"].as_bool().unwrap()
        })
    };
    assert_eq!(certainty(), [false, false]);
    project.replace("src/main.rs", "self.0.as_ref().unwrap()", "Nest(None)");
    assert_eq!(certainty(), [true, true]);
}

#[test]
fn what_std_does_with_the_result_of_main_is_followed() {
    let source = "struct Failure(Option<Box<Failure>>);
        impl std::fmt::Debug for Failure { fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { Ok(()) } }
        #[tailwise::grow] fn main() -> Result<(), Failure> { Err(std::env::args().fold(Failure(None), |it, _| Failure(Some(Box::new(it))))) }";
    let project = Project::program("reported", source);
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    assert_eq!(names(&project.findings("")), ["drop_in_place::<Failure>"]);
}

#[test]
fn the_frames_that_make_a_lazy_static_count() {
    let source = "use std::sync::LazyLock;
        fn table() -> [u8; 1 << 20] { [1; 1 << 20] }
        static TABLE: LazyLock<[u8; 1 << 20]> = LazyLock::new(table);
        fn main() { std::thread::spawn(|| TABLE[1]).join().unwrap(); }";
    let project = Project::program("lazy", source);
    assert!(project.cargo("run").stderr.contains("overflowed its stack"));
    assert_eq!(project.findings("")[0]["kind"], "frames");
    project.replace("src/main.rs", "TABLE[1]", "LazyLock::force(&TABLE)[1]");
    assert_eq!(project.findings("")[0]["kind"], "frames");
}

#[test]
fn the_initialiser_of_a_thread_local_is_followed() {
    let source =
        "thread_local! { static FIRST: u8 = first(); static SECOND: u8 = FIRST.with(|it| *it); }
        fn first() -> u8 { FIRST.with(|it| *it) }
        fn main() { SECOND.with(|_| ()) }";
    let found = names(&Project::program("initialiser", source).findings(""));
    assert!(
        found.len() == 1 && found[0].contains("first") && !found[0].contains("SECOND"),
        "{found:?}"
    );
}

#[test]
fn tail_calls_take_no_stack() {
    let source = "#![feature(explicit_tail_calls)]
        static STEPS: [fn(&[u8]) -> u8; 3] = [|_| 0, skip, nest];
        pub fn skip(code: &[u8]) -> u8 { become STEPS[code[0] as usize](&code[1..]) }
        pub fn nest(code: &[u8]) -> u8 { become STEPS[code[1] as usize](code) }
        pub fn even(n: u32) -> tailwise::Tail<'static, bool> { tailwise::Tail::call(move || even(n - 2)).map(|it| it) }
        pub fn is_even(n: u32) -> bool { even(n).run() }";
    let project = Project::library("jumps", source);
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n"),
    );
    let findings = || project.findings("");
    assert_eq!(names(&findings()), [""; 0]);
    project.replace(
        "src/lib.rs",
        "become STEPS[code[1] as usize](code)",
        "skip(code) + 1",
    );
    assert_eq!(names(&findings()), ["nest"]);
}

#[test]
fn a_panic_hook_runs_on_top_of_the_code_that_panics() {
    let project = Project::program(
        "panic-hook",
        "use std::hint::black_box;
        fn work() { let buffer = [1_u8; 1_500_000]; assert_eq!(black_box(&buffer)[0], 0); }
        fn report() { let buffer = [1_u8; 700_000]; assert_eq!(black_box(&buffer)[0], 1); }
        fn main() {
            std::panic::set_hook(Box::new(|_| report()));
            std::thread::spawn(work).join().unwrap_err();
        }",
    );
    assert!(project.cargo("run").stderr.contains("overflowed its stack"));
    let findings = project.findings("");
    assert!(matches!(&names(&findings)[..], [only] if only.contains("report work")));
    assert!(findings[0]["bytes_needed"].as_u64() > Some(2_200_000));
    project.replace("src/main.rs", "700_000", "500_000");
    project.cargo("run").exits_with(0);
    project.tailwise("check").exits_with(0);
}

#[test]
fn the_frames_and_calls_of_precompiled_std_are_its_own() {
    let needed = |name, body| {
        let project = Project::library(name, &format!("pub fn work(it: &str) {{ {body} }}"));
        project.findings("--stack-size 16")[0]["bytes_needed"]
            .as_u64()
            .unwrap()
    };
    // Its buffers for a slow conversion take more than a kilobyte, two calls down.
    assert!(needed("parses", "_ = it.parse::<f64>()") > needed("measures", "_ = it.len()") + 1_000);

    let project = Project::program(
        "logging-allocator",
        "use std::alloc::{GlobalAlloc, Layout, System};
        struct Logging;
        unsafe impl GlobalAlloc for Logging {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 { _ = std::env::current_dir(); unsafe { System.alloc(layout) } }
            unsafe fn dealloc(&self, at: *mut u8, layout: Layout) { unsafe { System.dealloc(at, layout) } }
        }
        #[global_allocator] static ALLOCATOR: Logging = Logging;
        fn main() { drop(Box::new(1)) }",
    );
    assert!(project.cargo("run").code != Some(0));
    assert!(names(&project.findings(""))[0].contains("<Logging as GlobalAlloc>::alloc"));
    project.replace(
        "src/main.rs",
        "_ = std::env::current_dir();",
        "assert!(layout.size() > 0);",
    );
    project.tailwise("check").exits_with(0);
}
