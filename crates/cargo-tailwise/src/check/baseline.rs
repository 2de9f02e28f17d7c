//! The findings that a team has recorded, so that only new ones fail.
//!
//! A line names no file, module or line of source, so code can move. It counts the places of its
//! call, so one more call between the same functions is new too, and so is one between namesakes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Write};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use tailwise_analysis::cycles::{Cause, Finding, Link, merged_groups};
use tailwise_analysis::graph::{Definition, DefinitionId};
use tailwise_program::cargo::Workspace;
use tailwise_program::source::{ItemId, Site};

use crate::checked::Checked;

pub(super) const FILE_NAME: &str = "tailwise-baseline.toml";
const VERSION: u64 = 2;
const HEADER: &str = "\
# The findings that `cargo tailwise check` lets pass. `--write-baseline` writes this file.
# Each number says how often its line may occur. Those of levels are bytes, which may double.
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    /// The calls on the workspace's cycles.
    Calls,
    /// One function of each cycle in a dependency, whose calls change with each of its versions.
    Cycles,
    /// The largest function of each chain that does not fit.
    Frames,
    /// The functions whose stated depth does not fit.
    Limits,
    /// The bytes of each cycle's worst level, by one of its functions.
    Levels,
    /// The same in an optimised profile.
    OptimisedLevels,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    section: Section,
    package: String,
    text: String,
}

#[derive(Debug, Default)]
pub(super) struct Baseline {
    /// The packages that were selected when it was written.
    packages: BTreeSet<String>,
    lines: BTreeMap<Line, usize>,
    is_version_1: bool,
}

type Table = BTreeMap<String, BTreeMap<String, usize>>;

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(rename = "version")]
    _version: u64,
    packages: BTreeSet<String>,
    #[serde(default)]
    calls: Table,
    #[serde(default)]
    cycles: Table,
    #[serde(default)]
    frames: Table,
    #[serde(default)]
    limits: Table,
    #[serde(default)]
    levels: Table,
    #[serde(default)]
    optimised_levels: Table,
}

/// How today's findings differ from the baseline.
pub(super) struct Comparison<'a> {
    analysis: &'a Checked,
    baseline: &'a Baseline,
    today: BTreeMap<Line, usize>,
}

impl Baseline {
    /// The workspace's, if it has one.
    pub fn load(workspace: &Workspace) -> Result<Option<Self>> {
        let text: String = match std::fs::read_to_string(workspace.root.join(FILE_NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.with_context(|| format!("cannot read {FILE_NAME} as UTF-8 text"))?,
        };
        let damaged = || -> String {
            format!("{FILE_NAME} is damaged; restore it, or delete it and pass `--write-baseline`")
        };
        let Versioned { version } = toml_edit::de::from_str(&text).with_context(damaged)?;
        ensure!(
            version <= VERSION,
            "{FILE_NAME} has version {version}, and this cargo-tailwise reads up to {VERSION}: update it"
        );
        let file: File = toml_edit::de::from_str(&text).with_context(damaged)?;
        let mut lines: BTreeMap<Line, usize> = BTreeMap::new();
        for (section, table) in [
            (Section::Calls, file.calls),
            (Section::Cycles, file.cycles),
            (Section::Frames, file.frames),
            (Section::Limits, file.limits),
            (Section::Levels, file.levels),
            (Section::OptimisedLevels, file.optimised_levels),
        ] {
            for (package, texts) in table {
                lines.extend(
                    (texts.into_iter()).map(|(text, count)| (section.line(&package, text), count)),
                );
            }
        }
        Ok(Some(Self {
            packages: file.packages,
            lines,
            is_version_1: version == 1,
        }))
    }

    pub fn compare<'a>(&'a self, analysis: &'a Checked) -> Comparison<'a> {
        let mut comparison: Comparison<'a> = Comparison {
            analysis,
            baseline: self,
            today: BTreeMap::new(),
        };
        // A call in drop glue has no place, so each namesake that makes it counts once.
        let mut seen: BTreeMap<Line, (FxHashSet<Option<ItemId>>, FxHashSet<&Site>)> =
            BTreeMap::new();
        for finding in &analysis.findings {
            for (line, owner, site) in comparison.lines(finding) {
                let (owners, sites) = seen.entry(line).or_default();
                owners.insert(analysis.definitions[owner].item());
                sites.extend(site);
            }
        }
        comparison.today = (seen.into_iter())
            .map(|(line, (owners, sites))| (line, owners.len().max(sites.len())))
            .collect();
        for (line, bytes) in (analysis.findings.iter()).filter_map(|it| level(analysis, it)) {
            let known: &mut usize = comparison.today.entry(line).or_default();
            *known = bytes.max(*known);
        }
        comparison
    }

