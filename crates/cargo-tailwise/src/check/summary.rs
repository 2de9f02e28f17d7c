//! The lines after the findings: how many there are, and what was not looked at.

use std::collections::BTreeSet;

use cargo_metadata::Target;
use petgraph::graph::EdgeIndex;
use tailwise_analysis::Passed;
use tailwise_analysis::cycles::{Finding, Standing};
use tailwise_analysis::graph::{Home, Node};
use tailwise_analysis::stacks::Platform;
use tailwise_program::cargo::normalised;
use tailwise_program::model::Unit;
use tailwise_program::source::FileId;
use tailwise_program::units::{counted, grouped, listed};

use super::plain_name;
use super::selection::Selection;
use crate::checked::Checked;
use crate::repair::Repair;

/// The stack that `grow` moves to, unless the program raises its limit.
const LARGE_STACK: u64 = 1 << 30;

/// More names than this are counted.
const MAX_NAMED: usize = 3;

pub(super) fn text(
    analysis: &Checked,
    selection: &Selection<'_>,
    plan: &[Repair],
    is_verbose: bool,
) -> String {
    let mut text: String = counts(analysis, selection).join(", ");
    if !plan.is_empty()
        && !analysis.is_untrusted
        && selection.shown.len() == analysis.findings.len()
    {
        let is_breaking: bool = plan.iter().any(|repair| repair.is_breaking);
        let flag: &str = if is_breaking { " --breaking" } else { "" };
        let edits: String = counted(plan.len(), "edit");
        text += &format!("; `cargo tailwise fix{flag}` would make {edits}");
    }
    format!(
        "{text}\nnot checked: {}\n",
        left_out(analysis, is_verbose).join("; ")
    )
}

fn counts(analysis: &Checked, selection: &Selection<'_>) -> Vec<String> {
    let (cycles, chains): (Vec<&Finding>, Vec<&Finding>) =
        (selection.shown.iter().map(|it| it.finding)).partition(|finding| finding.is_cycle());
    let foreign: usize = cycles.iter().filter(|it| it.dependency.is_some()).count();
    let open: &str = if analysis.is_untrusted {
        "unbounded"
    } else {
        "unprotected"
    };
    let mut parts: Vec<String> = vec![match (cycles.len(), selection.recorded) {
        (0, _) if selection.is_by_route => {
            format!("no {open} recursion through or below that function")
        }
        (0, 0) => format!("no {open} recursion"),
        (0, _) => "no new recursion".to_owned(),
        (count, _) if foreign == 0 => counted(count, &format!("{open} cycle")),
        (count, _) => format!(
            "{} ({foreign} in dependencies)",
            counted(count, &format!("{open} cycle"))
        ),
    }];
    if !chains.is_empty() {
        let count: String = counted(chains.len(), "chain");
        parts.insert(0, format!("{count} of calls too large for the stack"));
    }
    let passed: &Passed = &analysis.passed;
    let count = |standing: Standing| passed.counts.get(&standing).copied().unwrap_or(0);
    let others: [(usize, &str); 6] = [
        (selection.recorded, "in the baseline"),
        (count(Standing::Bounded), "bounded"),
        (count(Standing::Limited), "within a `limit`"),
        (count(Standing::Accepted), "accepted"),
        (count(Standing::Guarded), "guarded"),
        (
            count(Standing::Sheltered),
            "with no bound on the large stack",
        ),
    ];
    for (count, state) in others.into_iter().filter(|it| it.0 > 0) {
        parts.push(format!("{} {state}", grouped(count as u64)));
    }
    let depth: Option<u64> =
        (passed.largest_sheltered).and_then(|bytes| LARGE_STACK.checked_div(bytes));
    parts.extend(depth.map(|depth| format!("which holds at least {} levels", grouped(depth))));
    parts
}

/// How many names a list shows before it counts the rest.
pub(crate) fn most_named(is_verbose: bool) -> usize {
    if is_verbose { usize::MAX } else { MAX_NAMED }
}

