//! `fix --limit`: writes a count of levels in plain Rust, where depth comes in.
//!
//! - `inlets`, `exits`, `functions`: where a limit is needed, and what the code there allows.
//! - `plan` and `carriers`, with `states`, `parameters`, `scopes` and `places`: choose the `edit`s.
//! - `existing` mends a limit that is there, and `left` explains what gets none.
//! - `writing`, with `bodies`, `support`, `names` and `layout`: turns them into text.
//! - `judge`: keeps a patch only if it compiles, and the analysis then proves it. `fit` holds it to the stack.

mod bodies;
mod carriers;
mod edit;
mod existing;
mod exits;
mod fit;
mod functions;
mod inlets;
mod judge;
mod layout;
mod left;
mod names;
mod parameters;
mod places;
mod plan;
mod scopes;
mod states;
mod support;
mod writing;

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use tailwise_program::cargo::CargoOptions;
use tailwise_program::terminal;

use super::builds::Builder;
use super::files::Transaction;
use super::trials::Trials;
use super::{Fix, tidy};
use crate::check;
use crate::checked::{Checked, Scope};
use crate::repair::Limits;
use edit::Patch;
use exits::Exits;
use functions::Functions;
use inlets::Inlet;
use judge::Judge;
use plan::Planner;

#[derive(Debug, clap::Args)]
pub(super) struct LimitOptions {
    /// Write a counter in plain Rust that fails on input which nests deeper than this
    #[arg(long = "limit", value_name = "N", value_parser = clap::value_parser!(u32).range(1..), conflicts_with_all = ["behind", "breaking", "release", "profile"])]
    pub levels: Option<u32>,
    /// An error for `--limit` to return, such as `crate::Error::TooDeep`; each function takes the first that fits
    #[arg(long = "error", value_name = "EXPR", requires = "levels", value_parser = expression)]
    errors: Vec<String>,
}

/// What a round has done, and what it has had to leave.
#[derive(Default)]
struct Outcome {
    after: Option<Checked>,
    done: Vec<String>,
    left: Vec<String>,
    /// With `--diff`, the positions of the inlets that the patch is for.
    shown: BTreeSet<usize>,
}

impl Fix {
    /// Rounds mend the limits that are there, one call at a time. The last round adds the counters.
    pub(super) fn write_limit(
        &self,
        levels: u32,
        transaction: Transaction,
        tree_is_safe: Result<()>,
    ) -> Result<ExitCode> {
        let scope: Scope = Scope {
            is_untrusted: true,
            trusts_callers: true,
            ..self.report.scope.clone()
        };
        let mut analysis: Checked = Checked::run_with(&self.cargo, &scope)?;
        if !self.diff
            && inlets::of(&analysis)
                .iter()
                .any(|it| it.obstacle(&analysis).is_none())
        {
            tree_is_safe?;
        }
        transaction.keep();
        let (mut done, mut left): (Vec<String>, Vec<String>) = Default::default();
        let mut only_mends: bool = !self.diff;
        loop {
            let outcome: Outcome =
                self.limit_round(&analysis, levels, only_mends, &scope, &transaction)?;
            let has_changed: bool = outcome.after.is_some();
            done.extend(outcome.done);
            analysis = outcome.after.unwrap_or(analysis);
            transaction.keep();
            left.extend(outcome.left);
            if !only_mends {
                left.extend(
                    inlets::of(&analysis)
                        .iter()
                        .enumerate()
                        .filter(|it| !outcome.shown.contains(&it.0))
                        .map(|it| it.1)
                        .filter_map(|it| it.remark(&analysis)),
                );
                break;
            }
            only_mends = has_changed;
        }
        transaction.commit()?;
        done.into_iter()
            .filter(|_| !self.diff)
            .for_each(|it| self.status("Fixed", it));
        left.iter().for_each(terminal::warning);
        match self.diff {
            true => Ok(ExitCode::from(u8::from(!left.is_empty()))),
            false => check::report(&analysis, &Limits::new(false), &self.report),
        }
    }

