//! `cargo tailwise growth`: how calls, depth, stack, heap and time grow with `n`.

mod order;
mod plot;
mod series;
mod sizes;
mod table;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use indicatif::ProgressBar;
use tailwise_program::edits::Edited;
use tailwise_program::terminal;
use tailwise_program::units::grouped;
use tailwise_syntax::analysis::shapes;

use crate::inspect;
use crate::inspect::attribute::{Attribute, Placement};
use crate::inspect::fitting::Fitting;
use crate::inspect::probes::Probe;
use crate::inspect::recursion::{Group, Recursion};
use crate::inspect::subject::{self, Attempt, Subject, Version};
use crate::parsed::Source;
use crate::scratch::Scratch;
use crate::scratch::run::Program;
use order::LEAST_SIZES;
use series::{Bench, Series, Variant};
use sizes::Sizes;

/// The arguments of `growth`.
#[derive(Debug, clap::Args)]
pub struct Growth {
    /// The sizes to measure, such as `10,20,30` [default: chosen to take a few seconds]
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = parse_count)]
    n: Vec<u64>,
    /// Also plot the table
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    common: subject::Arguments,
}

fn parse_count(text: &str) -> Result<u64> {
    let digits: String = text.trim().replace('_', "");
    ensure!(
        digits == "0" || !digits.starts_with('0'),
        "a comma separates sizes; write a thousand as 1000 or 1_000"
    );
    Ok(digits.parse()?)
}

impl Growth {
    /// Runs the command. An `Err` is a failure to show, with exit code 2.
    pub fn run(self) -> Result<ExitCode> {
        inspect::check_output(self.svg.as_deref(), &self.common.file)?;
        let source: Source = self.common.source()?;
        let expression: &str = self.common.expression.trim();
        ensure!(
            shapes::mentions(self.common.parse()?.1, "n") || expression.contains("{n"),
            "`{expression}` does not use `n`, the size that grows; write it as in `fib(n)`"
        );
        let scratch: Scratch = self.common.scratch(&source)?;
        let recursion: Recursion = Recursion::of(&source, &scratch)?;
        let subject: Subject<'_> =
            Subject::new(&self.common, (&source, &scratch, &recursion), true)?;
        let counted: Attempt = subject
            .compile(&[subject.copy(Version::Plain, Probe::Level)])?
            .remove(0);
        let (all, sizes): (Vec<Series>, Sizes) =
            self.measure(&subject.program(counted)?, &variants(&subject)?)?;

        let title: String = format!("{expression}, {} build", self.common.profile());
        terminal::print(format_args!(
            "{title}\n\n{}{}",
            table::render(&all),
            notes(&all, &sizes)
        ))?;
        if let Some(path) = &self.svg {
            inspect::write_output(path, &plot::draw(&title, &all)?)?;
        }
        let plain: &Series = &all[0];
        let has_enough: bool = self.n.is_empty() && plain.rows.len() >= LEAST_SIZES;
        match &plain.failure {
            Some(failure) if !has_enough => {
                terminal::error(&anyhow!(
                    "at n = {}, `{expression}` {}",
                    grouped(failure.row.n),
                    failure.message
                ));
                Ok(ExitCode::from(inspect::RUN_FAILED))
            }
            _ => Ok(ExitCode::SUCCESS),
        }
    }

    fn measure(&self, counted: &Program, variants: &[Variant]) -> Result<(Vec<Series>, Sizes)> {
        let progress: ProgressBar = terminal::progress("Measuring", 1, false);
        let mut sizes: Sizes = match self.n.is_empty() {
            true => sizes::choose(counted, self.common.limits, &progress)?,
            false => Sizes {
                chosen: self.n.clone(),
                limit: None,
            },
        };
        sizes.chosen.sort_unstable();
        sizes.chosen.dedup();
        progress.set_length((sizes.chosen.len() * variants.len()) as u64);
        let mut bench: Bench<'_> = Bench {
            counted,
            limits: self.common.limits,
            progress: &progress,
            depths: HashMap::new(),
        };
        let mut all: Vec<Series> = Vec::new();
        for variant in variants {
            let futile: Option<u64> = all.first().and_then(|plain| plain.futile_from(variant));
            let sizes: Vec<u64> = sizes
                .chosen
                .iter()
                .copied()
                .filter(|&n| futile.is_none_or(|from| n < from))
                .collect();
            // If the sizes were chosen here and none returned, the recursion has no end.
            let is_runaway: bool =
                self.n.is_empty() && all.first().is_some_and(|plain| plain.rows.is_empty());
            if !sizes.is_empty() && !is_runaway {
                all.push(bench.measure(variant, &sizes, self.n.is_empty())?);
            }
        }
        Ok((all, sizes))
    }
}

