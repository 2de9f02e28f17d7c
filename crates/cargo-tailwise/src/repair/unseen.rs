//! What code that was not built could do to an edit, or an edit to it.
//!
//! Only its words are known, so every answer errs towards leaving the code alone.

use std::cell::OnceCell;
use std::path::Path;

use cargo_metadata::Target;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use rustc_hash::FxHashSet;
use syn::{Data, DeriveInput, Fields};
use tailwise_program::cargo::Package;
use tailwise_program::components::reached;
use tailwise_program::edits::encloses;
use tailwise_program::model::Unit;
use tailwise_program::source::{Builds, Item, ItemId, Kind, Mentions, Unbuilt, Via, identifiers};
use tailwise_syntax::Lowering;

use super::{Change, Repair, fields, types};
use crate::checked::Checked;

const DECLARING_WORDS: [&str; 8] = [
    "struct", "enum", "union", "type", "fn", "const", "static", "mod",
];
const PATH_KEYWORDS: [&str; 4] = ["crate", "self", "super", "as"];
/// Importing from these changes no derive, and no type into one with a destructor of its own.
const STANDARD_CRATES: [&str; 5] = ["std", "core", "alloc", "serde", "serde_derive"];

/// The code that some builds of the workspace leave out.
pub struct Unseen<'a> {
    analysis: &'a Checked,
    builds: Builds,
    mentions: OnceCell<Mentions>,
    /// By package.
    stretches: Vec<OnceCell<Vec<Stretch>>>,
}

/// Unbuilt code, and its words by the way in which they stand there.
struct Stretch {
    code: Unbuilt,
    words: FxHashSet<String>,
    /// After a dot, and not called.
    fields: FxHashSet<String>,
    /// Those fields that stand in a `move` closure or block.
    captured: FxHashSet<String>,
    /// Before brackets, as a variant with fields stands.
    constructors: FxHashSet<String>,
    /// What it defines, or imports for other code from a crate that is not standard. A glob is `*`.
    declared: FxHashSet<String>,
    /// The words in the headers of its `impl Drop`s.
    dropped: FxHashSet<String>,
}

impl<'a> Unseen<'a> {
    pub fn new(analysis: &'a Checked, builds: Builds) -> Self {
        Self {
            analysis,
            builds,
            mentions: OnceCell::new(),
            stretches: (analysis.workspace.packages.iter().map(|_| OnceCell::new())).collect(),
        }
    }

    pub(super) fn mentions(&self) -> &Mentions {
        (self.mentions).get_or_init(|| Mentions::of(&self.analysis.sources))
    }

    /// The place of code that `repair` could stop from compiling.
    pub fn at_risk_from(&self, repair: &Repair) -> Option<String> {
        let item: &Item = &self.analysis.sources[repair.item];
        let names = |ways: &[Via]| self.mentions().leading_to(&item.name, ways);
        let find = |is_at_risk: &dyn Fn(&Stretch) -> bool| {
            self.find(repair.item, repair.is_breaking, is_at_risk)
        };
        match &repair.change {
            change if change.is_derive_of("Drop") => {
                let input: DeriveInput = types::parsed(&self.analysis.sources, repair.item)?;
                let mut ways: Vec<Via> = vec![Via::Alias, Via::Constant, Via::Macro];
                // The drop check reaches each value that holds one, however code came by that.
                if types::can_borrow(&input) {
                    ways.extend([Via::Field, Via::Signature]);
                }
                let (names, parts): (FxHashSet<&str>, Parts) = (names(&ways), Parts::of(&input));
                find(&|it| {
                    meets(&it.words, &names)
                        || !it.fields.is_disjoint(&parts.fields)
                        || !it.constructors.is_disjoint(&parts.variants)
                })
            }
            change if change.is_derive_of("PartialEq") => {
                fields::fits_pattern(self.analysis, repair.item).then_some(())?;
                let holders: FxHashSet<&str> = names(&[Via::Alias, Via::Field]);
                let all: FxHashSet<&str> = names(&[Via::Alias, Via::Field, Via::Constant]);
                find(&|it| {
                    meets(&it.words, &(&all - &holders))
                        || it.words.contains("const") && meets(&it.words, &holders)
                })
            }
            // Both refuse code by its types.
            Change::Attribute(Lowering::Tailrec | Lowering::Cps) => {
                let words: Vec<String> = identifiers(item).map(|it| it.to_string()).collect();
                let is_built = |name: &String| {
                    (self.analysis.sources.named(name))
                        .any(|(_, it)| it.kind == Kind::Type && it.is_active)
                };
                find(&|it| {
                    self.lies_in(it, repair.item)
                        || words.iter().any(|word| it.declared.contains(word))
                        || it.dropped.iter().any(is_built)
                })
            }
            _ => None,
        }
    }