    fn text(&self) -> Result<String> {
        let packages: toml_edit::Array = self.packages.iter().collect();
        let mut text: String = format!("{HEADER}version = {VERSION}\npackages = {packages}\n");
        let mut table: Option<(Section, &str)> = None;
        for (line, count) in &self.lines {
            if table.replace((line.section, &line.package)) != Some((line.section, &line.package)) {
                let name: &str = line.section.name();
                write!(text, "\n[{name}.{}]\n", toml_edit::Key::new(&line.package))?;
            }
            writeln!(text, "{} = {count}", toml_edit::Key::new(&line.text))?;
        }
        Ok(text)
    }
}

impl<'a> Comparison<'a> {
    pub fn is_known(&self, finding: &'a Finding) -> bool {
        let is_recorded: bool = !self.lines(finding).iter().any(|it| self.is_new(&it.0));
        (is_recorded || self.is_generic_of_version_1(finding))
            && self.outgrown_level(finding).is_none()
    }

    /// Version 1 has only some of the calls of a generic without an instance, so one member is enough.
    fn is_generic_of_version_1(&self, finding: &Finding) -> bool {
        let analysis: &Checked = self.analysis;
        let is_recorded = |&id: &DefinitionId| {
            let start: String = format!("{} -> ", named_part(&analysis.definitions[id].name));
            let first: Line = Section::Calls.line(analysis.package(id), start);
            let next = self.baseline.lines.range(&first..).next();
            next.is_some_and(|(line, _)| {
                line.package == first.package && line.text.starts_with(&first.text)
            })
        };
        self.baseline.is_version_1
            && finding.cause == Cause::Cycle
            && finding
                .nodes
                .iter()
                .any(|&node| analysis.calls[node].is_for_stand_ins())
            && finding.members.iter().any(is_recorded)
    }

    /// The bytes that a level was recorded with, if the cycle now overflows at less than half the depth.
    pub fn outgrown_level(&self, finding: &Finding) -> Option<u64> {
        let (line, bytes): (Line, usize) = level(self.analysis, finding)?;
        let recorded: usize = *self.baseline.lines.get(&line)?;
        (bytes > recorded.saturating_mul(2)).then_some(recorded as u64)
    }

    pub fn is_new_call(&self, caller: DefinitionId, link: &Link, callee: DefinitionId) -> bool {
        self.analysis.definitions[caller].foreign_path.is_none()
            && self
                .call(caller, link, callee)
                .is_some_and(|line| self.is_new(&line))
    }

    /// How often the baseline allows this call.
    pub fn allowed(&self, caller: DefinitionId, link: &Link, callee: DefinitionId) -> usize {
        self.call(caller, link, callee)
            .map_or(0, |line| self.recorded(&line))
    }

    /// The lines that allow more than there is.
    pub fn stale(&self) -> Vec<&Line> {
        let is_stale = |(line, count): &(&Line, &usize)| -> bool {
            self.today.get(line).unwrap_or(&0) < count
                && self.is_judged(line)
                && !line.section.has_levels()
        };
        self.baseline
            .lines
            .iter()
            .filter(is_stale)
            .map(|it| it.0)
            .collect()
    }

