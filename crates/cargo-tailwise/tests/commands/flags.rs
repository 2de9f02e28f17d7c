//! Cargo's flags work as in cargo.

use crate::COUNT;
use crate::project::{Outcome, Project, manifest, names};

fn recursive(name: &str) -> String {
    COUNT.replace("count", name)
}

#[test]
fn packages_features_and_targets_are_selected() {
    let project = Project::empty();
    project.write(
        "Cargo.toml",
        "[workspace]\nresolver = \"3\"\nmembers = [\"app\", \"base\", \"macros\"]\n",
    );
    project.write(
        "app/Cargo.toml",
        &(manifest("app") + "[dependencies]\nbase.path = \"../base\"\n"),
    );
    project.write("app/src/main.rs", &(recursive("in_app") + "fn main() {}"));
    project.write("app/tests/test.rs", &recursive("in_test"));
    project.write(
        "macros/Cargo.toml",
        &(manifest("macros") + "[lib]\nproc-macro = true\n"),
    );
    project.write(
        "macros/src/lib.rs",
        &recursive("in_macro").replace("pub ", ""),
    );
    project.write(
        "base/Cargo.toml",
        &(manifest("base") + "[features]\ndefault = [\"a\"]\na = []\nb = []\n"),
    );
    let gated = |feature| format!("#[cfg(feature = \"{feature}\")] {}", recursive(feature));
    project.write("base/src/lib.rs", &(gated("a") + &gated("b")));
    for (flags, expected) in [
        ("", &["a", "in_app", "in_macro"][..]),
        ("-p app", &["in_app"]),
        ("-p app --all-targets", &["in_app", "in_test"]),
        ("--manifest-path base/Cargo.toml", &["a"]),
        ("--workspace --exclude ma*", &["a", "in_app"]),
        ("-p base --all-features", &["a", "b"]),
        ("-p base@0.1 --no-default-features -F b", &["b"]),
    ] {
        assert_eq!(names(&project.findings(flags)), expected, "{flags}");
    }
    assert_eq!(
        project.findings("-p base")[0]["members"][0]["file"],
        "base/src/lib.rs"
    );
}

#[test]
fn the_users_flags_and_cache_are_left_intact() {
    let source = format!("#[cfg(all(custom, not(debug_assertions)))] {COUNT}");
    let project = Project::library("own-flags", &source);
    project.append(
        "Cargo.toml",
        "[profile.release]\nlto = true\npanic = \"abort\"\n",
    );
    let flags = "[\"--cfg\", \"custom\", \"--remap-path-prefix=src=elsewhere\"]";
    project.write(
        ".cargo/config.toml",
        &format!("[build]\nrustflags = {flags}\nbuild-dir = \"cache\"\n"),
    );
    let mut check = project.tailwise_command("check --release --message-format json");
    let findings =
        Outcome::of(check.env_remove("CARGO_TARGET_DIR").env_remove("RUSTFLAGS")).findings();
    assert_eq!(findings[0]["members"][0]["file"], "src/lib.rs");
    assert!(project.root.join("target/tailwise").exists());
    assert!(!project.root.join("target/release").exists() && !project.root.join("cache").exists());
}

#[test]
fn results_go_to_stdout_and_progress_to_stderr() {
    let project = Project::library("streams", COUNT);
    let plain = project.tailwise("check").exits_with(1);
    assert!(plain.stderr.contains("Checking") && !plain.stdout.contains('\x1b'));
    let coloured = project
        .tailwise("check --color always --quiet")
        .exits_with(1);
    assert!(coloured.stdout.contains('\x1b') && coloured.stderr.is_empty());
    let mut direct = project.command(env!("CARGO_BIN_EXE_cargo-tailwise"), "check");
    assert_eq!(Outcome::of(&mut direct).stdout, plain.stdout);
}

#[test]
fn two_checkouts_can_share_a_target_directory() {
    let (clean, recursive) = (
        Project::library("twin", ""),
        Project::library("twin", COUNT),
    );
    clean.tailwise("check").exits_with(0);
    recursive.tailwise("check").exits_with(1);
}

#[test]
#[cfg(unix)]
fn a_manifest_behind_a_symbolic_link() {
    let (project, outside) = (Project::library("linked", COUNT), Project::empty());
    std::os::unix::fs::symlink(&project.root, outside.root.join("link")).unwrap();
    let findings = outside.findings("--manifest-path link/Cargo.toml");
    assert_eq!(findings[0]["members"][0]["file"], "src/lib.rs");
}
