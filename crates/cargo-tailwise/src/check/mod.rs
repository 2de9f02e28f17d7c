//! `cargo tailwise check`: lists what can overflow the stack.
//!
//! `selection` chooses what to show, by the `baseline` or by `--only`. `wording`, `verdicts`, `chains` and `marks` put each
//! [`Report`] into words and places, which the formats then lay out.

mod baseline;
mod chains;
mod digest;
mod human;
mod json;
mod lines;
mod marks;
mod names;
mod sarif;
mod selection;
mod summary;
mod verdicts;
mod wording;

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use anyhow::Result;
use rustc_hash::FxHashMap;
use tailwise_analysis::accepted::Entry;
use tailwise_analysis::cycles::{Cause, Finding, Route, Standing};
use tailwise_analysis::graph::{self, DefinitionId, Means, Role};
use tailwise_program::cargo::CargoOptions;
use tailwise_program::source::ItemId;
use tailwise_program::{terminal, units};

use crate::checked::{Checked, Scope};
use crate::repair::{self, Limits, Repair};
use baseline::{Baseline, Comparison, FILE_NAME, Line};
pub(crate) use digest::{Digest, digests};
pub use names::{dropped_by, plain_name};
pub(crate) use selection::named;
use selection::{NewCall, Selected, Selection};
pub(crate) use summary::{abridged, left_out, most_named};

const GATE: &str = "Baseline Options";
const UNTRUSTED: &str = "limit the depth, with the counter that `fix --limit N` writes or with `#[tailwise::deep(limit = N, error = …)]`, \
    or accept the cycle with the `depth` that its input is known to keep to";

/// The arguments of `check`.
#[derive(Debug, clap::Args)]
pub struct Check {
    #[command(flatten)]
    report: ReportOptions,
    /// Show each way round through this function, and the cycles that it reaches, whatever the baseline says
    #[arg(long, value_name = "NAME", conflicts_with_all = ["write_baseline", "deny_unused"])]
    only: Option<String>,
    /// List every cycle with its verdict, its depth and the lines that prove it
    #[arg(long, conflicts_with = "only")]
    all: bool,
    /// Pass only the cycles that are bounded or have a limit, whatever the baseline says
    #[arg(long, conflicts_with = "write_baseline")]
    untrusted: bool,
    /// Record the findings in tailwise-baseline.toml, so that later runs fail only on new ones
    #[arg(long, conflicts_with = "no_baseline", help_heading = GATE)]
    write_baseline: bool,
    /// Also show the findings that the baseline records
    #[arg(long, help_heading = GATE)]
    no_baseline: bool,
    /// Fail on accept entries and baseline lines that match nothing
    #[arg(long, help_heading = GATE)]
    deny_unused: bool,
    #[command(flatten)]
    cargo: CargoOptions,
}

/// What counts as a finding, and how findings are shown.
#[derive(Debug, clap::Args)]
pub(crate) struct ReportOptions {
    #[command(flatten)]
    pub scope: Scope,
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,
    /// Name all that was not checked
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Human,
    Short,
    Json,
    Sarif,
    Github,
}

impl Check {
    /// Exits with 1 if there are findings.
    pub fn run(mut self) -> Result<ExitCode> {
        (self.report.scope.is_untrusted, self.report.scope.lists_all) = (self.untrusted, self.all);
        // The process ends right afterwards, and frees it far quicker than a drop would.
        let analysis: ManuallyDrop<Checked> =
            ManuallyDrop::new(Checked::run_with(&self.cargo, &self.report.scope)?);
        let mut baseline: Option<Baseline> =
            match self.no_baseline || self.untrusted || self.only.is_some() {
                true => None,
                false => Baseline::load(&analysis.workspace)?,
            };
        if self.write_baseline {
            baseline.unwrap_or_default().compare(&analysis).write()?;
            baseline = Baseline::load(&analysis.workspace)?;
            if !self.cargo.quiet {
                let count: String = units::counted(analysis.findings.len(), "finding");
                terminal::status("Recorded", format_args!("{count} in {FILE_NAME}"));
            }
        }
        let comparison: Option<Comparison<'_>> = baseline.as_ref().map(|it| it.compare(&analysis));
        let mut selection: Selection<'_> = match (&self.only, &comparison) {
            (Some(name), _) => Selection::through(&analysis, name)?,
            (None, Some(comparison)) => Selection::new_ones(&analysis, comparison),
            (None, None) => Selection::all(&analysis),
        };
        let stale: Vec<&Line> = comparison
            .as_ref()
            .map(Comparison::stale)
            .unwrap_or_default();
        let has_unused: bool = warn(&analysis, &stale, self.deny_unused);
        let fails: bool = !selection.shown.is_empty() || self.deny_unused && has_unused;
        if self.all {
            selection.list_the_rest(&analysis);
        }
        show(
            &analysis,
            &Limits::new(false),
            &self.report,
            &selection,
            self.cargo.quiet,
        )?;
        Ok(ExitCode::from(u8::from(fails)))
    }
}

