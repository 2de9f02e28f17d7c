//! A scratch package that a workload builds.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

pub fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// The line for `[dependencies]` that names this checkout.
pub fn tailwise_dependency() -> String {
    format!("tailwise.path = {:?}", checkout().join("crates/tailwise"))
}

/// Runs `command`, and panics with its messages if it fails.
pub fn succeed(command: &mut Command) -> Output {
    let output: Output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

pub struct Package {
    pub root: PathBuf,
}

impl Package {
    /// A program named `subject`, with its dependencies downloaded.
    pub fn new(name: &str, dependencies: &str, main: &str) -> Self {
        let package: Self = Self {
            root: checkout().join("target/adoption").join(name),
        };
        let manifest: String = format!(
            "[package]\nname = \"subject\"\nedition = \"2024\"\n[workspace]\n\
             [profile.release]\nstrip = true\n[dependencies]\n{dependencies}\n"
        );
        fs::create_dir_all(package.root.join("src")).expect("a scratch folder");
        fs::write(package.root.join("Cargo.toml"), manifest).expect("a manifest");
        package.set_main(main);
        succeed(&mut package.cargo(&["fetch"]));
        package
    }

    pub fn set_main(&self, main: &str) {
        fs::write(self.root.join("src/main.rs"), main).expect("a source file");
    }

    /// Without incremental compilation, which cargo uses for a path but not for a git dependency.
    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command: Command = Command::new(env!("CARGO"));
        command.args(arguments).current_dir(&self.root);
        command
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_TARGET_DIR", self.root.join("target"));
        command
    }

    pub fn seconds_for(&self, arguments: &[&str]) -> f64 {
        let start: Instant = Instant::now();
        succeed(&mut self.cargo(arguments));
        start.elapsed().as_secs_f64()
    }

    pub fn release_program(&self) -> PathBuf {
        self.root
            .join("target/release/subject")
            .with_extension(std::env::consts::EXE_EXTENSION)
    }
}
