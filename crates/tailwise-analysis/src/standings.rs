//! The cycles that are no findings, and why each is none.

use crate::Analysis;
use crate::bounds::Proof;
use crate::cycles::{self, Cycles, Finding, Group, Overlaps, Standing};
use crate::graph::Limit;
use crate::proved::{ProofId, Proved};

impl Analysis {
    /// The groups of `whole` that a proof or a protection has ended, since none of them is `left`.
    pub(crate) fn ended(
        &self,
        whole: &Cycles,
        cut: &Cycles,
        left: &[Group],
    ) -> Vec<(Standing, Group)> {
        let left: Overlaps = Overlaps::of(left.iter().map(|it| &it.0));
        let mut sheltered: Overlaps = Overlaps::default();
        sheltered.add(0, cut.sheltered.node_weights().map(|it| &it.definition));
        let standing = |(members, nodes): &Group| -> Standing {
            let functions: Vec<_> = whole.functions(nodes.iter().copied());
            let mut guards = functions
                .iter()
                .map(|&it| &self.calls[it])
                .filter(|it| it.is_guard());
            if self.is_untrusted {
                Standing::Bounded
            } else if functions
                .iter()
                .any(|&it| matches!(self.calls[it].limit, Some(Limit::Calls(_))))
            {
                Standing::Limited
            } else if guards.next().is_some() {
                Standing::Guarded
            } else if sheltered.meeting(members).next().is_some() {
                Standing::Sheltered
            } else {
                Standing::Bounded
            }
        };
        let groups = cycles::merged_groups(&whole.open, |_| true).into_iter();
        groups
            .filter(|it| left.meeting(&it.0).next().is_none())
            .map(|it| (standing(&it), it))
            .collect()
    }

    /// A group of `cycles` that is no finding, in the form of one.
    pub(crate) fn other(
        &self,
        cycles: &Cycles,
        (standing, group): (Standing, Group),
        proved: &Proved,
    ) -> Finding {
        let mut other: Finding = Finding {
            standing,
            ..cycles.finding(group, &self.definitions)
        };
        match standing {
            Standing::Bounded => {
                let proofs: Vec<(ProofId, &Proof)> = proved.proofs(&self.calls, &other.functions);
                // Each instance of a generic has a verdict of its own.
                let sum = |own: &[(ProofId, &Proof)]| {
                    own.iter()
                        .map(|it| it.1.depth())
                        .fold(0, u64::saturating_add)
                };
                other.depth = proofs
                    .chunk_by(|left, right| left.0.0 == right.0.0)
                    .map(sum)
                    .max()
                    .or(Some(1));
                other
                    .proofs
                    .extend(proofs.into_iter().map(|it| it.1.clone()));
            }
            _ => other.hole = proved.hole(&other.functions).cloned(),
        }
        other
    }
}
