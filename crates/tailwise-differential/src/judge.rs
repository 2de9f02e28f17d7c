//! Holds each case of a batch, under an attribute, against its plain form.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;
use proc_macro2::TokenStream;

use crate::batch::{Batch, Fate};
use crate::contract::{self, Breach};
use crate::generate::Case;
use crate::refusals;
use crate::toolchain::Diagnostic;
use crate::variant::{Profile, Variant};

/// What `#[cps]` lets the first levels take.
const FIRST_LEVELS: usize = 8 << 10;
const FIRST_LEVELS_ON_WASM: usize = 2 << 10;

/// Only another stack is this far away.
const ANOTHER_STACK: usize = 64 << 20;

pub(crate) enum Verdict {
    /// `went_deep` if some input crossed the attribute's switch to the heap or to another stack.
    Agrees {
        went_deep: bool,
    },
    Refused(&'static str),
    Fault(Breach),
}

/// The plain runs of a batch in one profile.
pub(crate) struct Judge<'a> {
    batch: &'a Batch<'a>,
    profile: Profile,
    plain: BTreeMap<usize, Fate>,
}

impl<'a> Judge<'a> {
    pub fn new(batch: &'a Batch<'a>, profile: Profile, slots: &[usize]) -> Result<Self> {
        let plain: BTreeMap<usize, Fate> = batch.run(Variant::Plain, profile, slots, &[])?;
        Ok(Self {
            batch,
            profile,
            plain,
        })
    }

    /// Why the plain form of a case is no oracle, if it is none.
    pub fn flaw(&self, slot: usize) -> Option<&str> {
        let fate: &Fate = &self.plain[&slot];
        fate.errors
            .first()
            .map(|error| error.message.as_str())
            .or(fate.crash.as_deref())
    }

    /// Whether the plain form does anything else than it did in `debug`, with no overflow to
    /// explain that. Then the optimiser is wrong.
    pub fn contradicts(&self, debug: &Self, slot: usize) -> bool {
        let mut runs = debug.plain[&slot].runs.iter().zip(&self.plain[&slot].runs);
        runs.any(|(debug, run)| {
            !debug.result.contains("overflow")
                && (debug.result != run.result || debug.log != run.log)
        })
    }

    pub fn verdicts(&self, variant: Variant, slots: &[usize]) -> Result<BTreeMap<usize, Verdict>> {
        let mut verdicts: BTreeMap<usize, Verdict> = BTreeMap::new();
        let (mut sure, mut doubtful): (Vec<usize>, Vec<usize>) = (Vec::new(), Vec::new());
        for &slot in slots {
            let case: &Case = &self.batch.cases[slot];
            // What is likely to be refused is tried here first, at a fraction of rustc's cost.
            let is_doubtful: bool = self.profile == Profile::Debug && !case.fits.contains(&variant);
            match is_doubtful
                .then(|| refusals_of_syntax(case, variant))
                .flatten()
            {
                Some(messages) => drop(verdicts.insert(slot, refusal(case, variant, &messages))),
                None if is_doubtful => doubtful.push(slot),
                None => sure.push(slot),
            }
        }
        // The sanitizer pads every frame.
        let rooms: Vec<(usize, usize)> =
            (slots.iter().filter(|_| self.profile != Profile::Sanitized))
                .filter_map(|&slot| {
                    Some((
                        slot,
                        contract::room(&self.batch.cases[slot], variant, &self.plain[&slot].runs)?,
                    ))
                })
                .collect();
        // Each round of errors has a program compiled again, so those that should have none go apart.
        for slots in [sure, doubtful] {
            for (slot, fate) in self.batch.run(variant, self.profile, &slots, &rooms)? {
                verdicts.insert(slot, self.verdict(slot, variant, &fate));
            }
        }
        Ok(verdicts)
    }

