//! A failure is exit code 2 with its reason, and never an "all clear".

use std::fs;

use crate::COUNT;
use crate::project::Project;

#[test]
fn a_crate_that_does_not_compile() {
    let project = Project::library("broken", "pub fn f() -> u8 { \"text\" }");
    project.tailwise("check").fails_with("mismatched types");
    project.fix("").fails_with("the build failed");
}

#[test]
fn no_manifest() {
    Project::empty()
        .tailwise("check")
        .fails_with("could not find `Cargo.toml`");
    Project::empty()
        .tailwise("fix --manifest-path x/Cargo.toml")
        .fails_with("does not exist");
}

#[test]
fn flags_that_make_no_sense() {
    let project = Project::library("bad-flags", COUNT);
    project
        .tailwise("check -p other")
        .fails_with("`other` is no member");
    project
        .tailwise("check --features other")
        .fails_with("other");
    project
        .tailwise("check --examples")
        .fails_with("select no target");
    project
        .tailwise("check --stack-size 0")
        .fails_with("cannot be zero");
    project
        .tailwise("check --stack-size 2parsecs")
        .fails_with("such as `8MiB`");
}

#[test]
fn compiler_output_that_is_not_understood() {
    let project = Project::library("garbled", COUNT);
    project.tailwise("check --target-dir out").exits_with(1);
    let outputs = fs::read_dir(project.root.join("out/tailwise/calls/debug/deps")).unwrap();
    let mut outputs: Vec<_> = outputs.map(|entry| entry.unwrap().path()).collect();
    let folder = outputs.iter().find(|it| it.extension().unwrap() == "ir");
    outputs.push(folder.unwrap().join("all.ll"));
    type Damage = fn(&str) -> String;
    let damages: [(&str, Damage); 9] = [
        ("ll", |_| String::new()),
        ("ll", |text| text[..text.len() / 4].to_owned()),
        ("ll", |text| text.replace("define ", "function ")),
        ("ll", |text| text.replace(" call ", " jump ")),
        ("ll", |text| text.replace("!dbg", "!place")),
        ("mir", |_| String::new()),
        ("mir", |text| text.replace("\nfn ", "\nfunction ")),
        ("mir", |text| text.replace(" = count(", " <- count(")),
        ("sizes.json", |text| text.replace("_R", "_X")),
    ];
    for (extension, damage) in damages {
        let path = outputs
            .iter()
            .find(|path| path.to_str().unwrap().ends_with(&format!(".{extension}")))
            .unwrap();
        let sound = fs::read_to_string(path).unwrap();
        assert_ne!(damage(&sound), sound);
        fs::write(path, damage(&sound)).unwrap();
        // Frames are read with the IR, when that is new.
        let ir = outputs.last().unwrap();
        fs::write(ir, fs::read(ir).unwrap()).unwrap();
        project
            .tailwise("check --target-dir out")
            .fails_with("is not understood");
        fs::write(path, sound).unwrap();
    }
}

#[test]
fn a_read_only_file() {
    let project = Project::library("read-only", COUNT);
    let (manifest, path) = (project.read("Cargo.toml"), project.root.join("src/lib.rs"));
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(path, permissions).unwrap();
    project.fix("").fails_with("lib.rs is read-only");
    assert_eq!(
        (project.read("Cargo.toml"), &*project.read("src/lib.rs")),
        (manifest, COUNT)
    );
}

#[test]
fn a_runtime_that_does_not_build_leaves_every_file_as_it_was() {
    let project = Project::library("bad-runtime", COUNT);
    project.tailwise("check").exits_with(1);
    let files = || ["Cargo.toml", "Cargo.lock", "src/lib.rs"].map(|file| project.read(file));
    let before = files();
    project.write("fake/Cargo.toml", &crate::project::manifest("tailwise"));
    project.write("fake/src/lib.rs", "compile_error!(\"not today\");");
    project
        .tailwise("fix --allow-no-vcs --runtime-path fake")
        .fails_with("not today");
    assert_eq!(files(), before);
}

/// A build script stands in for whatever happens while `fix` builds with its edits.
fn during_the_build(name: &str, action: &str) -> Project {
    let project = Project::library(name, COUNT);
    let script = "fn main() {
        let source = std::fs::read_to_string(\"src/lib.rs\").unwrap();
        if source.contains(\"tailwise\") { ACTION }
    }";
    project.write("build.rs", &script.replace("ACTION", action));
    project
}

#[test]
#[cfg(unix)]
fn an_interrupted_run_takes_its_edits_back() {
    use std::time::Duration;

    let project = during_the_build(
        "interrupted",
        "std::fs::write(\"waiting\", \"\").unwrap();
        while std::path::Path::new(\"waiting\").exists() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }",
    );
    let manifest = project.read("Cargo.toml");
    let mut fix = project
        .fix_command("--quiet")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !project.root.join("waiting").exists() {
        assert!(fix.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    let process = rustix::process::Pid::from_child(&fix);
    rustix::process::kill_process(process, rustix::process::Signal::INT).unwrap();
    assert_eq!(fix.wait().unwrap().code(), Some(2));
    assert_eq!(
        (project.read("Cargo.toml"), &*project.read("src/lib.rs")),
        (manifest, COUNT)
    );
}

#[test]
fn a_file_that_the_user_saves_meanwhile_is_not_overwritten() {
    let action = "std::fs::write(\"src/lib.rs\", \"half a thought\").unwrap();";
    let project = during_the_build("meanwhile", action);
    project.fix("").fails_with("it was changed while `fix` ran");
    assert_eq!(project.read("src/lib.rs"), "half a thought");
}
