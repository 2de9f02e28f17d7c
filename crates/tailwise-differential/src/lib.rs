//! Generates recursive functions, and compares each with itself under every attribute.
//!
//! Data flows one way: a seed, a case, a batch of cases as one program for each attribute, the runs
//! of those programs, a verdict on each case, a report. `docs/testing.md` describes the method.
#![forbid(unsafe_code)]

mod batch;
mod contract;
mod generate;
mod judge;
mod reduce;
mod refusals;
mod report;
mod template;
mod toolchain;
mod variant;

use anyhow::{Context, Result};
use clap::ValueEnum;

use batch::Batch;
use generate::Case;
use judge::{Judge, Verdict};
pub use report::Report;
use report::{Fault, Tally};
use toolchain::Toolchain;
use variant::Profile;
pub use variant::Variant;

/// What to compare.
#[derive(clap::Parser)]
#[command(
    about = "Generates recursive functions, and compares each with itself under every attribute"
)]
pub struct Settings {
    /// The seed of the first case. Each further case takes the next number.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The least number of functions to generate.
    #[arg(long, default_value_t = 1000)]
    pub functions: usize,
    /// How many functions to compile as one program.
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u16).range(1..))]
    pub batch: u16,
    /// The percentage of the cases to compare in release too. That costs several times more.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u8).range(..=100))]
    pub release: u8,
    /// The percentage of the cases to compare under AddressSanitizer too, with rustup's nightly toolchain.
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=100))]
    pub sanitize: u8,
    /// Compare on wasm32-unknown-unknown under Node.js, with the `cargo` and `rustc` on the `PATH`.
    #[arg(long, conflicts_with = "sanitize")]
    pub wasm: bool,
    /// Build the macros with optimisation, which pays from some thousands of functions on.
    #[arg(long)]
    pub optimise_macros: bool,
    /// The editions, which batches take in turn.
    #[arg(long, value_delimiter = ',', default_value = "2021,2024")]
    pub edition: Vec<u32>,
    /// Compare only these attributes.
    #[arg(long, value_delimiter = ',')]
    pub only: Vec<Variant>,
    /// The most kinds of fault to reduce.
    #[arg(long, default_value_t = 5)]
    pub reduce: usize,
}

impl Settings {
    fn percentage(&self, profile: Profile) -> usize {
        usize::from([100, self.release, self.sanitize][profile as usize])
    }

    /// On wasm the stack cannot grow, so a guard is the plain function.
    fn wants(&self, variant: Variant) -> bool {
        (self.only.is_empty() || self.only.contains(&variant))
            && !(self.wasm && matches!(variant, Variant::Deep | Variant::Grow))
    }

    fn profiles(&self) -> impl Iterator<Item = Profile> {
        Profile::ALL
            .into_iter()
            .filter(|&profile| self.percentage(profile) > 0)
    }
}

/// Runs the comparison, and shows `progress` the report after each batch.
pub fn compare(settings: &Settings, mut progress: impl FnMut(&Report)) -> Result<Report> {
    let toolchain: Toolchain = Toolchain::new(settings)?;
    let mut report: Report = Report::default();
    let mut seed: u64 = settings.seed;
    let mut editions = settings.edition.iter().copied().cycle();
    while report.functions[0] < settings.functions {
        let end: usize = settings
            .functions
            .min(report.functions[0] + usize::from(settings.batch));
        let mut cases: Vec<Case> = Vec::new();
        while report.functions[0] < end {
            let case: Case = generate::case(seed);
            report.functions[0] += case.functions;
            if case.fits.contains(&Variant::Handler) {
                report.handlers += case.functions;
            }
            cases.push(case);
            seed = seed.wrapping_add(1);
        }
        let edition: u32 = editions.next().context("no edition is given")?;
        compare_batch(
            &Batch {
                toolchain: &toolchain,
                cases: &cases,
                edition,
                in_words: false,
            },
            settings,
            &mut report,
        )?;
        progress(&report);
    }
    // After a cut, a refusal may be right.
    let faults = report.faults.iter_mut().filter(|fault| {
        fault.variant != Variant::Plain && !fault.kind.starts_with(refusals::NEEDLESS)
    });
    for fault in faults.take(settings.reduce) {
        reduce::reduce(&toolchain, fault)?;
    }
    Ok(report)
}

