//! Builds and runs the programs in `fixtures/` as crates of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The largest of the standard crates that tailwise may use.
#[derive(Clone, Copy, Debug)]
pub enum With {
    Core,
    Alloc,
    Std,
}

/// `cargo run` on a package whose `main.rs` is `fixture`.
pub fn run(fixture: &str, edition: &str, with: With) -> Output {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("consumers");
    let name = format!("{fixture}_{edition}_{with:?}").to_lowercase();
    let package = scratch.join(&name);
    let dependency = if fixture == "limit" {
        "tailwise"
    } else {
        "renamed"
    };
    let (features, panic): (&[&str], &str) = match with {
        With::Core => (&[], "abort"),
        With::Alloc => (&["alloc"], "unwind"),
        With::Std => (&["std"], "unwind"),
    };
    let manifest = format!(
        "[package]\nname = {name:?}\nedition = {edition:?}\n\
         [[bin]]\nname = {name:?}\npath = {:?}\n\
         [dependencies]\n{dependency} = {{ package = \"tailwise\", path = {:?}, default-features = false, features = {features:?} }}\n\
         [profile.dev]\ndebug = false\npanic = {panic:?}\n\
         [workspace]\n",
        here.join(format!("tests/interop/fixtures/{fixture}.rs")),
        here.join("../tailwise"),
    );
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(here.join("../../Cargo.lock"), package.join("Cargo.lock")).unwrap();
    Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--offline"])
        .current_dir(package)
        .env("CARGO_TARGET_DIR", scratch.join("target"))
        .output()
        .unwrap()
}

pub fn assert_prints(output: &Output, expected: &str) {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), expected);
}

#[test]
fn every_edition() {
    for edition in ["2015", "2018", "2021", "2024"] {
        assert_prints(&run("any_edition", edition, With::Std), "grows: true");
    }
}

#[test]
fn without_std_the_code_is_the_plain_code() {
    assert_prints(&run("any_edition", "2021", With::Alloc), "grows: false");
}

#[test]
fn async_functions_before_2024() {
    for edition in ["2018", "2021"] {
        assert_prints(&run("old_async", edition, With::Std), "same");
    }
}

#[test]
fn a_limit_needs_std() {
    assert_prints(&run("limit", "2015", With::Std), "Err(())");
    let errors = String::from_utf8(run("limit", "2021", With::Alloc).stderr).unwrap();
    assert!(
        errors.contains("needs tailwise's `std` feature"),
        "{errors}"
    );
    assert!(errors.contains("due to 1 previous error"), "{errors}");
}

#[test]
#[cfg(target_os = "linux")]
fn loops_link_with_no_allocator() {
    assert_prints(&run("no_allocator", "2024", With::Core), "no allocator");
}

#[test]
fn what_needs_alloc_says_so() {
    for (fixture, prints, count) in [("needs_alloc", "7", 5), ("wide_window", "4", 1)] {
        assert_prints(&run(fixture, "2024", With::Alloc), prints);
        let report = String::from_utf8(run(fixture, "2024", With::Core).stderr).unwrap();
        let report = format!("\n{report}");
        let errors: Vec<&str> = (report.split("\nerror").skip(1))
            .filter(|error| !error.contains("could not compile"))
            .collect();
        assert_eq!(errors.len(), count, "{report}");
        for error in errors {
            assert!(
                error.contains("`alloc` feature") || error.contains("[\"alloc\"]"),
                "{error}"
            );
        }
    }
}
