//! Builds and runs the programs in `fixtures/` as crates of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// `cargo run` on a package whose `main.rs` is `fixture`.
pub fn run(fixture: &str, edition: &str, has_std: bool) -> Output {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("consumers");
    let name = format!("{fixture}_{edition}_{has_std}");
    let package = scratch.join(&name);
    let dependency = if fixture == "limit" {
        "tailwise"
    } else {
        "renamed"
    };
    let manifest = format!(
        "[package]\nname = {name:?}\nedition = {edition:?}\n\
         [[bin]]\nname = {name:?}\npath = {:?}\n\
         [dependencies]\n{dependency} = {{ package = \"tailwise\", path = {:?}, default-features = {has_std} }}\n\
         [profile.dev]\ndebug = false\n\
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
        assert_prints(&run("any_edition", edition, true), "grows: true");
    }
}

#[test]
fn without_std_the_code_is_the_plain_code() {
    assert_prints(&run("any_edition", "2021", false), "grows: false");
}

#[test]
fn async_functions_before_2024() {
    for edition in ["2018", "2021"] {
        assert_prints(&run("old_async", edition, true), "same");
    }
}

#[test]
fn a_limit_needs_std() {
    assert_prints(&run("limit", "2015", true), "Err(())");
    let errors = String::from_utf8(run("limit", "2021", false).stderr).unwrap();
    assert!(
        errors.contains("needs tailwise's `std` feature"),
        "{errors}"
    );
    assert!(errors.contains("due to 1 previous error"), "{errors}");
}
