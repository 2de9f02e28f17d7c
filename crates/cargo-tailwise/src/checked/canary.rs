//! Tries the analysis on known cycles, before it is trusted with a compiler and a target.
//!
//! What rustc prints is no stable format, and a reader that overlooks something reports less.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use tailwise_analysis::cycles::Finding;
use tailwise_program::cargo::{self, CargoOptions, Mode, Workspace};
use tailwise_program::model::Unit;
use tailwise_program::model::mir::Code;
use tailwise_program::model::types::Type;
use tailwise_program::units::listed;
use tempfile::TempDir;

use super::{Checked, Scope};

const MANIFEST: &str = "[package]\nname = \"canary\"\nedition = \"2021\"\n[workspace]\n";
const SOURCE: &str = include_str!("canary.rs.txt");

/// Each kind of recursion in the source, with a member that must be in a finding.
const CYCLES: [(&str, &str); 10] = [
    ("direct calls", "direct"),
    ("mutual calls", "mutual"),
    ("closures", "by_closure::{closure}"),
    ("`async`", "by_future"),
    ("`write!`", "<Chain as Display>::fmt"),
    ("trait objects", "<Wrapper as Shape>::area"),
    ("function pointers", "by_pointer"),
    ("derives", "<Tree as Clone>::clone"),
    ("drop glue", "drop_in_place::<Tree>"),
    ("generics", "generic"),
];

/// Passes at once if this program has passed with the compiler and the target of `units`.
pub(super) fn confirm(workspace: &Workspace, units: &[Unit], options: &CargoOptions) -> Result<()> {
    // A procedural macro is compiled for the host, whatever the target.
    let members = || units.iter().filter(|unit| unit.package.is_some());
    let mut target: Vec<String> = members().flat_map(Unit::target).collect();
    target.sort_unstable();
    target.dedup();
    let compiler: &str = members().next().map_or("", |unit| &unit.compiler);
    let program: fs::Metadata = std::env::current_exe()?.metadata()?;
    let key: u64 = cargo::hash((compiler, target, program.len(), program.modified().ok()));
    let directory: PathBuf = workspace.scratch_directory("canary");
    let passed: PathBuf = directory.join(format!("passed-{key:x}"));
    if passed.exists() {
        return Ok(());
    }
    let version: &str = compiler.lines().next().unwrap_or("this compiler");
    try_in(&directory, options).with_context(|| {
        format!(
            "a trial on known cycles fails with {version} for this target, so nothing was checked"
        )
    })?;
    cargo::write(&passed, compiler.as_bytes())
}

fn try_in(directory: &Path, options: &CargoOptions) -> Result<()> {
    fs::create_dir_all(directory)?;
    let folder: TempDir = tempfile::tempdir_in(directory)?;
    let manifest: PathBuf = folder.path().join("Cargo.toml");
    cargo::write(&manifest, MANIFEST.as_bytes())?;
    cargo::write(&folder.path().join("src/lib.rs"), SOURCE.as_bytes())?;
    let options: CargoOptions = options.for_package(manifest, folder.path().join("target"));
    let workspace: Workspace = Workspace::load(&options)?;
    let units: Vec<Unit> = cargo::compile(&workspace, &options, Mode::Calls)?;
    let canary: Checked = Checked::of_build(
        workspace,
        units,
        None,
        Default::default(),
        &options,
        &Scope::default(),
    )?;

    let cycles = canary.findings.iter().filter(|finding| finding.is_cycle());
    let found: FxHashSet<&str> = (cycles.flat_map(|finding: &Finding| &finding.members))
        .map(|&id| canary.definitions[id].name.as_str())
        .collect();
    let missed: Vec<String> = (CYCLES.iter())
        .filter(|(_, member)| !found.contains(member))
        .map(|(kind, _)| (*kind).to_owned())
        .collect();
    ensure!(
        missed.is_empty(),
        "recursion by {} is missed; run the command under another toolchain, as in \
         `cargo +stable tailwise check`",
        listed(missed)
    );
    ensure!(
        !found.contains("limited"),
        "a counter in a field is not followed to its constant"
    );
    let codes = || canary.mir.all.of_unit(0).iter().map(|body| body.code());
    let is_full = |callee: &Type| callee.name() == "black_box" && callee.segments().len() == 3;
    ensure!(
        codes().flat_map(Code::callees).any(is_full),
        "MIR has no full paths"
    );
    let mut blocks = codes().flat_map(|code| &code.blocks);
    ensure!(
        blocks.any(|it| it.terminator.position.is_some()),
        "MIR has no spans"
    );
    let is_cloned = |(tree, _)| canary.derives.get(tree, "Clone").is_some();
    ensure!(
        canary.sources.named("Tree").any(is_cloned),
        "std's derives are not recognised"
    );
    Ok(())
}
