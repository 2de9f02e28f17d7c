//! One compiled crate.

use std::path::{Path, PathBuf};

use cargo_metadata::cargo_platform::Cfg;

#[derive(Debug, Default)]
pub struct Unit {
    /// The name that its symbols carry.
    pub crate_name: String,
    /// Its package's index among the workspace's members, if it is one.
    pub package: Option<usize>,
    /// Whether that package is one whose cycles are reported.
    pub is_selected: bool,
    pub package_name: String,
    /// The version of its package.
    pub version: String,
    /// The `Cargo.toml` of its package.
    pub manifest: PathBuf,
    /// The file that the crate starts at.
    pub root_file: PathBuf,
    /// Whether other crates can use it.
    pub is_library: bool,
    /// Whether Rust code can, which a `cdylib` alone or a test of the library does not allow.
    pub exports_generics: bool,
    /// Whether it is a test, an example or a benchmark.
    pub is_for_development: bool,
    /// Whether the profile asks for optimisation.
    pub is_optimised: bool,
    /// Whether, in the optimised build, its own modules have the code of its dependencies and of std too.
    pub is_linked: bool,
    /// What its profile, its flags and its build script give to the linker.
    pub link_arguments: Vec<String>,
    /// Whether it is compiled incrementally.
    pub(crate) is_incremental: bool,
    /// The features that are on.
    pub features: Vec<String>,
    /// The indices of the units that it depends on directly.
    pub dependencies: Vec<usize>,
    /// For a member, the configuration that it was compiled with.
    pub cfg: Vec<Cfg>,
    /// The directory that rustc's relative paths start from.
    pub directory: PathBuf,
    /// For a member, what `rustc -vV` prints.
    pub compiler: String,
    /// The path of its outputs, without an extension.
    pub(crate) stem: PathBuf,
}

impl Unit {
    /// The output with this extension.
    pub fn output(&self, extension: &str) -> PathBuf {
        self.stem.with_added_extension(extension)
    }

    /// The file by which other crates are given this one.
    pub(crate) fn metadata(&self) -> PathBuf {
        let name = self.stem.file_name().unwrap_or_default().display();
        self.stem.with_file_name(format!("lib{name}.rmeta"))
    }

    /// The options in its configuration that describe the target.
    pub fn target(&self) -> Vec<String> {
        let all = self.cfg.iter().map(ToString::to_string);
        all.filter(|it| it.starts_with("target_")).collect()
    }

    /// Whether `option`, such as `test` or `target_family = "wasm"`, is set for this member.
    pub fn has_cfg(&self, option: &str) -> bool {
        self.cfg.iter().any(|each| each.to_string() == option)
    }

    /// The index of a selected member that tells the target. A procedural macro is compiled for the host.
    pub fn for_target(units: &[Self]) -> Option<usize> {
        let selected = (0..units.len()).filter(|&it| units[it].is_selected);
        selected.min_by_key(|&it| units[it].has_cfg("proc_macro"))
    }
}

/// The context for an error in reading one of the compiler's outputs.
pub fn not_understood(path: &Path) -> String {
    format!(
        "the compiler's output in {} is not understood, so nothing was checked (if deleting it \
         does not help, this version of rustc is not supported)",
        path.display()
    )
}
