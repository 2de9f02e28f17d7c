//! What a new dependency on the runtime would cost a package, beyond its own build. All of it is said before any edit.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use cargo_metadata::Package;
use serde::Deserialize;
use tailwise_program::cargo::{CargoOptions, process};
use tailwise_program::{terminal, units};

use super::files::{Changes, LOCK_FILE, Transaction};
use super::runtime::{self, RuntimeOptions};
use crate::checked::Checked;
use crate::repair::Repair;

pub(super) const WITHOUT_DEPENDENCY: &str = "`fix --limit` needs no dependency";

#[derive(Default, Deserialize)]
pub(super) struct Lock {
    #[serde(default, rename = "package")]
    packages: BTreeSet<Locked>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Locked {
    name: String,
    version: String,
}

impl Lock {
    /// It is empty if there is none.
    pub fn read(root: &Path) -> Self {
        let text: String = std::fs::read_to_string(root.join(LOCK_FILE)).unwrap_or_default();
        toml_edit::de::from_str(&text).unwrap_or_default()
    }

    /// Fails if cargo would move one of its versions for these `manifests`. The build with the feature off would get that too.
    pub fn must_hold(
        &self,
        root: &Path,
        manifests: Changes,
        options: &CargoOptions,
        transaction: &Transaction,
    ) -> Result<()> {
        if self.packages.is_empty() || manifests.is_empty() {
            return Ok(());
        }
        let before: Self = Self::read(root);
        transaction.set(manifests)?;
        // If this fails, so does the build that follows, which says why.
        process::stream(
            options
                .cargo("update")
                .args(["--workspace", "--quiet"])
                .stderr(Stdio::null()),
            |_| {},
        )?;
        let after: Self = Self::read(root);
        transaction.set(Changes::new())?;
        let moved = self
            .packages
            .intersection(&before.packages)
            .filter(|it| !after.packages.contains(it));
        let moved: Vec<String> = moved
            .map(|it| format!("`{} {}`", it.name, it.version))
            .collect();
        ensure!(
            moved.is_empty(),
            "`tailwise` needs a later version than the locked {}, with the feature off too, so nothing was fixed; \
             run `cargo update` on that first, or note that {WITHOUT_DEPENDENCY}",
            units::listed(moved)
        );
        Ok(())
    }
}

/// Warns for each library that may be published, and would get a dependency that is not.
pub(super) fn warn(analysis: &Checked, plan: &[Repair], options: &RuntimeOptions) {
    let homes = plan
        .iter()
        .map(|it| runtime::home(analysis, it.item))
        .filter(|it| it.0.is_library);
    for index in BTreeSet::from_iter(homes.map(|it| it.1)) {
        let package: &Package = &analysis.workspace.packages[index].manifest;
        if package.publish.as_ref().is_none_or(|it| !it.is_empty())
            && options.adds_unpublished(package)
        {
            terminal::warning(format_args!(
                "`cargo package` will fail for `{}`, since `tailwise` is in no registry; {WITHOUT_DEPENDENCY}",
                package.name
            ));
        }
    }
}
