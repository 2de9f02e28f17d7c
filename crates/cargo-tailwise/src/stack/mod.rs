//! `cargo tailwise stack`: the worst case of each stack.
//!
//! `rows` and `largest` put the analysis into plain data, which `human`, `icicle` and serde lay out.

mod human;
mod icicle;
mod largest;
mod path;
mod rows;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;
use tailwise_program::cargo::CargoOptions;
use tailwise_program::terminal;

use crate::check;
use crate::checked::{Checked, Scope};
use largest::Largest;
pub(crate) use path::taker_name;
use rows::{Answer, Row};

/// The arguments of `stack`.
#[derive(Debug, clap::Args)]
pub struct Stack {
    /// Show the deepest path through this function, with the bytes of each frame
    #[arg(value_name = "NAME")]
    name: Option<String>,
    /// Also list the N largest frames, and the N largest futures
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    largest: Option<u32>,
    /// Draw the deepest path of each stack as an icicle chart
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    /// How to print the results
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,
    /// List every entry point, and name all that is unknown
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    cargo: CargoOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

impl Stack {
    /// Exits with 1 if a stack is unbounded, or too small.
    pub fn run(mut self) -> Result<ExitCode> {
        self.scope.surveys_stacks = true;
        // The process ends right afterwards, and frees it far quicker than a drop would.
        let analysis: ManuallyDrop<Checked> =
            ManuallyDrop::new(Checked::run_with(&self.cargo, &self.scope)?);
        check::warn_of_stacks(&analysis);
        let rows: Vec<Row> = match &self.name {
            Some(name) => rows::through(&analysis, name)?,
            None => rows::all(&analysis),
        };
        let largest: Vec<Largest> = self
            .largest
            .map_or(Vec::new(), |it| largest::of(&analysis, it as usize));
        let shown: Vec<&Row> = rows::shown(&rows, self.verbose);
        if let Some(file) = &self.svg {
            svg::save(file, &icicle::chart(&shown))
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        let mut left_out: Vec<String> = check::left_out(&analysis, self.verbose);
        let platform = &analysis.sizes.platform;
        left_out.extend(
            (!platform.is_bare_metal && !platform.is_wasm)
                .then(|| "signal handlers, and the printing of a backtrace".to_owned()),
        );
        let summary: String = format!(
            "{}\nnot checked: {}\n",
            human::counts(&rows, shown.len()),
            left_out.join("; ")
        );
        match self.message_format {
            Format::Human => {
                let stacks: String = match self.name {
                    Some(_) => rows
                        .iter()
                        .map(|it| human::path(it, self.verbose))
                        .collect(),
                    None => human::stacks(&shown, self.verbose),
                };
                terminal::print(stacks + &human::largest(&largest) + &summary)?;
            }
            Format::Json => {
                rows.iter().try_for_each(print_line)?;
                largest.iter().try_for_each(print_line)?;
                if !self.cargo.quiet {
                    anstream::eprint!("{summary}");
                }
            }
        }
        Ok(ExitCode::from(u8::from(rows.iter().any(|it| {
            it.answer == Answer::Unbounded || it.fits == Some(false)
        }))))
    }
}

fn print_line(record: impl Serialize) -> Result<()> {
    Ok(terminal::print_verbatim(
        serde_json::to_string(&record)? + "\n",
    )?)
}
