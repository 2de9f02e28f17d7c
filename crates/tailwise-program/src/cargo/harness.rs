//! Builds a crate as a program with another `main`, from a copy in which that is added to its root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use cargo_metadata::Target;

use super::outputs::Outputs;
use super::process::{self, Finished};
use super::reports::is_error;
use super::wrapper::{self, Invocation, Mode};
use super::{CargoOptions, Mirror, Workspace, hash, invocation, record, write};
use crate::model::Unit;
use crate::source::without_entry_points;

/// The code that is added, and the folder for all that is made of it.
pub struct Harness<'a> {
    pub folder: &'a Path,
    /// Items, `fn main` among them.
    pub items: String,
}

/// One way to build a crate and all that it depends on.
pub struct Build {
    /// That of its target directory.
    pub name: &'static str,
    /// Those of cargo's profile, such as `opt-level=2`.
    pub settings: Vec<&'static str>,
    /// For rustc, on all code that runs in the program. They may be unstable.
    pub flags: Vec<&'static str>,
}

impl Harness<'_> {
    /// Makes `unit` the program, for the model. Its files and lines stay those of the user.
    pub fn substitute(&self, unit: &mut Unit, mode: Mode) -> Result<()> {
        let folder: PathBuf = self.folder.join(mode.name());
        let record: record::Record = unit.record()?;
        let stem: PathBuf = folder.join(&unit.crate_name);
        let outputs: Outputs = Outputs::start(&stem, false);
        let mut rustc: Command = unit.rustc("")?;
        self.set_up(
            &mut rustc,
            unit,
            &record.directory,
            &record.arguments,
            &folder,
        )?;
        rustc
            .args(wrapper::added_flags(mode, false))
            .args(outputs.flags(true));
        outputs.finish_with(&compiled(&mut rustc)?)?;
        for extension in ["d", record::EXTENSION] {
            fs::copy(unit.output(extension), stem.with_added_extension(extension))?;
        }
        (
            unit.stem,
            unit.is_library,
            unit.exports_generics,
            unit.is_incremental,
            unit.is_linked,
        ) = (stem, false, false, false, false);
        Ok(())
    }

    /// Returns the program. `link` is given rustc's path and its command, to add the libraries that the items use.
    pub fn link(
        &self,
        (workspace, options): (&Workspace, &CargoOptions),
        (unit, target): (&Unit, &Target),
        build: &Build,
        link: impl FnOnce(&Path, &mut Command) -> Result<()>,
    ) -> Result<PathBuf> {
        let directory: PathBuf = super::directory_for(workspace, build.name, &build.flags)?;
        let mut cargo: Command = options.build("rustc");
        super::build_into(&mut cargo, &directory);
        Mode::Linked.wrap(&mut cargo)?;
        let profile: &str = options.profile_name();
        let settings = ["panic='unwind'", "lto=false", "incremental=false"]
            .iter()
            .chain(&build.settings);
        cargo.args(settings.map(|it| format!("--config=profile.{profile}.{it}")));
        // Only so can the wrapper tell the program's crates from those that run during the build.
        cargo
            .arg("--target=host-tuple")
            .env(wrapper::FLAGS_VARIABLE, build.flags.join(" "));
        let Invocation {
            environment,
            record,
            ..
        } = invocation::ask(invocation::select(&mut cargo, target), &unit.package_name)?;

        let folder: PathBuf = self.folder.join(build.name);
        let mut rustc: Command = Command::new(&record.program);
        rustc.envs(environment);
        let arguments = record.arguments.iter().map(|it| {
            it.strip_suffix(".rmeta")
                .map_or(it.clone(), |it| format!("{it}.rlib"))
        });
        self.set_up(
            &mut rustc,
            unit,
            &record.directory,
            &arguments.collect::<Vec<String>>(),
            &folder,
        )?;
        link(
            &record.program,
            rustc
                .args(&build.flags)
                .args(["--emit=link", "-Cstrip=none"]),
        )?;

        let program: PathBuf = folder.join(&unit.crate_name);
        let last: PathBuf = directory.join("programs").join(&unit.crate_name);
        let kept: PathBuf = last.join(format!("{:x}", self.fingerprint(unit, &rustc)?));
        // A copy for each run, since another may replace the one that is kept.
        if fs::hard_link(&kept, &program).is_err() {
            compiled(&mut rustc)?;
            _ = fs::remove_dir_all(&last);
            fs::create_dir_all(&last)?;
            _ = fs::hard_link(&program, kept);
        }
        Ok(program)
    }

    /// Writes the copy into `folder`, and gives `rustc` the crate's `arguments` as that needs them.
    fn set_up(
        &self,
        rustc: &mut Command,
        unit: &Unit,
        directory: &Path,
        arguments: &[String],
        folder: &Path,
    ) -> Result<()> {
        let mirror: Mirror = Mirror::of(&unit.input_files()?, folder.join("copy"))?;
        let items: PathBuf = folder.join("harness.rs");
        write(&items, self.items.as_bytes())?;
        let root: String = without_entry_points(&fs::read_to_string(&unit.root_file)?);
        write(
            &mirror.path(&unit.root_file),
            format!("{root}\ninclude!({items:?});\n").as_bytes(),
        )?;
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if word == "--crate-type" {
                words.next();
            } else {
                rustc.arg(unit.in_mirror(word, &mirror));
            }
        }
        let top: &Path = directory.ancestors().last().unwrap_or(directory);
        for (from, to) in [(self.folder, Path::new("")), (&mirror.0, top)] {
            rustc.arg(format!(
                "--remap-path-prefix={}={}",
                from.display(),
                to.display()
            ));
        }
        fs::create_dir_all(mirror.path(directory))?;
        rustc
            .args(["--crate-type=bin", "--cap-lints=allow", "--out-dir"])
            .arg(folder);
        rustc
            .current_dir(mirror.path(directory))
            .env("RUSTC_BOOTSTRAP", "1");
        Ok(())
    }

    /// A hash of all that the program is made from. Each dependency is rebuilt if one of its own is.
    fn fingerprint(&self, unit: &Unit, rustc: &Command) -> Result<u64> {
        let own: String = self.folder.display().to_string();
        let words: Vec<String> = rustc
            .get_args()
            .map(|it| it.to_string_lossy().replace(&own, ""))
            .collect();
        let libraries = record::flags(&words, "--extern")
            .into_iter()
            .filter_map(|it| Some(it.1.split_once('=')?.1));
        let changes: Vec<Option<SystemTime>> = libraries
            .map(|it| fs::metadata(it).ok()?.modified().ok())
            .collect();
        let mut files: Vec<PathBuf> = unit.input_files()?;
        files.extend([unit.output("d"), self.folder.join(EXPRESSION)]);
        let texts: Vec<Vec<u8>> = files.iter().map(fs::read).collect::<Result<_, _>>()?;
        Ok(hash((
            &words,
            changes,
            texts,
            self.items.replace(&own, ""),
            &unit.compiler,
        )))
    }
}

/// The file in the harness's folder that has the user's expression, so that an error quotes only that.
pub const EXPRESSION: &str = "EXPR";

fn compiled(rustc: &mut Command) -> Result<Finished> {
    let run: Finished = process::output(rustc, "")?;
    let errors = run.diagnostics().filter(is_error);
    let shown: String = errors.filter_map(|it| it.rendered).collect();
    let shown: &str = if shown.is_empty() {
        &run.stderr
    } else {
        &shown
    };
    ensure!(
        run.succeeded(),
        "the crate does not compile with EXPR\n\n{}",
        shown.trim_end()
    );
    Ok(run)
}
