//! Which functions of a backtrace are the workspace's own, and the items that they were compiled from.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use tailwise_program::cargo::{Workspace, normalised};
use tailwise_program::model::backtrace::Call;
use tailwise_program::model::types::Type;
use tailwise_program::source::{Item, ItemId, Kind, Sources};

use crate::check::{dropped_by, plain_name};

#[derive(Default)]
pub struct Owners {
    root: PathBuf,
    crates: FxHashSet<String>,
    pub(super) sources: Sources,
}

/// The user's code behind a function.
pub(super) enum Origin {
    /// The function, or the one around a closure.
    Function(ItemId),
    /// A method of this trait, for this type.
    Derived(ItemId, String),
    DropGlue(ItemId),
}

impl Owners {
    /// Reads the source of the members that `calls` mention.
    pub fn of<'a>(workspace: &Workspace, calls: impl Iterator<Item = &'a Call>) -> Self {
        let words: FxHashSet<&str> = calls
            .flat_map(|it| {
                it.function
                    .split(|it: char| !it.is_alphanumeric() && it != '_')
            })
            .collect();
        let targets = workspace
            .packages
            .iter()
            .flat_map(|it| &it.manifest.targets);
        let (crates, root_files): (FxHashSet<String>, Vec<&Path>) = targets
            .map(|it| (it.name.replace('-', "_"), it.src_path.as_std_path()))
            .filter(|it| words.contains(&*it.0))
            .unzip();
        Self {
            root: workspace.root.clone(),
            crates,
            sources: Sources::beside(&root_files),
        }
    }

    pub(super) fn owns(&self, call: &Call) -> bool {
        self.origin(call).is_some()
    }

    /// `file:line` of the call. For drop glue it is that of the type, and without debug info that of the function.
    pub(super) fn place(&self, call: &Call) -> Option<String> {
        let (file, line): (&Path, u32) = match (self.origin(call), &call.place) {
            (Some(Origin::DropGlue(item)), _)
            | (Some(Origin::Function(item) | Origin::Derived(item, _)), None) => {
                let file = self.sources.file_of(item);
                (
                    &file.path,
                    file.line_of(self.sources[item].name_bytes.start),
                )
            }
            (_, place) => place.as_ref().map(|it| (&*it.0, it.1))?,
        };
        Some(format!(
            "{}:{line}",
            self.shortened(&normalised(file)).display()
        ))
    }

    pub(super) fn origin(&self, call: &Call) -> Option<Origin> {
        if let Some(dropped) = dropped_by(&call.function) {
            // The optimiser may have left only the glue of the box around it.
            return Type::parse(dropped)
                .flatten()
                .into_iter()
                .find_map(|it| self.named(Kind::Type, it))
                .map(Origin::DropGlue);
        }
        let path: Type = Type::parse(plain_name(&call.function).split("::{").next()?);
        let derived = |item: ItemId| -> Option<Origin> {
            let of_trait: &str = path.as_trait_item()?.1.name();
            self.sources[item]
                .derive_of(of_trait)
                .map(|_| Origin::Derived(item, of_trait.to_owned()))
        };
        let Some((file, line)) = &call.place else {
            let by_derive = || derived(self.named(Kind::Type, path.as_trait_item()?.0)?);
            return self
                .named(Kind::Function, &path)
                .map(Origin::Function)
                .or_else(by_derive);
        };
        self.sources
            .around(self.sources.file_at(file)?, *line)
            .find_map(|(id, item)| match item.kind {
                Kind::Function => Some(Origin::Function(id)),
                Kind::Type => derived(id),
                _ => None,
            })
    }

    /// The one item that a symbol's path fits best.
    fn named(&self, kind: Kind, path: &Type) -> Option<ItemId> {
        let (owner, of_trait): (Option<&Type>, Option<&str>) = match path {
            Type::Member {
                owner, of_trait, ..
            } => (Some(owner), of_trait.as_ref().map(|it| it.name())),
            _ => (None, None),
        };
        let segments = owner.into_iter().chain([path]).flat_map(Type::segments);
        let names: Vec<&str> = segments.map(|it| &*it.name).collect();
        let [crate_name, scope @ .., name] = &names[..] else {
            return None;
        };
        self.crates.contains(*crate_name).then_some(())?;
        let trait_of = |item: &Item| {
            Some(
                self.sources[item.parent?]
                    .header
                    .as_ref()?
                    .0
                    .as_ref()?
                    .name(),
            )
        };
        let fit = |(id, item): (ItemId, &Item)| -> Option<((usize, bool), ItemId)> {
            let own: Vec<&str> = self.sources.scope(id);
            let shared: usize = own
                .iter()
                .rev()
                .zip(scope.iter().rev())
                .take_while(|it| it.0 == it.1)
                .count();
            (item.kind == kind
                && trait_of(item) == of_trait
                && (shared > 0 || own.len() + scope.len() == 0))
                .then_some(((shared, shared == own.len()), id))
        };
        let mut all: Vec<((usize, bool), ItemId)> =
            self.sources.named(name).filter_map(fit).collect();
        all.sort_unstable();
        let (best, id) = all.pop()?;
        all.last().is_none_or(|it| it.0 < best).then_some(id)
    }

    /// From the workspace's root, or else from the folder of the package, which is the one above `src`.
    fn shortened<'a>(&self, file: &'a Path) -> &'a Path {
        let packages = || {
            file.ancestors()
                .find(|it| it.ends_with("src"))?
                .parent()?
                .parent()
        };
        let start: Option<&Path> = self
            .sources
            .file_at(file)
            .map(|_| &*self.root)
            .or_else(packages);
        start
            .and_then(|it| file.strip_prefix(it).ok())
            .unwrap_or(file)
    }
}
