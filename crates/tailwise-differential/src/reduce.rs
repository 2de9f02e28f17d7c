//! Cuts parts out of a faulty case, for as long as the fault stays.

use std::cmp::Reverse;

use anyhow::Result;

use crate::batch::Batch;
use crate::generate::Case;
use crate::judge::{Judge, Verdict};
use crate::report::Fault;
use crate::template::{Cut, Template};
use crate::toolchain::Toolchain;

const MOST_ROUNDS: usize = 4;
const MOST_CANDIDATES: usize = 40;

pub(crate) fn reduce(toolchain: &Toolchain, fault: &mut Fault) -> Result<()> {
    for _ in 0..MOST_ROUNDS {
        let template: Template = fault.case.template.clone();
        let mut cuts: Vec<Cut> = template.cuts();
        cuts.sort_by_key(|cut| Reverse(cut.saving()));
        cuts.truncate(MOST_CANDIDATES);
        let singles: Vec<Template> = cuts.iter().map(|cut| template.cut(&[cut])).collect();
        // Cuts that keep the fault one by one mostly keep it together.
        let mut apart: Vec<&Cut> = Vec::new();
        for index in try_all(toolchain, fault, singles, false)? {
            let cut: &Cut = &cuts[index];
            if apart
                .iter()
                .all(|it| it.range.end <= cut.range.start || cut.range.end <= it.range.start)
            {
                apart.push(cut);
            }
        }
        if apart.is_empty() {
            break;
        }
        let combined: Vec<Template> = (2..=apart.len())
            .map(|count| template.cut(&apart[..count]))
            .collect();
        try_all(toolchain, fault, combined, false)?;
    }
    try_all(toolchain, fault, vec![fault.case.template.clone()], true).map(drop)
}

/// The indices of the candidates that have the fault. The shortest of them becomes its case.
fn try_all(
    toolchain: &Toolchain,
    fault: &mut Fault,
    candidates: Vec<Template>,
    in_words: bool,
) -> Result<Vec<usize>> {
    let cases: Vec<Case> = candidates
        .into_iter()
        .map(|template| Case {
            template,
            ..fault.case.clone()
        })
        .collect();
    let batch: Batch<'_> = Batch {
        toolchain,
        cases: &cases,
        edition: fault.edition,
        in_words,
    };
    let mut slots: Vec<usize> = (0..cases.len()).collect();
    let judge: Judge<'_> = Judge::new(&batch, fault.profile, &slots)?;
    slots.retain(|&slot| judge.flaw(slot).is_none());
    let mut faulty: Vec<usize> = Vec::new();
    for (slot, verdict) in judge.verdicts(fault.variant, &slots)? {
        if let Verdict::Fault((kind, detail)) = verdict
            && kind == fault.kind
        {
            faulty.push(slot);
            if cases[slot].template.0.len() <= fault.case.template.0.len() {
                (fault.case, fault.detail) = (cases[slot].clone(), detail);
            }
        }
    }
    Ok(faulty)
}