/// What was not looked at.
pub(crate) fn left_out(analysis: &Checked, is_verbose: bool) -> Vec<String> {
    let most: usize = most_named(is_verbose);
    let selected =
        || (analysis.workspace.packages.iter().enumerate()).filter(|it| it.1.is_selected);
    let is_alone: bool = selected().count() == 1;
    let (mut features, mut targets, mut scripts): (Vec<String>, Vec<String>, Vec<String>) =
        Default::default();
    let files: BTreeSet<FileId> = analysis
        .sources
        .items()
        .map(|(_, item)| item.file)
        .collect();
    let (mut has_unit_tests, mut has_doc_tests): (bool, bool) = (false, false);
    for (index, package) in selected() {
        let units = || (analysis.units.iter()).filter(move |unit| unit.package == Some(index));
        let package_name: &str = &package.manifest.name;
        let named = |name: &String| match is_alone {
            true => name.clone(),
            false => format!("{package_name}/{name}"),
        };
        let is_off =
            |name: &&String| *name != "default" && !units().any(|it| it.features.contains(name));
        features.extend(package.manifest.features.keys().filter(is_off).map(named));
        for target in &package.manifest.targets {
            let is_built =
                |unit: &Unit| unit.root_file == normalised(target.src_path.as_std_path());
            if Target::is_custom_build(target) {
                scripts.push(package_name.to_owned());
            } else if !units().any(is_built) {
                targets.push(named(&target.name));
            }
        }
        let is_tested = |unit: &Unit| unit.has_cfg("test");
        let is_own = |&unit: &usize| -> bool { analysis.units[unit].package == Some(index) };
        let has_text = |texts: &[&str]| -> bool {
            let mut own = (files.iter().map(|&id| &analysis.sources[id]))
                .filter(|it| it.units.iter().any(is_own));
            own.any(|file| texts.iter().any(|it| file.text.contains(it)))
        };
        has_unit_tests |= has_text(&["#[cfg(test)]", "#[test]"]) && !units().any(is_tested);
        has_doc_tests |=
            package.manifest.targets.iter().any(|it| it.doctest) && has_text(&["```", "doc = "]);
    }
    let native: BTreeSet<String> = (analysis.calls.node_indices())
        .filter(|&node| {
            analysis.calls[node].home == Home::Native && analysis.reach.is_reached(node)
        })
        .map(|node| analysis.calls[node].symbol.to_string())
        .collect();
    let sizer = |&call: &EdgeIndex| -> String {
        let function: &Node = &analysis.calls[analysis.calls.raw_edges()[call.index()].source()];
        function.definition.map_or_else(
            || plain_name(&function.symbol),
            |it| analysis.definitions[it].name.clone(),
        )
    };
    let sizers: BTreeSet<String> = analysis.sizes.threads.computed.iter().map(sizer).collect();
    let platform: &Platform = &analysis.sizes.platform;
    let plain = |is_left_out: bool, text: &str| is_left_out.then(|| text.to_owned());
    let some_of = |noun: &str, names: Vec<String>| -> Option<String> {
        let plural: &str = if names.len() > 1 { "s" } else { "" };
        (!names.is_empty()).then(|| format!("{noun}{plural} {}", abridged(&names, most)))
    };
    let unselected = (analysis.workspace.packages.iter()).filter(|it| !it.is_selected);
    let generics: Option<String> = (!analysis.unfollowed.is_empty()).then(|| {
        let names: Vec<String> = analysis
            .unfollowed
            .iter()
            .map(ToString::to_string)
            .collect();
        let which: String = if most < usize::MAX {
            "`-v` names them".to_owned()
        } else {
            abridged(&names, most)
        };
        format!("{} ({which})", counted(names.len(), "public generic"))
    });
    [
        plain(
            true,
            if analysis.is_optimised() {
                "the dev profile"
            } else {
                "the release profile"
            },
        ),
        some_of(
            "the member",
            unselected.map(|it| it.manifest.name.to_string()).collect(),
        ),
        plain(!analysis.with_dependencies, "cycles in dependencies"),
        some_of("the feature", features),
        some_of("the target", targets),
        plain(has_unit_tests, "unit tests"),
        plain(has_doc_tests, "doc tests"),
        generics,
        plain(analysis.stack_size.is_none(), "the size of the stack"),
        (!sizers.is_empty()).then(|| {
            format!(
                "the stack size that is set in {}, which is no constant",
                abridged(&Vec::from_iter(sizers), most)
            )
        }),
        plain(
            platform.is_bare_metal && platform.exception_frame.is_none(),
            "interrupts on top of other code",
        ),
        plain(
            !analysis.has_std_frames,
            "the frames of std, which has no bitcode",
        ),
        some_of("the build script", scripts).map(|text| text.replacen(" `", " of `", 1)),
        some_of("the C function", native.into_iter().collect()),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// "`a`", "`a` and `b`", "`a`, `b` and 3 more".
pub(crate) fn abridged(names: &[String], most: usize) -> String {
    let mut shown: Vec<String> = names
        .iter()
        .take(most)
        .map(|name| format!("`{name}`"))
        .collect();
    if names.len() > most {
        shown.push(format!("{} more", names.len() - most));
    }
    listed(shown)
}
