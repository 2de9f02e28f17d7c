//! What `fix` must not break: other features, ignored files, and a run that is killed.

use crate::COUNT;
use crate::project::{Outcome, Project};

#[test]
fn an_edit_that_breaks_another_set_of_features_is_left_out() {
    let source = "enum Extra { End, Next(Box<Extra>) }\nenum Bare { End, Next(Box<Bare>) }
enum Kept { End, Next(Box<Kept>) }
#[cfg(feature = \"extra\")] fn extra(it: Extra) { if let Extra::Next(_rest) = it {} }
#[cfg(not(feature = \"usual\"))] fn bare(it: Bare) { if let Bare::Next(_rest) = it {} }
#[cfg(test)] extern crate as_absent_as_test_is_on_firmware;
pub fn run() {
    std::env::args().fold((Extra::End, Bare::End, Kept::End), |it, _| (Extra::Next(Box::new(it.0)), Bare::Next(Box::new(it.1)), Kept::Next(Box::new(it.2))));
}\n";
    let project = Project::library("feature-sets", source);
    project.append(
        "Cargo.toml",
        "[features]\ndefault = [\"usual\"]\nusual = []\nextra = []\n",
    );
    let said = project.fix("").exits_with(0).stderr;
    for text in [
        "`Extra`, which does not compile with `--all-features`",
        "`Bare`, which does not compile with `--no-default-features`",
    ] {
        assert!(said.contains(text), "{said}");
    }
    let expected = source
        .replace("enum Kept", "#[derive(tailwise::deep::Drop)]\nenum Kept")
        .replace("pub fn", "#[tailwise::grow]\npub fn");
    assert_eq!(project.read("src/lib.rs"), expected);
}

#[test]
fn a_loop_that_another_feature_makes_wrong_becomes_a_guard() {
    let source = "pub struct Span(u8);
#[cfg(feature = \"trace\")] impl Drop for Span { fn drop(&mut self) { println!(\"{}\", self.0) } }
pub fn walk(n: u64) -> u8 { let _span = Span(0); if n == 0 { 0 } else { walk(n - 1) } }\n";
    let project = Project::library("late-refusal", source);
    project.append("Cargo.toml", "[features]\ntrace = []\n");
    project.fix("").exits_with(0);
    assert_eq!(
        project.read("src/lib.rs"),
        source.replace("pub fn", "#[tailwise::deep]\npub fn")
    );
}

#[test]
fn a_file_that_git_ignores_is_not_edited() {
    let project = Project::library("ignored", &format!("pub mod made;\n{COUNT}"));
    project.write("src/made.rs", COUNT);
    project.write(".gitignore", "made.rs\n");
    for words in ["init", "add .", "commit -m start"] {
        project.git(words);
    }
    let report = project.tailwise("fix").exits_with(1).stdout;
    assert!(
        report.contains("needs `--allow-no-vcs`, since git ignores"),
        "{report}"
    );
    assert_eq!(project.read("src/made.rs"), COUNT);
    assert!(project.read("src/lib.rs").contains("#[tailwise::deep]"));

    project.append(".git/config", "not a setting\n");
    Outcome::of(project.tailwise_command("fix").env_remove("GIT_DIR"))
        .fails_with("bad config line");
}

#[test]
#[cfg(unix)]
fn the_run_after_a_killed_one_restores_the_files_first() {
    let project = Project::library("killed", COUNT);
    let script = "fn main() {
        if std::fs::read_to_string(\"src/lib.rs\").unwrap().contains(\"tailwise\") {
            std::fs::write(\"waiting\", \"\").unwrap();
            std::thread::sleep(std::time::Duration::from_secs(60));
        }
    }";
    project.write("build.rs", script);
    project.tailwise("check").exits_with(1);
    let files = || ["Cargo.toml", "Cargo.lock", "src/lib.rs"].map(|file| project.read(file));
    let listing = || project.root.read_dir().unwrap().count();
    let before = (files(), listing());

    let mut fix = project.fix_command("--quiet").spawn().unwrap();
    while !project.root.join("waiting").exists() {
        assert!(fix.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    project
        .fix("")
        .fails_with("another `cargo tailwise fix` is running");
    fix.kill().unwrap();
    fix.wait().unwrap();
    std::fs::remove_file(project.root.join("waiting")).unwrap();
    assert_ne!(files(), before.0);

    let next = project.fix("--diff").exits_with(0);
    assert!(next.stderr.contains("Restored"), "{}", next.stderr);
    assert_eq!((files(), listing()), before);
}