    /// Records today's findings, and keeps the lines about what this run has not looked at.
    pub fn write(&self) -> Result<()> {
        let workspace: &Workspace = &self.analysis.workspace;
        let mut lines: BTreeMap<Line, usize> = self.today.clone();
        for (line, &count) in self
            .baseline
            .lines
            .iter()
            .filter(|it| !self.is_judged(it.0))
        {
            let known: &mut usize = lines.entry(line.clone()).or_default();
            *known = count.max(*known);
        }
        let packages: BTreeSet<String> = (workspace.packages.iter())
            .map(|package| (package.is_selected, package.manifest.name.to_string()))
            .filter(|(is_selected, name)| *is_selected || self.baseline.packages.contains(name))
            .map(|(_, name)| name)
            .collect();
        let path: PathBuf = workspace.root.join(FILE_NAME);
        let unfinished: PathBuf = path.with_added_extension("new");
        std::fs::write(
            &unfinished,
            Baseline {
                packages,
                lines,
                is_version_1: false,
            }
            .text()?,
        )
        .and_then(|()| std::fs::rename(&unfinished, &path))
        .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Whether this run would have found what the line stands for.
    fn is_judged(&self, line: &Line) -> bool {
        let is_selected = |name: &str| -> Option<bool> {
            let mut packages = self.analysis.workspace.packages.iter();
            Some(
                packages
                    .find(|each| each.manifest.name == name)?
                    .is_selected,
            )
        };
        if line.section.has_levels() && line.section != Section::of_levels(self.analysis) {
            return false;
        }
        is_selected(&line.package).unwrap_or_else(|| {
            self.analysis.with_dependencies
                && (self.baseline.packages.iter()).all(|name| is_selected(name) != Some(false))
        })
    }

    fn recorded(&self, line: &Line) -> usize {
        self.baseline.lines.get(line).copied().unwrap_or(0)
    }

    fn is_new(&self, line: &Line) -> bool {
        self.today
            .get(line)
            .is_some_and(|&count| count > self.recorded(line))
    }

    /// The lines that stand for a finding, each with the function and the place that it is about.
    fn lines(&self, finding: &'a Finding) -> Vec<(Line, DefinitionId, Option<&'a Site>)> {
        let analysis: &Checked = self.analysis;
        let named = |section: Section, id: DefinitionId| (section.member(analysis, id), id, None);
        let members = || finding.members.iter().copied();
        if !finding.is_cycle() {
            return members().map(|id| named(Section::Frames, id)).collect();
        }
        let mut lines: Vec<(Line, DefinitionId, Option<&Site>)> = Vec::new();
        for edge in finding.links.edge_references() {
            let [caller, callee] =
                [edge.source(), edge.target()].map(|it| finding.links[it].definition);
            if analysis.definitions[caller].foreign_path.is_none() {
                let line: Option<Line> = self.call(caller, edge.weight(), callee);
                lines.extend(line.map(|line| (line, caller, edge.weight().site.as_ref())));
            }
        }
        if lines.is_empty() {
            // The finding of a wrapper type has a cycle for each method.
            for (members, _) in merged_groups(&finding.links, |_| true) {
                // It may have been recorded as a part of a larger one, which a proof has since cut.
                let kin = finding.kin.iter().filter(|it| !it.is_disjoint(&members));
                let kin = kin.flatten().map(|&id| named(Section::Cycles, id));
                let own = members.iter().map(|&id| named(Section::Cycles, id));
                let choices = own.map(|it| (false, it)).chain(kin.map(|it| (true, it)));
                lines.extend(
                    choices
                        .min_by_key(|(is_kin, it)| {
                            (self.recorded(&it.0) == 0, *is_kin, it.0.clone())
                        })
                        .map(|it| it.1),
                );
            }
        }
        // A proved depth is new only where its cycle is.
        if let (Cause::Limit { member, .. }, []) = (finding.cause, &finding.proofs[..]) {
            lines.push(named(Section::Limits, member));
        }
        lines
    }

    /// A closure counts as the function that it is written in, so the way into it is no call.
    fn call(&self, caller: DefinitionId, link: &Link, callee: DefinitionId) -> Option<Line> {
        let [from, to]: [&Definition; 2] =
            [caller, callee].map(|id| &self.analysis.definitions[id]);
        let is_inward: bool = from.item() == to.item()
            && !from.is_closure()
            && (to.is_closure() || from.is_async && link.site.is_none());
        let text: String = format!("{} -> {}", named_part(&from.name), named_part(&to.name));
        (!is_inward).then(|| Section::Calls.line(self.analysis.package(caller), text))
    }
}

impl Section {
    fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Cycles => "cycles",
            Self::Frames => "frames",
            Self::Limits => "limits",
            Self::Levels => "levels",
            Self::OptimisedLevels => "optimised-levels",
        }
    }

    /// The one with the sizes of this build.
    fn of_levels(analysis: &Checked) -> Self {
        if analysis.is_optimised() {
            Self::OptimisedLevels
        } else {
            Self::Levels
        }
    }

    fn has_levels(self) -> bool {
        matches!(self, Self::Levels | Self::OptimisedLevels)
    }

    fn member(self, analysis: &Checked, id: DefinitionId) -> Line {
        let definition: &Definition = &analysis.definitions[id];
        let text: &str = definition.foreign_path.as_ref().unwrap_or(&definition.name);
        self.line(analysis.package(id), named_part(text))
    }

    fn line(self, package: &str, text: impl Into<String>) -> Line {
        Line {
            section: self,
            package: package.to_owned(),
            text: text.into(),
        }
    }
}

impl Display for Line {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(to, "`{}` of {}", self.text, self.package)
    }
}

/// The line for the size of a cycle's worst level, with that size.
fn level(analysis: &Checked, finding: &Finding) -> Option<(Line, usize)> {
    let bytes: u64 = finding.worst().bytes.filter(|_| finding.is_cycle())?;
    let section: Section = Section::of_levels(analysis);
    let line: Line = (finding
        .members
        .iter()
        .map(|&id| section.member(analysis, id)))
    .min()?;
    Some((line, bytes.try_into().ok()?))
}

/// A name without the closures and `async` blocks at its end.
pub(super) fn named_part(mut name: &str) -> &str {
    while let Some((outer, _)) = name.rsplit_once("::{").filter(|_| name.ends_with('}')) {
        name = outer;
    }
    name
}
