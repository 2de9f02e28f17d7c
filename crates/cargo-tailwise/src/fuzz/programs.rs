//! The crate that is fuzzed, and the three programs that are made of it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Target;
use tailwise_bundle::Library;
use tailwise_program::cargo::harness::{Build, EXPRESSION, Harness};
use tailwise_program::cargo::{self, CargoOptions, Package, Workspace, normalised};
use tailwise_program::model::Unit;
use tailwise_program::terminal;
use tailwise_program::units::listed;

use super::expression::Expression;
use crate::checked::{Checked, Scope};

/// The function that evaluates the expression.
pub const ENTRY: &str = "__tailwise_target";
const SEARCH: &str = "__tailwise_search";

/// It takes the input's file and the size of the stack.
const PLAIN_MAIN: &str = "
    let mut arguments = __std::env::args_os().skip(1);
    let bytes = __std::fs::read(arguments.next().unwrap()).unwrap();
    let stack_size = arguments.next().unwrap().to_str().unwrap().parse().unwrap();
    let work = move || __tailwise_target(__std::str::from_utf8(&bytes).unwrap_or(\"\"), &bytes);
    let _ = __std::thread::Builder::new().stack_size(stack_size).spawn(work).unwrap().join();";

/// Symbols are spelt as in the analysis, and the programs take a preloaded library.
const COMMON_FLAGS: [&str; 3] = [
    "-Csymbol-mangling-version=v0",
    "-Ctarget-feature=-crt-static",
    "-Crelocation-model=pic",
];

/// What libFuzzer is guided by, and the call of `mcount` that tells the depth.
const INSTRUMENTS: [&str; 8] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
    "-Zinstrument-mcount",
    "-Cforce-frame-pointers=yes",
    "-Clto=off",
];

/// An optimised search would otherwise turn into loops what a debug build has as recursion. LLVM has it from 22 on.
const KEEP_CALLS: &str = "-Cllvm-args=-opt-disable=tailcallelim";
const LLVM_THAT_KEEPS_CALLS: u32 = 22;

/// The crate in whose root the expression stands.
pub struct Subject(Target);

impl Subject {
    /// The one that the flags name, or else the package's library or only binary. `options` then select just that.
    pub fn choose(workspace: &Workspace, options: &mut CargoOptions) -> Result<Self> {
        ensure!(
            options.target.is_none(),
            "`fuzz` runs on this machine, so it takes no `--target`"
        );
        let selected: Vec<&Package> = workspace
            .packages
            .iter()
            .filter(|it| it.is_selected)
            .collect();
        let [Package { manifest, .. }] = selected[..] else {
            let names = selected.iter().map(|it| format!("`{}`", it.manifest.name));
            bail!(
                "EXPR stands in one package: choose among {} with `-p`",
                listed(names.collect())
            );
        };
        let flags: Vec<String> = options.target_flags();
        let all = || {
            manifest
                .targets
                .iter()
                .filter(|it| !it.is_custom_build() && !it.is_test() && !it.is_bench())
        };
        let flag_of = |it: &Target| match (it.is_bin(), it.is_example()) {
            (_, true) => format!("--example={}", it.name),
            (true, _) => format!("--bin={}", it.name),
            _ => "--lib".to_owned(),
        };
        let only_binary = || {
            all()
                .find(|it| it.is_bin())
                .filter(|_| all().filter(|it| it.is_bin()).count() == 1)
        };
        let target: Option<&Target> = match &flags[..] {
            [] => all().find(|it| flag_of(it) == "--lib").or_else(only_binary),
            [flag] => all().find(|it| flag_of(it) == *flag),
            _ => None,
        };
        let choices = || listed(all().map(|it| format!("`{}`", flag_of(it))).collect());
        let target: &Target = target
            .with_context(|| format!("EXPR stands in one crate: choose among {}", choices()))?;
        ensure!(
            !target.is_proc_macro(),
            "a procedural macro cannot run outside the compiler"
        );
        if flags.is_empty() {
            options.lib = !target.is_bin();
            options
                .bin
                .extend(target.is_bin().then(|| target.name.clone()));
        }
        (options.workspace, options.exclude, options.package) =
            (false, Vec::new(), vec![manifest.id.repr.clone()]);
        Ok(Self(target.clone()))
    }

    pub fn index_in(&self, units: &[Unit]) -> Result<usize> {
        let root_file: PathBuf = normalised(self.0.src_path.as_std_path());
        units
            .iter()
            .position(|it| it.root_file == root_file)
            .context("cargo has not built the crate")
    }
}

pub struct Programs<'a> {
    folder: &'a Path,
    subject: &'a Subject,
    options: &'a CargoOptions,
}

