//! A cycle's verdict in words: its bound with the lines that prove it, or the line that keeps it from having one.

use std::collections::BTreeSet;

use tailwise_analysis::bounds::{Growth, Hole, Line, Method, Proof, Role};
use tailwise_analysis::cycles::{Cause, Standing};
use tailwise_analysis::stacks::Gauge;
use tailwise_program::units::grouped;

use super::Report;
use super::summary::abridged;

/// More setters than this are counted, not named.
const MAX_SETTERS: usize = 3;

/// A line that a verdict rests on.
pub(super) struct Evidence<'a> {
    /// As JSON names it.
    pub role: &'static str,
    pub label: String,
    pub line: &'a Line,
}

impl<'a> Report<'a> {
    /// As JSON names it.
    pub(super) fn verdict(&self) -> &'static str {
        match self.finding.standing {
            Standing::Open
                if self.finding.cause == Cause::Cycle && self.finding.proofs.is_empty() =>
            {
                "unbounded"
            }
            Standing::Open => "too-deep",
            Standing::Bounded => "bounded",
            Standing::Limited => "limited",
            Standing::Accepted => "accepted",
            Standing::Guarded => "guarded",
            Standing::Sheltered => "large-stack",
        }
    }

    /// What the title says after "recurses".
    pub(super) fn manner(&self) -> String {
        let levels = || {
            self.finding
                .depth
                .map_or(String::new(), |it| format!(" of {} levels", grouped(it)))
        };
        match (self.finding.standing, &self.finding.hole) {
            (Standing::Bounded, _) if self.finding.proofs.is_empty() => {
                " only by a call that is never made".to_owned()
            }
            (Standing::Bounded, _) => format!(" within a bound{}", levels()),
            (Standing::Limited, _) => format!(" within a `limit`{}", levels()),
            (Standing::Accepted, _) => format!(" to an accepted depth{}", levels()),
            (Standing::Guarded, _) => " with no bound, on a stack that grows".to_owned(),
            (Standing::Sheltered, _) => " with no bound, on the large stack".to_owned(),
            (Standing::Open, Some(Hole::Skips { .. })) => " past the limit".to_owned(),
            (Standing::Open, Some(Hole::Restarts { .. })) => {
                " with a count that starts again".to_owned()
            }
            (Standing::Open, Some(Hole::Lifted { .. })) => {
                " with a limit that is lifted".to_owned()
            }
            (
                Standing::Open,
                Some(Hole::Nested {
                    subject,
                    growth: Growth::Loop,
                    ..
                }),
            ) => format!(" as deep as a loop nests `{subject}`"),
            (Standing::Open, _) if self.finding.contradicted.is_some() => {
                " deeper than is accepted".to_owned()
            }
            (Standing::Open, _) => String::new(),
        }
    }

    /// Why it has its verdict, a sentence each.
    pub(super) fn reasons(&self) -> Vec<String> {
        let mut reasons: Vec<String> = Vec::new();
        for reason in self.finding.proofs.iter().map(proof_reason) {
            reasons.extend((!reasons.contains(&reason)).then_some(reason));
        }
        reasons.extend(self.finding.hole.as_ref().map(|it| self.hole_reason(it)));
        reasons.extend(
            self.finding
                .contradicted
                .map(|it| format!("that contradicts its accepted `depth` of {}", grouped(it))),
        );
        reasons
    }

    fn hole_reason(&self, hole: &Hole) -> String {
        let (subject, growth): (&str, Growth) = match hole {
            Hole::Skips { .. } => {
                return "this way round does not pass both the step and the test of the limit"
                    .to_owned();
            }
            Hole::Restarts { .. } => {
                return "a call gets a new count, or one that has been given units back".to_owned();
            }
            Hole::Lifted { .. } => {
                return "the limit is replaced by a value that has no known greatest".to_owned();
            }
            Hole::Nested {
                subject, growth, ..
            } => (subject, *growth),
        };
        let is_library: bool = self
            .analysis
            .units
            .iter()
            .any(|it| it.is_selected && it.is_library);
        let which: &str = match growth {
            Growth::Loop | Growth::Recursion if is_library => {
                "the library's own functions can make deep from their input"
            }
            Growth::Loop => "a loop nests",
            Growth::Recursion => "a recursion with no bound nests",
            Growth::Again => "is put into another where its own depth is not known",
            Growth::Shared => "a cell or a pointer can link to any depth, or in a ring",
            Growth::Callers => "only the library's callers can nest deeply, by hand",
        };
        format!("its depth is that of `{subject}`, which {which}")
    }

    /// The line to change comes first.
    pub(super) fn evidence(&self) -> Vec<Evidence<'a>> {
        let item = |role: &'static str, label: &str, line: &'a Line| Evidence {
            role,
            label: label.to_owned(),
            line,
        };
        let tested = |line: &'a Line| item("test", "the limit is tested here", line);
        let mut all: Vec<Evidence<'a>> = match &self.finding.hole {
            None => Vec::new(),
            Some(Hole::Skips { at, test }) => {
                vec![item("skip", "this call skips the limit", at), tested(test)]
            }
            Some(Hole::Restarts { at, test }) => vec![
                item("restart", "the count starts again here", at),
                tested(test),
            ],
            Some(Hole::Lifted { at, test }) => {
                vec![item("lift", "the limit is lifted here", at), tested(test)]
            }
            Some(Hole::Nested {
                subject,
                growth,
                at,
                ..
            }) => {
                let (role, manner): (&str, &str) = match growth {
                    Growth::Loop => ("loop", "a loop nests"),
                    Growth::Shared => ("link", "this links"),
                    _ => ("nest", "this nests"),
                };
                Vec::from_iter(
                    at.iter()
                        .map(|it| item(role, &format!("{manner} `{subject}`"), it)),
                )
            }
        };
        let mut seen: BTreeSet<&Line> = BTreeSet::new();
        for Proof {
            subject, evidence, ..
        } in &self.finding.proofs
        {
            all.extend(evidence.iter().filter(|it| seen.insert(&it.1)).map(
                |(role, line)| match role {
                    Role::Tests => tested(line),
                    Role::Steps => item("step", "each level steps here", line),
                    Role::Sets => item("set", "the limit is set here", line),
                    Role::Nests => item("nest", &format!("this nests `{subject}` deepest"), line),
                    Role::Unlinks => item("unlink", &format!("this unlinks `{subject}`"), line),
                },
            ));
        }
        all
    }

    /// The cure that the verdict points at. Any other comes after it.
    pub(super) fn cure(&self) -> Option<String> {
        Some(match (&self.finding.hole, self.finding.cause) {
            (_, Cause::Chain { bytes } | Cause::Margin { bytes, .. }) => {
                return crate::large::cure(self.analysis, self.finding.chain.as_ref()?, bytes);
            }
            (Some(Hole::Skips { .. }), _) => "count and test this call as the others are".to_owned(),
            (Some(Hole::Restarts { .. }), _) => "pass the count on to this call".to_owned(),
            (Some(Hole::Lifted { .. }), _) => "cap the value with `min`, or accept the cycle with the greatest `depth` that it allows".to_owned(),
            (Some(Hole::Nested { growth: Growth::Loop, .. }), _) => "limit how often that loop nests".to_owned(),
            (_, Cause::Limit { excess, .. }) if !self.finding.proofs.is_empty() || excess.gauge == Gauge::Engine => {
                format!("allow at most {} levels", grouped(excess.fitting_depth()))
            }
            _ if self.finding.contradicted.is_some() => "correct the `accept` entry, or remove it".to_owned(),
            _ => return None,
        })
    }
}

fn proof_reason(proof: &Proof) -> String {
    let (subject, levels): (&str, String) = (
        &proof.subject,
        grouped(proof.factors.last().copied().unwrap_or(1)),
    );
    let mut reason: String = match proof.method {
        Method::Counter => format!("the counter `{subject}` allows {levels} levels"),
        Method::Argument => format!("`{subject}` runs out after {levels} levels"),
        Method::Data => format!(
            "it descends into `{subject}`, which the program nests for at most {levels} levels"
        ),
        Method::Unlinking => {
            format!("each `{subject}` is unlinked before it drops, which leaves {levels} levels")
        }
    };
    if proof.factors.len() > 1 {
        let factors: Vec<String> = proof.factors.iter().map(|&it| grouped(it)).collect();
        reason += &format!(
            ", and does so anew on each level of another: the limits multiply, to {}",
            factors.join(" × ")
        );
    }
    if !proof.setters.is_empty() {
        let setters: Vec<String> = proof.setters.iter().cloned().collect();
        reason += &format!(
            "; that is the default, which callers can change with {}",
            abridged(&setters, MAX_SETTERS)
        );
    }
    reason
}