/// A finding, with all that the formats say about it.
#[derive(Clone, Copy)]
struct Report<'a> {
    analysis: &'a Checked,
    finding: &'a Finding,
    /// The route that is shown, and then others.
    routes: &'a [Route],
    new_calls: &'a [NewCall],
    /// What the baseline has for a level, if that has more than doubled.
    recorded_level: Option<u64>,
    suggestion: &'a str,
    /// Whether it is only listed, and fails nothing.
    is_listed: bool,
}

/// Prints all findings, with the repairs that `limits` allow, and returns the exit code.
pub(crate) fn report(
    analysis: &Checked,
    limits: &Limits,
    options: &ReportOptions,
) -> Result<ExitCode> {
    warn(analysis, &[], false);
    show(analysis, limits, options, &Selection::all(analysis), true)?;
    Ok(ExitCode::from(u8::from(!analysis.findings.is_empty())))
}

fn show<'a>(
    analysis: &Checked,
    limits: &Limits,
    options: &ReportOptions,
    selection: &'a Selection<'_>,
    is_quiet: bool,
) -> Result<()> {
    let mut plan: Vec<Repair> = Vec::new();
    let mut suggestions: FxHashMap<*const Finding, String> = FxHashMap::default();
    if !selection.shown.is_empty() {
        plan = repair::plan(analysis, limits);
        let all = repair::suggestions(analysis, &plan, limits);
        suggestions.extend(all.map(|(finding, text)| (&raw const *finding, text)));
    }
    let report = |(selected, is_listed): (&'a Selected<'_>, bool)| Report {
        analysis,
        finding: selected.finding,
        routes: &selected.routes,
        new_calls: &selected.new_calls,
        recorded_level: selected.recorded_level,
        suggestion: suggestions
            .get(&&raw const *selected.finding)
            .map_or("", String::as_str),
        is_listed,
    };
    let every = (selection.shown.iter().map(|it| (it, false)))
        .chain(selection.listed.iter().map(|it| (it, true)));
    let every: Vec<Report<'_>> = every.map(report).collect();
    let mut reports: Vec<Report<'_>> = match selection.is_by_route {
        true => every.iter().flat_map(Report::by_route).collect(),
        false => every.clone(),
    };
    // A line to change comes first, and then what is the user's own.
    reports.sort_by_key(|it| {
        (
            it.is_listed,
            it.finding.standing,
            !it.finding.has_line_to_change(),
            it.finding.dependency.is_some(),
        )
    });
    // An annotation and a SARIF result are faults.
    let faults: &[Report<'_>] = &reports[..reports.partition_point(|it| !it.is_listed)];
    let format: Format = options.message_format;
    match format {
        Format::Human => terminal::print(human::findings(&reports, selection.is_by_route))?,
        Format::Short => {
            terminal::print_verbatim(reports.iter().map(lines::short).collect::<String>())?
        }
        Format::Github => terminal::print_verbatim(lines::github(faults))?,
        Format::Sarif => terminal::print_verbatim(format_args!("{:#}\n", sarif::log(faults)))?,
        Format::Json => {
            for report in &every {
                terminal::print_verbatim(json::finding(report)?)?;
            }
        }
    }
    let summary: String = summary::text(analysis, selection, &plan, options.verbose);
    match format {
        Format::Human => terminal::print(summary)?,
        _ if is_quiet => {}
        _ => anstream::eprint!("{summary}"),
    }
    Ok(())
}

/// Tells of the entries and lines that do nothing, and returns whether there are any.
fn warn(analysis: &Checked, stale: &[&Line], is_denied: bool) -> bool {
    let named = |entry: &Entry| -> String {
        let manifest: String = analysis.workspace.relative(&entry.manifest);
        format!("the accepted recursion `{}` in {manifest}", entry.pattern)
    };
    for entry in &analysis.passed.unmeasured_entries {
        let entry: String = named(entry);
        terminal::warning(format_args!(
            "the depth of {entry} is not checked, since a level has no size in this build"
        ));
    }
    warn_of_stacks(analysis);
    let mut unused: Vec<String> = (analysis.passed.unused_entries.iter())
        .map(|entry| format!("{} matches nothing on an unprotected cycle", named(entry)))
        .collect();
    if is_denied {
        let text =
            |line: &&Line| format!("{line} in {FILE_NAME} is stale; `--write-baseline` updates it");
        unused.extend(stale.iter().map(text));
    } else if !stale.is_empty() {
        let count: String = units::counted(stale.len(), "stale line");
        unused.push(format!(
            "{FILE_NAME} has {count}, which `--deny-unused` lists"
        ));
    }
    for text in &unused {
        match is_denied {
            true => terminal::error(&anyhow::anyhow!("{text}")),
            false => terminal::warning(text),
        }
    }
    !unused.is_empty()
}