fn compare_batch(batch: &Batch<'_>, settings: &Settings, report: &mut Report) -> Result<()> {
    let mut sound: Vec<usize> = (0..batch.cases.len()).collect();
    let mut left: Vec<(Variant, Vec<usize>)> = Vec::new();
    for &variant in Variant::value_variants()
        .iter()
        .filter(|it| settings.wants(**it))
    {
        let is_tried = |slot: &usize| {
            let case: &Case = &batch.cases[*slot];
            !case.skips.contains(&variant)
                && case.fits.contains(&Variant::Handler) == (variant == Variant::Handler)
        };
        left.push((variant, sound.iter().copied().filter(is_tried).collect()));
    }
    let mut debug: Option<Judge<'_>> = None;
    for profile in settings.profiles() {
        let count: usize = (sound.len() * settings.percentage(profile)).div_ceil(100);
        let mut slots: Vec<usize> = match profile {
            Profile::Sanitized => sound[sound.len() - count..].to_vec(),
            _ => sound[..count].to_vec(),
        };
        let fault = |variant: Variant, slot: usize, (kind, detail): contract::Breach| Fault {
            variant,
            kind,
            count: 1,
            case: batch.cases[slot].clone(),
            edition: batch.edition,
            profile,
            detail,
        };
        let judge: Judge<'_> = Judge::new(batch, profile, &slots)?;
        slots.retain(|&slot| {
            let Some(flaw) = judge.flaw(slot) else {
                return true;
            };
            let words: String = flaw.split('`').step_by(2).collect();
            report.add(fault(
                Variant::Plain,
                slot,
                (format!("of the generator: {words}"), flaw.to_owned()),
            ));
            false
        });
        slots.retain(|&slot| {
            let is_miscompiled: bool = debug
                .as_ref()
                .is_some_and(|debug| judge.contradicts(debug, slot));
            if is_miscompiled {
                let detail: String =
                    "what the plain function does depends on the profile".to_owned();
                report.add(fault(Variant::Plain, slot, ("of rustc".to_owned(), detail)));
            }
            !is_miscompiled
        });
        if profile != Profile::Debug {
            let functions = slots.iter().map(|&slot| batch.cases[slot].functions);
            report.functions[profile as usize] += functions.sum::<usize>();
        }
        for (variant, accepted) in &mut left {
            let chosen: Vec<usize> = accepted
                .iter()
                .copied()
                .filter(|slot| slots.contains(slot))
                .collect();
            for (slot, verdict) in judge.verdicts(*variant, &chosen)? {
                if !matches!(verdict, Verdict::Agrees { .. }) {
                    accepted.retain(|&other| other != slot);
                }
                let functions: usize = batch.cases[slot].functions;
                let tally: &mut Tally = report.tallies.entry(*variant).or_default();
                match verdict {
                    Verdict::Agrees { went_deep } => {
                        tally.agreed[profile as usize] += functions;
                        tally.went_deep[profile as usize] += if went_deep { functions } else { 0 };
                    }
                    Verdict::Refused(reason) if profile == Profile::Debug => {
                        *tally.refused.entry(reason).or_default() += functions
                    }
                    Verdict::Refused(reason) => report.add(fault(
                        *variant,
                        slot,
                        ("refused only in this profile".to_owned(), reason.to_owned()),
                    )),
                    Verdict::Fault(breach) => report.add(fault(*variant, slot, breach)),
                }
            }
        }
        if profile == Profile::Debug {
            (debug, sound) = (Some(judge), slots);
        }
    }
    Ok(())
}
