//! Code that a thread pool runs is found, and the pool's own loops are not taken for recursion.

use crate::project::{Project, RUNTIME, names};

const COUNT: &str = "fn count(n: u64) -> u64 { if n == 0 { 0 } else { 1 + count(n - 1) } }";

fn program(name: &str, dependency: &str, main: &str) -> Project {
    let project = Project::program(name, &format!("{COUNT}\n#[tailwise::grow]\n{main}"));
    project.append(
        "Cargo.toml",
        &format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n{dependency}\n"),
    );
    project
}

#[test]
#[ignore = "needs the registry"]
fn a_task_of_tokio_is_an_entry_point() {
    let main = "fn main() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let outer = async { tokio::spawn(async { count(std::process::id().into()) }).await.unwrap() };
        runtime.block_on(runtime.spawn(outer)).unwrap();
    }";
    for version in ["=1.47.1", "1.55"] {
        let tokio = format!("tokio = {{ version = '{version}', features = ['rt-multi-thread'] }}");
        assert_eq!(
            names(&program("on_tokio", &tokio, main).findings("")),
            ["count"]
        );
    }
}

#[test]
#[ignore = "needs the registry"]
fn the_scheduler_of_rayon_is_no_finding_by_itself() {
    let project = program(
        "on_rayon",
        r#"rayon-core = "=1.13.0""#,
        "fn main() { rayon_core::spawn(|| _ = count(std::process::id().into())); }",
    );
    assert_eq!(names(&project.findings("")), ["count"]);
}

#[test]
#[ignore = "needs the registry"]
fn a_task_of_async_task_is_an_entry_point() {
    let main = "fn main() {
        let outer = async { async_task::spawn(async { count(std::process::id().into()) }, drop).0.run() };
        async_task::spawn(outer, drop).0.run();
    }";
    let project = program("on_async_task", r#"async-task = "=4.7.1""#, main);
    let found = names(&project.findings("--no-deps"));
    assert_eq!(found, ["count"]);
}

#[test]
#[ignore = "needs the registry"]
fn lazy_statics_of_once_cell_are_told_apart() {
    let main = "fn main() {
        use once_cell::sync::Lazy;
        static FIRST: Lazy<u64> = Lazy::new(|| 1);
        static SECOND: Lazy<u64> = Lazy::new(|| *FIRST + *Lazy::force(&FIRST));
        count(*SECOND);
    }";
    let project = program("on_once_cell", r#"once_cell = "=1.21.3""#, main);
    assert_eq!(names(&project.findings("")), [""; 0]);
}

#[test]
#[ignore = "needs the registry"]
fn the_pools_of_tokio_and_rayon_have_the_size_that_they_are_given() {
    let pools = [
        (
            "tokio = { version = '1.55', features = ['rt-multi-thread'] }",
            "let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(SIZE).build().unwrap();
            runtime.block_on(runtime.spawn(async { work() })).unwrap();",
        ),
        (
            "rayon-core = '=1.13.0'",
            "rayon_core::ThreadPoolBuilder::new().stack_size(SIZE).build().unwrap().spawn(work);",
        ),
    ];
    for (index, (dependency, body)) in pools.into_iter().enumerate() {
        let source = |size: &str| {
            let body = body.replace("SIZE", size);
            format!(
                "fn work() {{ std::hint::black_box(&mut [0u8; 3_000_000]); }}\nfn main() {{ {body} }}"
            )
        };
        let project = Project::program(&format!("pool-size-{index}"), &source("8 << 20"));
        project.append("Cargo.toml", &format!("[dependencies]\n{dependency}\n"));
        assert_eq!(
            names(&project.findings("")),
            [] as [&str; 0],
            "{dependency}"
        );
        project.write("src/main.rs", &source("1 << 20"));
        let found = project.findings("");
        assert!(
            found.len() == 1 && found[0]["bytes_available"] == 1 << 20,
            "{found:#?}"
        );
        project.write("src/main.rs", &source("std::env::args().count() << 22"));
        let report = project.tailwise("check").exits_with(1).stdout;
        assert!(
            report.contains("the stack size that is set in `main`"),
            "{report}"
        );
    }
}
