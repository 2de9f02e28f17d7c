//! `fix` against its oracle: generated programs and libraries must do after it what they did before,
//! in every configuration, and their users must still compile.
//!
//! `FIX_ORACLE_SEED` and `FIX_ORACLE_CASES` choose the cases of the ignored test.

mod case;
mod functions;
mod package;
#[path = "../commands/project.rs"]
mod project;
mod types;

use std::collections::BTreeMap;
use std::ops::Range;

use package::Package;

/// Cases share a package, since each run of `fix` takes seconds.
const CASES_IN_A_PACKAGE: u64 = 50;

/// Returns how often each edit was made.
fn compare(seeds: Range<u64>, is_library: bool) -> BTreeMap<String, usize> {
    let package = Package::generate(seeds.clone(), is_library);
    let before = package.behaviour();
    let promises = package.subject.findings("");
    let fix = package.subject.fix("");
    assert!(matches!(fix.code, Some(0 | 1)), "{seeds:?}: {}", fix.stderr);

    for (before, after) in before.iter().zip(package.behaviour()) {
        assert_eq!(before.len() as u64, seeds.end - seeds.start);
        assert_eq!(before.len(), after.len());
        for (before, after) in before.iter().zip(&after) {
            assert_eq!(before, after, "in {}", package.subject.root.display());
        }
    }
    package.subject.cargo("test").exits_with(0);

    let said = |verb: &'static str| {
        (fix.stderr.lines()).filter_map(move |line| line.trim_start().strip_prefix(verb))
    };
    for edit in said("Leaving out ").map(|line| line.split(", which").next().unwrap()) {
        let helps = promises.iter().map(|it| it["suggestion"].as_str().unwrap());
        for help in helps.filter(|help| help.starts_with("put") && help.contains(edit)) {
            assert!(help.contains("if it fits"), "{seeds:?}: {help}");
        }
    }
    let mut edits = BTreeMap::new();
    for line in said("Fixed ") {
        *edits
            .entry(line.split('`').nth(1).unwrap().to_owned())
            .or_default() += 1;
    }
    edits
}

/// A `fix` that did nothing would pass the comparison.
fn assert_has_edits(edits: &BTreeMap<String, usize>) {
    for edit in ["deep]", "grow]", "deep::Drop", "deep::Debug"] {
        assert!(edits.keys().any(|it| it.contains(edit)), "{edits:?}");
    }
}

#[test]
fn a_program_does_what_it_did() {
    assert_has_edits(&compare(0..CASES_IN_A_PACKAGE, false));
}

#[test]
fn a_library_does_what_it_did_and_its_users_compile() {
    assert_has_edits(&compare(CASES_IN_A_PACKAGE..2 * CASES_IN_A_PACKAGE, true));
}

#[test]
#[ignore = "takes about half a minute for each 50 cases"]
fn many_cases() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, count) = (
        number("FIX_ORACLE_SEED", 1_000),
        number("FIX_ORACLE_CASES", 2_000),
    );
    let (mut edits, mut failed) = (BTreeMap::new(), Vec::new());
    for start in (first..first + count).step_by(CASES_IN_A_PACKAGE as usize) {
        let seeds = start..(start + CASES_IN_A_PACKAGE).min(first + count);
        let is_library = start / CASES_IN_A_PACKAGE % 2 == 1;
        let Ok(made) = std::panic::catch_unwind(|| compare(seeds.clone(), is_library)) else {
            failed.push(seeds);
            continue;
        };
        for (edit, times) in made {
            *edits.entry(edit).or_default() += times;
        }
        println!("{seeds:?} passed; so far {edits:?}");
    }
    assert_eq!(failed, []);
    assert_has_edits(&edits);
}