/// Tells of what the manifest lacks, or names in vain.
pub(crate) fn warn_of_stacks(analysis: &Checked) {
    if analysis.stack_size.is_none() {
        terminal::warning(
            "the size of the stack is not known on this target, so nothing is held to it; pass `--stack-size`, \
             or put `stack-size = \"8KiB\"` under `[package.metadata.tailwise]`",
        );
    }
    let handlers = analysis
        .calls
        .node_weights()
        .filter(|it| it.entry == Some(graph::Entry::Interrupt));
    let handlers: Vec<&str> = handlers.map(|it| &*it.symbol).collect();
    let names = analysis
        .sizes
        .packages
        .iter()
        .flat_map(|it| it.priorities.keys());
    for name in names.filter(|it| !handlers.is_empty() && !handlers.contains(&it.as_str())) {
        terminal::warning(format_args!(
            "`{name}` has a priority in the manifest, but is the handler of no interrupt in this build"
        ));
    }
}

impl<'a> Report<'a> {
    fn route(&self) -> &'a Route {
        &self.routes[0]
    }

    fn by_route(&self) -> impl Iterator<Item = Self> {
        self.routes.chunks(1).map(|routes| Self { routes, ..*self })
    }

    /// The package that the finding is reported under.
    fn package(&self) -> &'a str {
        let mut members = self.route().steps.iter().map(|step| step.0.definition);
        let first: DefinitionId = self.route().steps[0].0.definition;
        let own: DefinitionId = members
            .find(|&id| self.analysis.is_selected(id))
            .unwrap_or(first);
        self.finding
            .dependency
            .as_deref()
            .unwrap_or(self.analysis.package(own))
    }

    /// What sort of recursion the shown route is.
    fn kind(&self) -> &'static str {
        let route: &Route = self.route();
        let roles = || {
            (route.steps.iter())
                .map(|(member, _)| &self.analysis.definitions[member.definition].role)
        };
        let is_async = |&id: &DefinitionId| -> bool { self.analysis.definitions[id].is_async };
        let functions: usize = (route.members().into_iter())
            .filter(|&id| !self.is_closure(id))
            .count();
        match route.steps.iter().map(|(_, link)| link.means).max() {
            _ if matches!(self.finding.cause, Cause::Chain { .. }) => "frames",
            _ if matches!(self.finding.cause, Cause::Margin { .. }) => "margin",
            _ if route.members().iter().any(is_async) => "async",
            _ if route.steps.iter().any(|(member, _)| member.is_drop) => "drop",
            _ if roles().all(|role| matches!(role, Role::Derived(..))) => "derive",
            Some(Means::Pointer) => "function-pointer",
            Some(Means::Object) => "trait-object",
            Some(Means::Format) => "format",
            _ if functions > 1 => "mutual",
            _ if route.members().len() > 1 => "closure",
            _ => "direct",
        }
    }

    /// In a dependency too, where only the name tells.
    fn is_closure(&self, id: DefinitionId) -> bool {
        self.analysis.definitions[id].name.ends_with('}')
    }

    /// The type whose hand-written `Drop` may already keep this drop shallow.
    fn destructor(&self) -> Option<ItemId> {
        let members: Vec<DefinitionId> = self.route().members();
        members
            .into_iter()
            .filter(|_| self.finding.is_cycle())
            .find_map(|id| match self.analysis.definitions[id].role {
                Role::DropGlue(item) => self.analysis.destructors.get(&item).copied(),
                _ => None,
            })
    }

    fn is_certain(&self) -> bool {
        self.route().is_certain()
            && (self.destructor().is_none() || self.finding.standing != Standing::Open)
    }

    fn help(&self) -> String {
        let usual: &str = match self.analysis.is_untrusted {
            true => UNTRUSTED,
            false => self.suggestion,
        };
        match self.cure() {
            _ if self.is_listed => String::new(),
            Some(cure) if self.analysis.is_untrusted => cure,
            Some(cure) if !self.finding.is_cycle() && !self.analysis.growth.on_target => cure,
            Some(cure) => format!("{cure}; or else {usual}"),
            None => usual.to_owned(),
        }
    }
}