    fn verdict(&self, slot: usize, variant: Variant, fate: &Fate) -> Verdict {
        let (case, plain): (&Case, &Fate) = (&self.batch.cases[slot], &self.plain[&slot]);
        if !fate.errors.is_empty() {
            let messages: Vec<String> = fate
                .errors
                .iter()
                .map(|it| format!("{} {}", it.code, it.message))
                .collect();
            return refusal(case, variant, &messages);
        }
        if let Some(crash) = &fate.crash {
            return Verdict::Fault(("a crash".to_owned(), crash.clone()));
        }
        let is_wasm: bool = self.batch.toolchain.is_wasm;
        for (input, (expected, run)) in plain.runs.iter().zip(&fate.runs).enumerate() {
            if let Some((kind, detail)) = contract::breach(variant, expected, run, !is_wasm) {
                return Verdict::Fault((kind, format!("on input {input}: {detail}")));
            }
        }
        // The sanitizer pads every frame.
        if self.profile != Profile::Sanitized
            && let Some(breach) = contract::stack_breach(case, variant, &fate.runs)
        {
            return Verdict::Fault(breach);
        }
        let is_new = |new: &&Diagnostic| {
            !plain
                .warnings
                .iter()
                .any(|old| old.line == new.line && old.code == new.code)
        };
        if let Some(new) = fate.warnings.iter().find(is_new) {
            return Verdict::Fault((format!("a new warning, {}", new.code), new.message.clone()));
        }
        let first_levels: usize = if is_wasm {
            FIRST_LEVELS_ON_WASM
        } else {
            FIRST_LEVELS
        };
        let went_deep: bool = match variant {
            Variant::Deep => fate.runs.iter().any(|run| run.stack > ANOTHER_STACK),
            Variant::Grow => fate.runs.iter().any(|run| run.reach > ANOTHER_STACK),
            _ => plain
                .runs
                .iter()
                .zip(&fate.runs)
                .any(|(plain, run)| plain.stack > 2 * first_levels || run.stack > first_levels),
        };
        Verdict::Agrees { went_deep }
    }
}

fn refusals_of_syntax(case: &Case, variant: Variant) -> Option<Vec<String>> {
    let (lowering, options) = variant.lowering()?;
    let item: TokenStream = case.template.target(variant)?.parse().ok()?;
    let options: TokenStream = options.parse().ok()?;
    // A panic is left for rustc to meet again and report.
    let errors = catch_unwind(AssertUnwindSafe(|| lowering.lower(options, item)))
        .ok()?
        .err()?;
    Some(errors.into_iter().map(|error| error.to_string()).collect())
}

fn refusal(case: &Case, variant: Variant, messages: &[String]) -> Verdict {
    // Where `#[cps]` mistakes a namesake and says so, rustc adds that the namesake has no step.
    let is_mistaken: bool = messages
        .iter()
        .any(|it| it.contains(refusals::MISTAKEN_NAMESAKE));
    let messages: Vec<&String> = messages
        .iter()
        .filter(|it| !(is_mistaken && it.contains("no method named `__cps_")))
        .collect();
    let reasons: Vec<Option<&'static str>> = messages
        .iter()
        .map(|it| refusals::reason(case, variant, it))
        .collect();
    if let Some(unknown) = reasons.iter().position(Option::is_none) {
        // Names differ from case to case, and the words between them do not.
        let words: String = messages[unknown]
            .split('`')
            .step_by(2)
            .collect::<Vec<&str>>()
            .join("…");
        return Verdict::Fault((
            format!("an undocumented error: {words:.90}"),
            messages[unknown].clone(),
        ));
    }
    let reason: &'static str = reasons[0].unwrap_or_default();
    let is_excused: bool = reason == refusals::UNKNOWN_MACRO
        || case.traits.burdens_namesake && reason == refusals::DOUBTFUL_NAMESAKE;
    match case.fits.contains(&variant) && !is_excused {
        true => Verdict::Fault((
            format!("{}: {reason}", refusals::NEEDLESS),
            messages[0].clone(),
        )),
        false => Verdict::Refused(reason),
    }
}
