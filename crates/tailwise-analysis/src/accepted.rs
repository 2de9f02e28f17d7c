//! The recursion that a package declares to be shallow.

use std::path::PathBuf;

use tailwise_program::model::Unit;

/// One line of an `accept` table.
#[derive(Clone, Debug)]
pub struct Entry {
    pub manifest: PathBuf,
    /// Whether its package is selected.
    pub is_selected: bool,
    pub pattern: String,
    /// How many calls of a member can be active at once.
    pub depth: Option<u64>,
}

/// Whether `pattern` is the `name` of a member, the end of its `path`, or `part::*` of that.
pub fn matches(pattern: &str, name: &str, path: &str) -> bool {
    let path: String = format!("::{path}");
    match pattern.strip_suffix("::*") {
        Some(scope) => path.contains(&format!("::{scope}::")),
        None => pattern == name || path.ends_with(&format!("::{pattern}")),
    }
}

impl Entry {
    /// Whether the pattern starts with the member's crate or `package`, and the rest of it matches.
    pub fn matches_foreign(&self, package: &str, name: &str, path: &str) -> bool {
        let Some((root, rest)) = self.pattern.split_once("::") else {
            return false;
        };
        let is_package: bool = root.replace('-', "_") == package.replace('-', "_");
        let is_crate: bool = path.split("::").next() == Some(root);
        match rest {
            // `core::*` may well mean a module of the package's own.
            "*" => is_package || is_crate && package != "std",
            _ => (is_package || is_crate) && matches(rest, name, path),
        }
    }

    /// Whether the pattern starts with a crate of which `--no-deps` reports nothing.
    pub fn names_dependency(&self, units: &[Unit]) -> bool {
        let root: &str = self.pattern.split("::").next().unwrap_or_default();
        let is_named = |unit: &Unit| -> bool {
            unit.manifest != self.manifest
                && [&unit.crate_name, &unit.package_name].contains(&&root.to_owned())
        };
        ["std", "core", "alloc"].contains(&root) || units.iter().any(is_named)
    }
}