    fn limit_round(
        &self,
        before: &Checked,
        levels: u32,
        only_mends: bool,
        scope: &Scope,
        transaction: &Transaction,
    ) -> Result<Outcome> {
        let mut inlets: Vec<Inlet<'_>> = inlets::of(before);
        inlets.retain(|it| !only_mends || it.skipping_call().is_some());
        let functions: Functions<'_> = Functions::new(before, |path| {
            self.diff || self.vcs.objection(path).is_none()
        });
        let exits: Exits = Exits::find(&functions, &inlets, &self.limit.errors)?;
        let mut planner: Planner<'_> =
            Planner::new(&functions, &inlets, &exits, only_mends || self.diff);
        let builder: Builder<'_> = Builder {
            analysis: before,
            options: &self.cargo,
            runtime: &self.runtime,
        };
        let mut judge: Judge<'_> = Judge::new(Trials::new(builder, transaction), &exits, levels);
        let mut outcome: Outcome = Outcome::default();
        let patch: Patch = loop {
            let mut patch: Patch = planner.plan();
            if patch.parts.is_empty() {
                transaction.set(Default::default())?;
                break patch;
            }
            let mut faults = judge.probe(&mut patch)?;
            if faults.is_empty() && self.diff {
                for (path, change) in tidy::formatted(before, judge.changes(&patch)) {
                    terminal::print_verbatim(change.diff(&before.workspace.relative(&path)))?;
                }
                outcome.shown = patch
                    .parts
                    .iter()
                    .flat_map(|it| &it.promises)
                    .map(|it| it.0)
                    .collect();
                break patch;
            }
            if faults.is_empty() {
                self.status(
                    "Trying",
                    Vec::from_iter(patch.parts.iter().map(|it| it.describe(before))).join("; "),
                );
                faults = judge.build(&mut patch)?;
            }
            if faults.is_empty() {
                let analyse = || {
                    Checked::run_with(
                        &CargoOptions {
                            quiet: true,
                            ..self.cargo.clone()
                        },
                        scope,
                    )
                };
                let after: Checked = analyse()?;
                faults = judge::unproved(&patch, before, &after);
                if faults.is_empty() {
                    if let Some(excess) =
                        fit::excess(before, &after, (!only_mends).then_some(levels))
                    {
                        if only_mends {
                            // The mend is right, and only the author can choose a lower limit.
                            outcome.left.push(fit::too_high(excess));
                            outcome.after = Some(after);
                            break patch;
                        }
                        self.status("Searching", "for the largest limit that fits".to_owned());
                        let excess_at = |levels: u32| {
                            judge.levels = levels;
                            transaction.set(judge.changes(&patch))?;
                            Ok(fit::excess(before, &analyse()?, Some(levels)).map(|it| it.1))
                        };
                        return Err(fit::refusal(levels, excess, excess_at)?);
                    }
                    outcome.after = Some(after);
                    break patch;
                }
            }
            let reasons: BTreeSet<&str> = faults.iter().map(|it| &*it.reason).collect();
            reasons
                .into_iter()
                .for_each(|it| self.status("Leaving out", it.to_owned()));
            faults.into_iter().for_each(|it| planner.refuse(&patch, it));
        };
        outcome.done.extend(
            patch
                .parts
                .iter()
                .map(|it| format!("{}: {}", it.path(before), it.describe(before))),
        );
        if !only_mends {
            outcome.left = planner.left(&patch);
        }
        if let Some(refusal) = exits
            .refusal
            .filter(|_| patch.parts.is_empty() && !only_mends)
        {
            bail!(
                "no function that needs the limit takes that error, so nothing was fixed: {refusal}"
            );
        }
        Ok(outcome)
    }
}

/// It goes into the code as it is, so it must be one expression, and end in no comment.
fn expression(text: &str) -> Result<String> {
    for code in [text, &format!("({text})")] {
        syn::parse_str::<syn::Expr>(code)
            .map_err(|error| anyhow!("it is no Rust expression: {error}"))?;
    }
    Ok(text.trim().to_owned())
}
