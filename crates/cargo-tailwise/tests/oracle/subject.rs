//! A published package, cut down to what the oracle runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toml_edit::{DocumentMut, value};

use crate::callgrind;
use crate::project::{Outcome, Project};

pub struct Subject {
    /// `name@version`.
    pub package: &'static str,
    pub run: Run,
}

pub enum Run {
    /// Its unit tests and these files of `tests/`, with only these of its dev-dependencies.
    Tests(&'static [&'static str], &'static [&'static str]),
    /// Its binary, with these arguments and this text in the file `input`.
    Program(&'static str, &'static str),
}

impl Subject {
    /// The copy of an earlier run is kept, and so are its builds and profiles.
    pub fn project(&self) -> Project {
        let folder = directory().join(self.package);
        if folder.join("Cargo.lock").exists() {
            return Project::existing(folder);
        }
        let (name, version) = self.package.split_once('@').unwrap();
        let project = Project::published(name, version, folder);
        let (tests, needed) = match self.run {
            Run::Tests(tests, needed) => (tests, needed),
            Run::Program(_, input) => {
                project.write("input", input);
                (&[][..], &[][..])
            }
        };
        let mut manifest: DocumentMut = project.read("Cargo.toml").parse().unwrap();
        for (kind, automatic) in [
            ("test", "autotests"),
            ("bench", "autobenches"),
            ("example", "autoexamples"),
        ] {
            manifest.remove(kind);
            manifest["package"][automatic] = value(false);
        }
        manifest.remove("profile");
        if let Some(table) = (manifest.get_mut("dev-dependencies")).and_then(|it| it.as_table_mut())
        {
            table.retain(|name, _| needed.contains(&name));
        }
        project.write("Cargo.toml", &format!("{manifest}\n[workspace]\n"));
        for test in tests {
            project.append("Cargo.toml", &format!("[[test]]\nname = \"{test}\"\n"));
        }
        Outcome::of(&mut project.command(env!("CARGO"), "generate-lockfile")).exits_with(0);
        project
    }

    /// The flags that select what is run, for cargo and for `check`.
    pub fn flags(&self) -> &'static str {
        match self.run {
            Run::Tests(..) => "--tests",
            Run::Program(..) => "--bins",
        }
    }

    /// Builds it as its users do, and runs it.
    pub fn reentered(&self, project: &Project) -> BTreeSet<String> {
        let words = format!("build --message-format json {}", self.flags());
        let mut build = project.command(env!("CARGO"), &words);
        build
            .env("CARGO_TARGET_DIR", directory().join("target"))
            .env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only")
            .env(
                "RUSTFLAGS",
                "-Csymbol-mangling-version=v0 --cap-lints=allow",
            );
        let mut names = BTreeSet::new();
        for line in Outcome::of(&mut build).exits_with(0).stdout.lines() {
            let message: Value = serde_json::from_str(line).unwrap();
            let arguments = match self.run {
                Run::Tests(..) if message["profile"]["test"] != true => continue,
                Run::Tests(..) => "",
                Run::Program(arguments, _) => arguments,
            };
            if let Some(program) = message["executable"].as_str() {
                names.extend(callgrind::reentered(project, Path::new(program), arguments));
            }
        }
        names
    }
}

fn directory() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("oracle")
}
