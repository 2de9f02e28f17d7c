//! `[package.metadata.tailwise.accept]`.

use crate::project::{Project, names};

const SOURCE: &str = "
    pub mod parser {
        pub fn a(n: u64) { if n > 0 { b(n - 1) } }
        pub fn b(n: u64) { a(n); c(n) }
        pub fn c(n: u64) { if n > 0 { b(n - 1) } }
    }
    #[derive(Clone)]
    pub struct Tree(pub Vec<Tree>);
";

fn accepting(name: &str, entries: &str) -> Project {
    let project = Project::library(name, SOURCE);
    project.accept(entries);
    project
}

#[test]
fn an_entry_accepts_only_the_cycles_through_its_member() {
    let project = accepting(
        "accept-some",
        "a = 'x'\n'<Tree as Clone>::clone' = 'x'\n'Tree::drop' = 'x'",
    );
    assert_eq!(names(&project.findings("")), ["b c"]);
}

#[test]
fn accepted_recursion_passes_and_a_stale_entry_is_reported() {
    let project = accepting(
        "accept-all",
        "'parser::b' = 'x'\n'Tree::*' = 'x'\n'ser::b' = 'x'",
    );
    let outcome = project.tailwise("check").exits_with(0);
    assert!(
        outcome
            .stdout
            .starts_with("no unprotected recursion, 3 accepted\n")
    );
    assert_eq!(outcome.stderr.matches("matches nothing").count(), 1);
    assert!(outcome.stderr.contains("`ser::b` in Cargo.toml"));
    assert_eq!(project.fix("--diff").exits_with(0).stdout, "");
}

#[test]
fn an_entry_needs_a_reason() {
    accepting("accept-bad", "a = ' '")
        .tailwise("check")
        .fails_with("`a` has no reason");
    accepting("accept-bad", "a = true")
        .tailwise("check")
        .fails_with("takes lines such as");
    let project = accepting("accept-bad", "");
    project.replace("Cargo.toml", "accept]", "acept]");
    project
        .tailwise("check")
        .fails_with("unknown field `acept`");
}

#[test]
fn a_macros_function_goes_by_its_real_name_and_by_the_macros_variable() {
    let project = Project::library(
        "in-macro",
        "macro_rules! walker { ($name:ident) => {
            pub struct $name;
            impl $name { pub fn walk(&self, n: u8) -> u8 { self.walk(n) + 1 } }
        } }
        walker!(Left);",
    );
    assert_eq!(
        project.findings("")[0]["members"][0]["path"],
        "in_macro::Left::walk"
    );
    project.accept("'Left::walk' = 'x'");
    project.tailwise("check --deny-unused").exits_with(0);
    project.replace("Cargo.toml", "Left", "$name");
    project.tailwise("check --deny-unused").exits_with(0);
}

#[test]
fn a_key_that_matches_unrelated_cycles_is_an_error() {
    let project = accepting("accept-namesakes", "b = 'x'");
    project.append("src/lib.rs", "impl Tree { pub fn b(&self) { self.b() } }");
    (project.tailwise("check"))
        .fails_with("`accept_namesakes::Tree::b`, `accept_namesakes::parser::b`");
    project.replace("Cargo.toml", "b = ", "'Tree::*' = 'x'\n'parser::b' = ");
    project.tailwise("check").exits_with(0);
}