    /// The place of code with which a `Drop` on this type could be noticed: code that changes what
    /// the type owns, or a closure that takes one of its fields.
    pub(super) fn may_notice_drop(&self, item: ItemId) -> Option<String> {
        let sources = &self.analysis.sources;
        let parts: Parts = Parts::of(&types::parsed(sources, item)?);
        let mut owned: FxHashSet<&str> =
            (self.mentions()).reached_from(&sources[item].name, &[Via::Alias, Via::Field]);
        // The words of a definition include its fields' names.
        owned.retain(|word| word.starts_with(char::is_uppercase));
        let definitions: Vec<ItemId> = (owned.iter().flat_map(|name| sources.named(name)))
            .filter(|(_, it)| it.kind == Kind::Type)
            .map(|(id, _)| id)
            .collect();
        self.find(item, false, &|it| {
            !it.captured.is_disjoint(&parts.fields)
                || meets(&it.declared, &owned)
                || meets(&it.dropped, &owned)
                || definitions.iter().any(|&id| self.lies_in(it, id))
        })
    }

    /// The place of code that may make a value of this struct.
    pub fn may_construct(&self, item: ItemId) -> Option<String> {
        let names: FxHashSet<&str> =
            (self.mentions()).leading_to(&self.analysis.sources[item].name, &[Via::Alias]);
        self.find(item, false, &|it| {
            meets(&it.constructors, &names)
                || it.constructors.contains("Self") && meets(&it.words, &names)
        })
    }

    pub fn may_call(&self, function: ItemId) -> bool {
        let name: &str = &self.analysis.sources[function].name;
        self.find(function, false, &|it| it.words.contains(name))
            .is_some()
    }

    /// The place of an import that could give another meaning to a derive with this first name.
    pub(super) fn may_rebind(&self, item: ItemId, name: &str) -> Option<String> {
        let file: &Path = &self.analysis.sources.file_of(item).path;
        self.find(item, false, &|it| {
            it.declared.contains(name)
                || it.declared.contains("macro_use")
                || it.declared.contains("*") && it.code.path == file
        })
    }

    fn lies_in(&self, stretch: &Stretch, item: ItemId) -> bool {
        let sources = &self.analysis.sources;
        let inside = sources[item].name_bytes.end..sources[item].bytes.end;
        stretch.code.path == sources.file_of(item).path && encloses(&inside, &stretch.code.bytes)
    }

    /// Looks through the crate of `item`, or with `is_exported` through all that can use that crate.
    fn find(
        &self,
        item: ItemId,
        is_exported: bool,
        is_wanted: &dyn Fn(&Stretch) -> bool,
    ) -> Option<String> {
        let Checked { workspace, .. } = self.analysis;
        let unit: &Unit = &self.analysis.units[self.analysis.sources.file_of(item).units[0]];
        let users = |used: usize| {
            let name: &str = &workspace.packages[used].manifest.name;
            let uses =
                move |it: &Package| it.manifest.dependencies.iter().any(|it| it.name == name);
            (0..workspace.packages.len())
                .filter(move |&it| is_exported && uses(&workspace.packages[it]))
        };
        let mut packages: Vec<usize> = Vec::from_iter(reached(unit.package, users));
        packages.sort_unstable();
        let own_folder: &Path = unit.root_file.parent()?;
        let targets: &[Target] = &workspace.packages[unit.package?].manifest.targets;
        let is_other_root =
            |path: &Path| path != unit.root_file && targets.iter().any(|it| it.src_path == path);
        let found: &Stretch = (packages.into_iter().flat_map(|it| self.of_package(it)))
            .filter(|it| {
                is_exported || it.code.path.starts_with(own_folder) && !is_other_root(&it.code.path)
            })
            .find(|it| is_wanted(it))?;
        let path: String = workspace.relative(&found.code.path);
        Some(format!("{path}:{}", found.code.line))
    }

    fn of_package(&self, index: usize) -> &[Stretch] {
        self.stretches[index].get_or_init(|| {
            let manifest: &Path = self.analysis.workspace.packages[index].manifest_path();
            let folder: &Path = manifest.parent().unwrap_or(manifest);
            let unbuilt: Vec<Unbuilt> = self.analysis.sources.unbuilt(folder, &self.builds);
            unbuilt.into_iter().map(Stretch::of).collect()
        })
    }
}

fn meets(words: &FxHashSet<String>, names: &FxHashSet<&str>) -> bool {
    names.iter().any(|name| words.contains(*name))
}

/// The names by which code can take a type apart without naming it.
#[derive(Default)]
struct Parts {
    fields: FxHashSet<String>,
    variants: FxHashSet<String>,
}

