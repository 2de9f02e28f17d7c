//! The counts of a run, and its faults.

use std::collections::BTreeMap;
use std::fmt;

use crate::generate::Case;
use crate::template::indent;
use crate::variant::{Profile, Variant};

/// The least share of the functions, in percent, that each attribute must accept. Handlers count only for `#[handler]`.
const LEAST_ACCEPTED: [(Variant, usize); 8] = [
    (Variant::Tailrec, 8),
    (Variant::DropEarly, 5),
    (Variant::Accumulate, 2),
    (Variant::Tabulate, 1),
    (Variant::Cps, 80),
    (Variant::Deep, 100),
    (Variant::Grow, 3),
    (Variant::Handler, 1),
];

/// The shares mean little for fewer functions than this.
const LEAST_SAMPLE: usize = 200;

/// What a run found. It prints as a table of counts, and then each kind of fault with one case.
#[derive(Default)]
pub struct Report {
    /// By profile. All are compared in debug.
    pub(crate) functions: [usize; Profile::ALL.len()],
    /// How many of those in debug are handlers, which no other attribute is tried on.
    pub(crate) handlers: usize,
    pub(crate) tallies: BTreeMap<Variant, Tally>,
    pub(crate) faults: Vec<Fault>,
}

/// Numbers of functions, for one attribute.
#[derive(Default)]
pub(crate) struct Tally {
    /// By profile.
    pub agreed: [usize; Profile::ALL.len()],
    pub went_deep: [usize; Profile::ALL.len()],
    pub refused: BTreeMap<&'static str, usize>,
}

/// One kind of fault, with the shortest case that has it.
pub(crate) struct Fault {
    pub variant: Variant,
    pub kind: String,
    pub count: usize,
    pub case: Case,
    pub edition: u32,
    pub profile: Profile,
    pub detail: String,
}

impl Report {
    /// Whether nothing differed, and each attribute accepted enough and was driven deep enough.
    pub fn is_clean(&self) -> bool {
        self.faults.is_empty() && self.shortfalls().is_empty()
    }

    /// The counts and the kinds of fault, without their cases.
    pub fn summary(&self) -> String {
        let lines = self.faults.iter().map(|fault| fault.headline() + "\n");
        self.counts() + &lines.collect::<String>()
    }

    pub(crate) fn add(&mut self, mut fault: Fault) {
        match self
            .faults
            .iter_mut()
            .find(|it| (it.variant, &it.kind) == (fault.variant, &fault.kind))
        {
            None => self.faults.push(fault),
            Some(known) if known.case.template.0.len() <= fault.case.template.0.len() => {
                known.count += 1
            }
            Some(known) => {
                fault.count += known.count;
                *known = fault;
            }
        }
    }

    fn shortfalls(&self) -> Vec<String> {
        let mut shortfalls: Vec<String> = Vec::new();
        for (variant, percent) in LEAST_ACCEPTED
            .into_iter()
            .filter(|_| self.functions[0] >= LEAST_SAMPLE)
        {
            let Some(tally) = self.tallies.get(&variant) else {
                continue;
            };
            let offered: usize = match variant {
                Variant::Handler => self.functions[0],
                _ => self.functions[0] - self.handlers,
            };
            if tally.agreed[0] * 100 < offered * percent {
                shortfalls.push(format!(
                    "{} agreed on under {percent}% of the functions",
                    variant.attribute()
                ));
            }
            let must_switch: bool = variant == Variant::Cps || variant == Variant::Deep;
            if must_switch
                && (0..2).any(|profile| tally.went_deep[profile] * 5 < tally.agreed[profile])
            {
                shortfalls.push(format!(
                    "under a fifth of the functions crossed the switch of {}",
                    variant.attribute()
                ));
            }
        }
        shortfalls
    }

    fn counts(&self) -> String {
        let [all, optimised, sanitized]: [usize; 3] = self.functions;
        let mut text: String = format!(
            "{all} functions, {optimised} of them in release and {sanitized} sanitized too\n"
        );
        for (variant, tally) in &self.tallies {
            let [debug, release, sanitized]: [String; 3] =
                [0, 1, 2].map(|it| format!("{} ({} deep)", tally.agreed[it], tally.went_deep[it]));
            text += &format!(
                "{}: {debug} agree in debug, {release} in release, {sanitized} sanitized; {} refused\n",
                variant.attribute(),
                tally.refused.values().sum::<usize>(),
            );
            for (reason, count) in &tally.refused {
                text += &format!("{count:>8}  {reason}\n");
            }
        }
        text
    }
}

impl Fault {
    fn headline(&self) -> String {
        format!(
            "FAULT in {} cases, as with --seed {} --edition {} in {:?}: {} {}",
            self.count,
            self.case.seed,
            self.edition,
            self.profile,
            self.variant.attribute(),
            self.kind,
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.counts())?;
        for fault in &self.faults {
            let source: String = indent(&fault.case.template.render(0, fault.variant));
            write!(out, "\n{}\n{}\n{source}", fault.headline(), fault.detail)?;
        }
        self.shortfalls()
            .iter()
            .try_for_each(|shortfall| writeln!(out, "\nTOO FEW: {shortfall}"))
    }
}
