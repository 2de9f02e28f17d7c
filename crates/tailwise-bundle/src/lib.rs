//! The libraries that the command puts into a user's program. It carries their sources, and compiles them
//! once into the user's cache, so it needs neither a checkout nor a dependency in the user's package.
#![forbid(unsafe_code)]

mod sources;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use tailwise_program::cargo::process::{self, Finished};
use tailwise_program::cargo::{self, CargoOptions, hash};
use tailwise_program::terminal;

/// What can be built.
#[derive(Clone, Copy)]
pub enum Library {
    /// The `tailwise` crate, with the real attributes.
    Tailwise,
    /// The same as a debug build has it, where guards and `#[cps]` take other ways.
    DebugTailwise,
    /// What measures a scratch program. It has no dependencies.
    Probe,
    /// The engine of `fuzz`.
    Search,
}

/// How one library is built.
struct Recipe {
    /// As messages call it.
    name: &'static str,
    /// Its own package, and then the bundled ones that it depends on.
    packages: &'static [&'static str],
    flags: &'static [&'static str],
}

const ATTRIBUTES: &[&str] = &["tailwise", "tailwise-macros", "tailwise-syntax"];

const WATCHER: Recipe = Recipe {
    name: "the watcher",
    packages: &["tailwise-watch"],
    flags: &[
        "--features=preload",
        "--crate-type=cdylib",
        "--config=profile.release.lto=true",
    ],
};

/// Where cargo says that it has put a library, and all that the library needs.
pub struct Built {
    metadata: PathBuf,
    directories: BTreeSet<PathBuf>,
}

impl Built {
    /// Makes the library known to `rustc` as `name`.
    pub fn link(&self, rustc: &mut Command, name: &str) {
        for file in [&self.metadata, &self.metadata.with_extension("rlib")] {
            rustc.arg(format!("--extern={name}={}", file.display()));
        }
        rustc.args((self.directories.iter()).map(|it| format!("-Ldependency={}", it.display())));
    }
}

impl Library {
    /// Compiles the library if need be.
    pub fn build(self, rustc: &Path, is_quiet: bool) -> Result<Built> {
        let recipe: Recipe = self.recipe();
        let files: Vec<PathBuf> = recipe.build(Some(rustc), is_quiet)?;
        // The `.rlib` that cargo names is a copy, which other toolchains and versions overwrite.
        Ok(Built {
            metadata: recipe.last_of(&files, "rmeta")?.to_owned(),
            directories: (files.iter().flat_map(|file| file.parent()))
                .map(Path::to_owned)
                .collect(),
        })
    }

    fn recipe(self) -> Recipe {
        let (name, packages, flags): (&str, &[&str], &[&str]) = match self {
            Self::Tailwise => ("tailwise's attributes", ATTRIBUTES, &[]),
            // Unlike another profile, this shares the macros and their dependencies.
            Self::DebugTailwise => (
                "tailwise's attributes for debug builds",
                ATTRIBUTES,
                &[
                    "--config=profile.release.package.tailwise.opt-level=0",
                    "--config=profile.release.package.tailwise.debug-assertions=true",
                    "--config=profile.release.package.tailwise.overflow-checks=true",
                ],
            ),
            Self::Probe => ("the probe", &["tailwise-probe"], &[]),
            Self::Search => (
                "the search with libFuzzer",
                &["tailwise-search"],
                &["--features=engine"],
            ),
        };
        Recipe {
            name,
            packages,
            flags,
        }
    }
}

/// The shared library that notices an overflow. One build serves the programs of every compiler.
pub fn watcher(is_quiet: bool) -> Result<PathBuf> {
    let kept: PathBuf =
        sources::unpacked(WATCHER.packages)?.join(format!("watch-{}.so", std::env::consts::ARCH));
    if !kept.exists() {
        let files: Vec<PathBuf> = WATCHER.build(None, is_quiet)?;
        // Another run may load it at once, so it must be whole.
        let draft: PathBuf = kept.with_extension(std::process::id().to_string());
        fs::copy(WATCHER.last_of(&files, "so")?, &draft)?;
        fs::rename(draft, &kept)?;
    }
    Ok(kept)
}

impl Recipe {
    /// The files that cargo has made, the library's own last.
    fn build(&self, rustc: Option<&Path>, is_quiet: bool) -> Result<Vec<PathBuf>> {
        let (name, cache): (&str, PathBuf) = (self.name, cargo::user_cache()?);
        let sources: PathBuf = sources::unpacked(self.packages)?;
        let stamp: PathBuf = sources.join(format!("built-{:x}", hash((rustc, name))));
        if !stamp.exists() && !is_quiet {
            terminal::status(
                "Compiling",
                format_args!("{name}, once, into {}", cache.display()),
            );
        }
        let build = |network: &[&str]| -> Result<Finished> {
            let mut cargo: Command = CargoOptions::default().cargo("rustc");
            cargo.args([
                "--lib",
                "--release",
                "--target=host-tuple",
                "--package",
                self.packages[0],
            ]);
            cargo
                .args(self.flags)
                .arg("--message-format=json-render-diagnostics");
            cargo::build_into(
                &mut cargo,
                &cache.join(format!("{}-target", self.packages[0])),
            );
            match rustc {
                Some(rustc) => cargo.env("RUSTC", rustc),
                None => cargo.env("CARGO_ENCODED_RUSTFLAGS", ""),
            };
            process::output(cargo.args(network).current_dir(&sources), "")
        };
        // Installing the command has downloaded most of what this needs.
        let mut cargo: Finished = build(&["--offline"])?;
        if !cargo.succeeded() {
            cargo = build(&[])?;
        }
        ensure!(
            cargo.succeeded(),
            "cannot compile {name}:\n{}",
            cargo.stderr.trim_end()
        );
        fs::write(stamp, "")?;
        let files = Message::parse_stream(cargo.stdout.as_bytes())
            .flatten()
            .flat_map(|message| match message {
                Message::CompilerArtifact(artifact) => artifact.filenames,
                _ => Vec::new(),
            });
        Ok(files.map(PathBuf::from).collect())
    }

    fn last_of<'a>(&self, files: &'a [PathBuf], extension: &str) -> Result<&'a PathBuf> {
        (files
            .iter()
            .rfind(|file| file.extension().is_some_and(|it| it == extension)))
        .with_context(|| format!("cargo did not say where it put {}", self.name))
    }
}
