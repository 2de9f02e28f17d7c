//! What counts as protection.

use crate::project::{Project, RUNTIME, names};

#[test]
fn only_the_cycles_that_pass_no_guard_are_left() {
    let project = Project::fixture("protected");
    let leaks = names(&project.findings(""));
    assert!(
        leaks.iter().all(|members| members.contains("leak")),
        "{leaks:#?}"
    );
    insta::assert_snapshot!("leaks", leaks.join("\n"));

    let findings = project.findings("--no-default-features");
    let (guards, lowered): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .partition(|each| each["members"][0]["file"] == "src/guards.rs");
    assert!(
        names(&lowered)
            .iter()
            .all(|members| leaks.contains(members))
    );
    insta::assert_snapshot!("without_growth", names(&guards).join("\n"));
}

#[test]
fn stacker_protects_too() {
    let project = Project::library(
        "with-stacker",
        "pub fn grown(n: u8) -> u8 { stacker::maybe_grow(64 * 1024, 1 << 20, || grown(n)) + 1 }
        pub fn generic<T>(value: T) -> u8 { stacker::maybe_grow(64 * 1024, 1 << 20, || generic(value)) + 1 }",
    );
    project.append("Cargo.toml", "[dependencies]\nstacker = \"0.1\"\n");
    project.tailwise("check").exits_with(0);
}

#[test]
fn a_namesake_under_cps_is_no_cycle_unless_it_leads_back() {
    let source = "pub struct Scope(pub std::cell::RefCell<Other>, pub Option<Box<Scope>>);
        pub struct Other(pub Option<Box<Scope>>);
        #[tailwise::cps]
        impl Scope {
            pub fn len(&self) -> usize {
                self.0.borrow().len() + if let Some(parent) = &self.1 { parent.size() } else { 0 }
            }
            fn size(&self) -> usize {
                self.0.borrow().size() + if let Some(parent) = &self.1 { parent.len() } else { 0 }
            }
        }
        impl Other {
            fn len(&self) -> usize { 1 }
            fn size(&self) -> usize { 2 }
        }";
    let project = Project::library("cps-namesakes", source);
    let dependency = format!("[dependencies]\ntailwise.path = {RUNTIME:?}\n");
    project.append("Cargo.toml", &dependency);
    let calls = || {
        let mut cycles = names(&project.findings(""));
        cycles.retain(|members| !members.contains("drop_in_place"));
        cycles
    };
    assert_eq!(calls(), [""; 0]);

    project.replace(
        "src/lib.rs",
        "{ 1 }",
        "{ self.0.as_ref().map_or(0, |it| it.len()) }",
    );
    let cycles = calls();
    assert!(
        matches!(&cycles[..], [only] if only.contains("Other::len") && only.contains("Scope::len") && !only.contains('#')),
        "{cycles:?}"
    );
}