/// The plain functions, and then each attribute that fits one of the groups or more.
fn variants(subject: &Subject<'_>) -> Result<Vec<Variant>> {
    let attributes: Vec<Attribute> = [Attribute::LOOPS.as_slice(), &Attribute::GENERAL].concat();
    let mut fitting: Fitting<'_> = Fitting::new(subject.source, subject.scratch);
    fitting.attempt(&attributes, &subject.groups)?;
    let mut versions: Vec<(String, Option<Attribute>)> = vec![("plain".to_owned(), None)];
    let copies_of =
        |version: Version<'_>| [Probe::Mark, Probe::None].map(|probe| subject.copy(version, probe));
    let mut copies: Vec<Edited> = copies_of(Version::Plain).into();
    if let Some(reason) = &fitting.unchecked {
        terminal::warning(format_args!(
            "only the plain code is measured, since {reason}"
        ));
    }
    for attribute in attributes
        .into_iter()
        .filter(|_| fitting.unchecked.is_none())
    {
        let groups: Vec<(&Group, Placement)> = fitting.placements(attribute, &subject.groups);
        let name: String = match groups.len() {
            0 => continue,
            all if all == subject.groups.len() => attribute.to_string(),
            _ => format!(
                "{attribute} on {}",
                subject
                    .source
                    .names(groups.iter().flat_map(|(it, _)| it.functions()))
            ),
        };
        versions.push((name, Some(attribute)));
        copies.extend(copies_of(Version::With(attribute, &groups)));
    }
    let mut programs = subject
        .compile(&copies)?
        .into_iter()
        .map(|compiled| subject.program(compiled));
    let mut variants: Vec<Variant> = Vec::new();
    for (name, attribute) in versions {
        match programs.next().zip(programs.next()) {
            Some((Ok(marked), Ok(timed))) => variants.push(Variant {
                name,
                attribute,
                marked,
                timed,
            }),
            Some((Err(error), _) | (_, Err(error))) if attribute.is_none() => return Err(error),
            Some((Err(error), _) | (_, Err(error))) => {
                terminal::warning(format_args!("{name} is left out: {error}"))
            }
            None => {}
        }
    }
    Ok(variants)
}

fn notes(all: &[Series], sizes: &Sizes) -> String {
    let mut notes: Vec<String> = sizes.limit.iter().cloned().collect();
    for series in all {
        let name: &str = &series.name;
        if let Some(failure) = &series.failure {
            notes.push(format!(
                "At n = {}, {name} {}",
                grouped(failure.row.n),
                failure.message
            ));
        }
        if let Some(condition) = series.attribute.and_then(Attribute::condition) {
            notes.push(format!(
                "{name} keeps a function's behaviour only {condition}."
            ));
        }
        if series.rows.len() > series.whole_rows().count() {
            notes.push(format!(
                "A dive stops at its deepest point, to measure {name} past its first levels."
            ));
        } else if series.is_shallow() && series.rows.len() >= LEAST_SIZES {
            notes.push(format!(
                "{name} keeps its first levels on the stack, and these runs go little deeper."
            ));
        }
    }
    if all.iter().all(|series| series.rows.len() < LEAST_SIZES) {
        notes.push(format!(
            "An order of growth takes {LEAST_SIZES} sizes or more."
        ));
    }
    if all
        .iter()
        .flat_map(|series| &series.rows)
        .any(|row| row.calls == Some(0))
    {
        notes.push(
            "Where there are no calls, the expression did not reach the recursion; see --function."
                .to_owned(),
        );
    }
    match notes.is_empty() {
        true => String::new(),
        false => format!("\n{}\n", notes.join("\n")),
    }
}