impl<'a> Programs<'a> {
    pub fn new(
        folder: &'a Path,
        expression: &Expression,
        subject: &'a Subject,
        options: &'a CargoOptions,
    ) -> Result<Self> {
        cargo::write(&folder.join(EXPRESSION), expression.written.as_bytes())?;
        Ok(Self {
            folder,
            subject,
            options,
        })
    }

    /// `check` of the plain program, in which only the expression makes calls and values.
    pub fn analyse(&self, workspace: Workspace, scope: &Scope) -> Result<Checked> {
        Checked::adapted(workspace, self.options, scope, |units, mode| {
            self.harness("", PLAIN_MAIN)
                .substitute(&mut units[self.subject.index_in(units)?], mode)
        })
    }

    pub fn plain(&self, analysis: &Checked) -> Result<PathBuf> {
        // More debug info makes the frames of a debug build larger.
        let lines = analysis.is_optimised().then_some("debug='limited'");
        let build: Build = Build {
            name: "fuzz-plain",
            settings: Vec::from_iter(lines),
            flags: COMMON_FLAGS.into(),
        };
        self.link(
            analysis,
            "as it is, to confirm each input",
            &self.harness("", PLAIN_MAIN),
            &build,
            |_, _| Ok(()),
        )
    }

    pub fn instrumented(&self, analysis: &Checked) -> Result<PathBuf> {
        let mut build: Build = Build {
            name: "fuzz-search",
            settings: vec!["debug=false"],
            flags: [&COMMON_FLAGS[..], &INSTRUMENTS].concat(),
        };
        let compiler: &str = &analysis.units[self.subject.index_in(&analysis.units)?].compiler;
        let llvm: Option<u32> = compiler
            .split_once("LLVM version: ")
            .and_then(|it| it.1.split('.').next()?.parse().ok());
        if analysis.is_optimised() {
            build.name = "fuzz-search-optimised";
        } else if llvm >= Some(LLVM_THAT_KEEPS_CALLS) {
            build.settings.push("opt-level=1");
            build.flags.push(KEEP_CALLS);
        }
        let harness: Harness<'_> = self.harness(
            &format!("extern crate {SEARCH};"),
            &format!("{SEARCH}::main({ENTRY})"),
        );
        self.link(
            analysis,
            "with instrumentation",
            &harness,
            &build,
            |rustc, command| {
                let search = Library::Search
                    .build(rustc, self.options.quiet)
                    .context("`fuzz` needs a C++ compiler for libFuzzer")?;
                search.link(command, SEARCH);
                Ok(())
            },
        )
    }

    fn link(
        &self,
        analysis: &Checked,
        manner: &str,
        harness: &Harness<'_>,
        build: &Build,
        link: impl FnOnce(&Path, &mut Command) -> Result<()>,
    ) -> Result<PathBuf> {
        let unit: &Unit = &analysis.units[self.subject.index_in(&analysis.units)?];
        if !self.options.quiet {
            terminal::status("Compiling", format_args!("{} {manner}", unit.package_name));
        }
        harness.link(
            (&analysis.workspace, self.options),
            (unit, &self.subject.0),
            build,
            link,
        )
    }

    /// It compiles in each edition, and without std's prelude.
    fn harness(&self, imports: &str, main: &str) -> Harness<'a> {
        let file: PathBuf = self.folder.join(EXPRESSION);
        let items: String = format!(
            "extern crate std as __std; {imports}
            #[inline(never)]
            fn {ENTRY}(text: &str, bytes: &[u8]) {{ __std::hint::black_box(&include!({file:?})); }}
            fn main() {{ {main} }}"
        );
        Harness {
            folder: self.folder,
            items,
        }
    }
}