impl Parts {
    fn of(input: &DeriveInput) -> Self {
        let mut parts: Self = Self::default();
        match &input.data {
            Data::Struct(data) => parts
                .fields
                .extend(data.fields.members().map(|it| match it {
                    syn::Member::Named(name) => name.to_string(),
                    syn::Member::Unnamed(position) => position.index.to_string(),
                })),
            Data::Enum(data) => parts.variants.extend(
                (data
                    .variants
                    .iter()
                    .filter(|it| !matches!(it.fields, Fields::Unit)))
                .map(|it| it.ident.to_string()),
            ),
            Data::Union(_) => {}
        }
        parts
    }
}

impl Stretch {
    fn of(code: Unbuilt) -> Self {
        let mut words: FxHashSet<String> = words_of(code.tokens.clone()).collect();
        if words.contains("Self") {
            words.extend(code.own_type.iter().cloned());
        }
        let mut pending: Vec<(TokenStream, bool, bool)> = vec![(code.tokens.clone(), true, false)];
        let mut stretch: Self = Self {
            code,
            words,
            fields: FxHashSet::default(),
            captured: FxHashSet::default(),
            constructors: FxHashSet::default(),
            declared: FxHashSet::default(),
            dropped: FxHashSet::default(),
        };
        while let Some((stream, is_outermost, is_in_move)) = pending.pop() {
            let tokens: Vec<TokenTree> = stream.into_iter().collect();
            for statement in tokens.split_inclusive(|it| it.to_string() == ";") {
                let mut is_in_move: bool = is_in_move;
                for (index, token) in statement.iter().enumerate() {
                    let (before, after) = (&statement[..index], &statement[index + 1..]);
                    if let TokenTree::Group(group) = token {
                        let is_wrapper: bool = is_outermost && ends_with(before, "!");
                        pending.push((group.stream(), is_wrapper, is_in_move));
                    } else {
                        let word: String = token.to_string();
                        is_in_move |= word == "move";
                        stretch.note_use(&word, before, after, is_in_move);
                        stretch.note_declaration(&word, before, after, is_outermost);
                    }
                }
            }
        }
        stretch
    }

    fn note_use(
        &mut self,
        word: &str,
        before: &[TokenTree],
        after: &[TokenTree],
        is_in_move: bool,
    ) {
        let brackets: Option<Delimiter> = match after.first() {
            Some(TokenTree::Group(group)) => Some(group.delimiter()),
            _ => None,
        };
        if !ends_with(before, ".") {
            self.constructors.extend(brackets.map(|_| word.to_owned()));
        } else if brackets != Some(Delimiter::Parenthesis) {
            // `pair.0.1` has one literal.
            let names = word.split('.').map(str::to_owned);
            self.captured.extend(names.clone().filter(|_| is_in_move));
            self.fields.extend(names);
        }
    }

    fn note_declaration(
        &mut self,
        word: &str,
        before: &[TokenTree],
        after: &[TokenTree],
        is_outermost: bool,
    ) {
        let next: Option<String> = after.first().map(ToString::to_string);
        let words = || words_of(after.iter().cloned().collect());
        let is_standard =
            |root: Option<String>| root.is_some_and(|it| STANDARD_CRATES.contains(&&*it));
        match word {
            "Drop" if next.as_deref() == Some("for") => {
                let header = after
                    .iter()
                    .take_while(|it| !matches!(it, TokenTree::Group(_)));
                self.dropped.extend(header.map(ToString::to_string));
            }
            _ if self.code.is_test => {}
            "use" if (is_outermost || ends_with(before, "pub")) && !is_standard(words().next()) => {
                let is_glob: bool = after.iter().any(|it| it.to_string().contains('*'));
                self.declared.extend(
                    words()
                        .filter(|it| !PATH_KEYWORDS.contains(&&**it))
                        .chain(is_glob.then(|| "*".to_owned())),
                );
            }
            "crate" if ends_with(before, "extern") && !is_standard(next.clone()) => {
                self.declared
                    .extend(words_of(before.iter().cloned().collect()).chain(words()));
            }
            "macro_rules" => self.declared.extend(words().next()),
            // These stand in a type, or before a keyword.
            "const" | "static" if ends_with(before, "*") || ends_with(before, "'") => {}
            "const" | "static" if matches!(next.as_deref(), Some("fn" | "unsafe" | "mut")) => {
                self.declared.extend(words().nth(1).filter(|it| it != "fn"));
            }
            // An associated type.
            "type" if !is_outermost && !before.iter().any(|it| it.to_string() == "pub") => {}
            _ if DECLARING_WORDS.contains(&word) => self.declared.extend(next),
            _ => {}
        }
    }
}

fn ends_with(tokens: &[TokenTree], text: &str) -> bool {
    (tokens.last()).is_some_and(|it| !matches!(it, TokenTree::Group(_)) && it.to_string() == text)
}

fn words_of(tokens: TokenStream) -> impl Iterator<Item = String> {
    identifiers(tokens).map(|word| word.to_string())
}
