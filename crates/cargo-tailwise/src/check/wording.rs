//! The title and the notes of a report.

use petgraph::graph::NodeIndex;
use tailwise_analysis::Analysis;
use tailwise_analysis::cycles::{Cause, Link, Member, Standing};
use tailwise_analysis::graph::{Definition, DefinitionId, Limit, Means};
use tailwise_analysis::stacks::Gauge;
use tailwise_program::units::{counted, grouped, size};

use super::summary::abridged;
use super::{Report, plain_name};
use crate::checked::Checked;

/// More members than this are counted, not named.
const MAX_NAMED: usize = 4;

/// More new calls than this are counted, not shown.
pub(super) const MAX_NEW_CALLS: usize = 8;

impl Report<'_> {
    pub(super) fn title(&self) -> String {
        let analysis: &Checked = self.analysis;
        let stack: String = self.finding.stack_size.map(size).unwrap_or_default();
        let members: Vec<DefinitionId> = self.finding.members.iter().copied().collect();
        let title: String = match self.finding.cause {
            Cause::Chain { bytes } => format!(
                "{} overflows {stack} of stack with no recursion: its chain of calls takes {} bytes",
                names(analysis, &members),
                grouped(bytes)
            ),
            Cause::Margin { bytes, margin } => format!(
                "{} can overflow below a guard: {} bytes are needed, and the guard makes sure of {}",
                names(analysis, &members),
                grouped(bytes),
                size(margin)
            ),
            Cause::Limit { member, excess } => format!(
                "{} may go {} levels deep, but {} of {}stack holds only {}",
                names(analysis, &[member]),
                grouped(excess.depth),
                size(excess.room),
                if excess.gauge == Gauge::Engine {
                    "the wasm engine's "
                } else {
                    ""
                },
                grouped(excess.fitting_depth())
            ),
            Cause::Cycle => match self.overflow_depth() {
                Some(depth) => format!(
                    "{}: {stack} of stack overflows at depth {}",
                    self.recursion(),
                    grouped(depth)
                ),
                None => self.recursion(),
            },
        };
        self.with_package(title)
    }

    /// The title, without the depth at which a plain cycle overflows.
    pub(super) fn subject(&self) -> String {
        match self.finding.cause {
            Cause::Cycle => self.with_package(self.recursion()),
            _ => self.title(),
        }
    }

    fn with_package(&self, title: String) -> String {
        match &self.finding.dependency {
            Some(package) if self.is_in_std() => format!("in std, as {package} uses it, {title}"),
            Some(package) => format!("in {package}, {title}"),
            None => title,
        }
    }

    /// The depth at which a cycle with no bound overflows a thread's stack.
    pub(super) fn overflow_depth(&self) -> Option<u64> {
        let overflows: bool = self.finding.standing == Standing::Open && !self.is_protected();
        self.route()
            .overflow_depth(self.finding.stack_size?)
            .filter(|_| overflows)
    }

    /// Whether it is a finding only for untrusted input.
    fn is_protected(&self) -> bool {
        let Analysis { calls, reach, .. } = &**self.analysis;
        let is_guarded = |(member, _): &(Member, Link)| calls[member.node].is_guard();
        self.analysis.is_untrusted
            && (self.finding.nodes.iter().all(|&it| reach.is_sheltered(it))
                || self.route().steps.iter().any(is_guarded)
                || self
                    .finding
                    .functions
                    .iter()
                    .any(|&it| calls[it].is_guard() && calls[it].definition.is_none()))
    }

    fn is_in_std(&self) -> bool {
        self.finding
            .members
            .iter()
            .all(|&id| self.analysis.is_std(id))
    }

    /// The members of the route that tell most about it.
    pub(super) fn subjects(&self) -> Vec<DefinitionId> {
        let mut members: Vec<DefinitionId> = self.route().members();
        let mut prefer = |is_better: &dyn Fn(DefinitionId) -> bool| {
            if members.iter().any(|&id| is_better(id)) {
                members.retain(|&id| is_better(id));
            }
        };
        if let Some(package) = &self.finding.dependency {
            prefer(&|id| self.analysis.package(id) == package);
        }
        let steps: &[(Member, Link)] = &self.route().steps;
        match self.kind() {
            "drop" => prefer(&|id| {
                steps
                    .iter()
                    .any(|(it, _)| it.is_drop && it.definition == id)
            }),
            _ => prefer(&|id| !self.is_closure(id)),
        }
        members
    }

    /// Such as "`a` and `b` recurse".
    fn recursion(&self) -> String {
        let members: Vec<DefinitionId> = self.subjects();
        let is_drop: bool = self.kind() == "drop";
        let verb: &str = match (self.is_certain(), is_drop || members.len() == 1) {
            (false, _) => "may recurse",
            (true, true) => "recurses",
            (true, false) => "recurse",
        };
        let action: &str = if is_drop { "dropping " } else { "" };
        format!(
            "{action}{} {verb}{}",
            names(self.analysis, &members),
            self.manner()
        )
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.reasons();
        notes.extend(
            self.evidence()
                .iter()
                .filter(|it| self.site_of(it.line).is_none())
                .map(|it| {
                    let label: &str = it.label.trim_end_matches(" here");
                    format!(
                        "{label} at {}:{}, in `{}`",
                        self.analysis.file_name(&it.line.file),
                        it.line.line,
                        it.line.function
                    )
                }),
        );
        if self.finding.standing != Standing::Open {
            return notes;
        }
        notes.extend(self.is_listed.then(|| "the baseline records it".to_owned()));
        notes.extend(
            self.is_protected()
                .then(|| "the stack grows, but nothing limits how far".to_owned()),
        );
        notes.extend(match self.finding.cause {
            Cause::Cycle => self.size_notes(),
            Cause::Limit { excess, .. } => vec![format!(
                "the worst level takes {} bytes, and all of them with the frames and bounded cycles above and below take {}",
                grouped(excess.level),
                grouped(excess.bytes)
            )],
            Cause::Chain { .. } | Cause::Margin { .. } => self.finding.chain.iter().flat_map(|it| self.chain_notes(it)).collect(),
        });
        let others: usize = self
            .finding
            .members
            .len()
            .saturating_sub(self.route().members().len());
        if others > 0 {
            let others: String = counted(others, "more member");
            notes.push(format!(
                "its group has {others}, which `--message-format json` lists"
            ));
        }
        notes.extend(self.recorded_level.map(|bytes| {
            format!(
                "a level took {} bytes when the baseline was written",
                grouped(bytes)
            )
        }));
        if let Some(more @ 1..) = self.new_calls.len().checked_sub(MAX_NEW_CALLS) {
            notes.push(format!(
                "the baseline lacks {} of this group",
                counted(more, "more call")
            ));
        }
        if let Some(item) = self.destructor() {
            let name: &str = &self.analysis.sources[item].name;
            notes.push(format!(
                "`{name}` has a `Drop` of its own, which may already unlink it in a loop"
            ));
        }
        let doubt: Option<&(Member, Link)> =
            self.route().steps.iter().find(|(_, link)| !link.is_certain);
        notes.extend(doubt.map(|(_, link)| match link.means {
            Means::Pointer => "the pointer's target is matched by its signature alone".to_owned(),
            _ => "the object is matched by its trait alone".to_owned(),
        }));
        let is_computed =
            |&node: &NodeIndex| self.analysis.calls[node].limit == Some(Limit::Computed);
        if self.finding.functions.iter().any(is_computed) {
            notes.push(
                "its `limit` is no constant: accept it with the greatest `depth` that it allows"
                    .to_owned(),
            );
        }
        if self.finding.is_left_to_callers {
            notes.push(
                "the library's own code never drops it unprotected: only its callers are left, and \
                 `check` in their crates finds where they do"
                    .to_owned(),
            );
        }
        notes.extend(self.dependency_notes());
        notes
    }

    fn size_notes(&self) -> Vec<String> {
        vec![match self.route().bytes {
            Some(bytes) => format!("each level takes {} bytes of stack", grouped(bytes)),
            None => "the optimised build shows no such call, so its size is unknown; \
                     nothing makes the optimiser keep it so"
                .to_owned(),
        }]
    }

    /// Where a dependency's cycle is, how it is reached, and how to accept it.
    fn dependency_notes(&self) -> Vec<String> {
        let Some(package) = &self.finding.dependency else {
            return Vec::new();
        };
        let mut notes: Vec<String> = Vec::new();
        let mut way: Vec<String> = self.way_in();
        if way.len() > MAX_NAMED + 1 {
            let skipped: String = format!("({} more)", way.len() - MAX_NAMED);
            way.splice(MAX_NAMED / 2..way.len() - MAX_NAMED / 2, [skipped]);
        }
        if !way.is_empty() {
            notes.push(format!("it is reached by {}", way.join(" -> ")));
        }
        let first: DefinitionId = self.subjects()[0];
        let definition: &Definition = &self.analysis.definitions[first];
        if !self.analysis.is_std(first) && self.kind() != "drop" {
            let file: String = self.analysis.file_name(&definition.file);
            notes.push(format!(
                "`{}` is at {file}:{}",
                definition.name, definition.line
            ));
        }
        if self.finding.cause == Cause::Cycle && !self.analysis.is_untrusted {
            let key: String = match self.is_in_std() {
                true => self.analysis.path(first),
                false => format!("{}::*", package.replace('-', "_")),
            };
            notes.push(format!("if its input is never deep, accept `\"{key}\"`"));
        }
        notes
    }

    /// The library functions between the user's last function and a dependency's cycle.
    pub(super) fn way_in(&self) -> Vec<String> {
        let last: Option<&(Member, Link)> = self.finding.approach.last();
        let symbols = last.into_iter().flat_map(|(_, link)| link.folded.iter());
        symbols.map(|symbol| plain_name(symbol)).collect()
    }
}

/// "`a`", "`a` and `b`", "`a`, `b`, `c`, `d` and 3 more". Drop glue goes by its type.
pub(super) fn names(analysis: &Checked, members: &[DefinitionId]) -> String {
    let name = |&id: &DefinitionId| -> String {
        let name: &str = &analysis.definitions[id].name;
        let dropped: Option<&str> =
            (name.strip_prefix("drop_in_place::<")).and_then(|it| it.strip_suffix('>'));
        dropped.unwrap_or(name).to_owned()
    };
    abridged(
        &members.iter().map(name).collect::<Vec<String>>(),
        MAX_NAMED,
    )
}
