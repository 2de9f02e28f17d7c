//! The proofs for a program's cycles, and which of those still stand.

use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bounds::{Hint, Hole, Method, Proof, Prover, Verdict};
use crate::graph::CallGraph;
use crate::stacks::{Bound, Excess};

/// A proof counts the call that the limit refuses, and may count one that starts the count.
const UNSTATED_LEVELS: u64 = 2;

#[derive(Default)]
pub(crate) struct Proved {
    /// Each with its functions, in rising order. It holds for the cycles among those, and no others.
    verdicts: Vec<(Vec<NodeIndex>, Rc<Verdict>)>,
    /// For each function, the indices of the verdicts about it.
    about: FxHashMap<NodeIndex, Vec<usize>>,
    /// The proofs that allow too much, with the excess if it is the stack that they do not fit.
    given_up: FxHashMap<ProofId, Option<Excess>>,
    /// The functions on cycles that only a library's callers start, by handing it a value that can be deep.
    pub handed: FxHashSet<NodeIndex>,
}

/// The index of a verdict, and that of one of its proofs.
pub(crate) type ProofId = (usize, usize);

impl Proved {
    /// Proves what it can of the cycles among `nodes`, and returns the calls that this cuts.
    pub fn add(
        &mut self,
        prover: &Prover<'_>,
        nodes: &[NodeIndex],
        cut: &FxHashSet<EdgeIndex>,
    ) -> Vec<EdgeIndex> {
        self.handed
            .extend(nodes.iter().filter(|&&it| !prover.is_below_input(it)));
        if let Some(verdict) = prover.verdict(nodes, |it| cut.contains(&it)) {
            for &node in nodes {
                self.about
                    .entry(node)
                    .or_default()
                    .push(self.verdicts.len());
            }
            self.verdicts.push((nodes.to_vec(), verdict));
        }
        self.cuts(nodes)
    }

    /// The calls among `nodes` that are never made, or only so many times.
    pub fn cuts(&self, nodes: &[NodeIndex]) -> Vec<EdgeIndex> {
        let mut cuts: Vec<EdgeIndex> = Vec::new();
        for &index in self.about.get(&nodes[0]).into_iter().flatten() {
            let (scope, verdict) = &self.verdicts[index];
            if nodes.iter().all(|it| scope.binary_search(it).is_ok()) {
                let standing = self
                    .proofs_of(index)
                    .filter(|it| !self.given_up.contains_key(&it.0));
                cuts.extend(standing.flat_map(|it| &it.1.edges).chain(&verdict.dead));
            }
        }
        cuts
    }

    pub fn method(&self, (verdict, proof): ProofId) -> Method {
        self.verdicts[verdict].1.proofs[proof].method
    }

    pub fn give_up(&mut self, id: ProofId, excess: Option<Excess>) {
        self.given_up.insert(id, excess);
    }

    /// The limits that allow more than `depth` levels of a function that `is_meant`.
    pub fn above(
        &self,
        calls: &CallGraph,
        depth: u64,
        is_meant: impl Fn(NodeIndex) -> bool,
    ) -> Vec<ProofId> {
        let is_above = |(_, proof): &(ProofId, &Proof)| {
            proof.method == Method::Counter
                && proof.depth() > depth.saturating_add(UNSTATED_LEVELS)
                && ends(calls, proof).any(&is_meant)
        };
        self.all().filter(is_above).map(|it| it.0).collect()
    }

    pub fn stands(&self, id: ProofId) -> bool {
        !self.given_up.contains_key(&id)
    }

    /// The calls that a proof has found never to be made while they are active.
    pub fn dead(&self) -> Vec<EdgeIndex> {
        self.verdicts
            .iter()
            .flat_map(|it| &it.1.dead)
            .copied()
            .collect()
    }

    /// What each proof takes of the stack in `calls`, or else in its `optimised` build.
    pub fn bounds(
        &self,
        calls: &CallGraph,
        optimised: Option<&CallGraph>,
    ) -> Vec<(ProofId, Bound)> {
        let mut namesakes: FxHashMap<&str, Vec<NodeIndex>> = FxHashMap::default();
        for graph in optimised
            .into_iter()
            .filter(|_| self.all().next().is_some())
        {
            for node in graph.node_indices() {
                namesakes.entry(&graph[node].symbol).or_default().push(node);
            }
        }
        let bound = |proof: &Proof| -> Bound {
            let callees = proof
                .edges
                .iter()
                .map(|it| calls.raw_edges()[it.index()].target());
            let mut nodes: Vec<NodeIndex> = match optimised {
                None => callees.collect(),
                Some(_) => {
                    let known = ends(calls, proof).filter(|&it| calls[it].origin.is_some());
                    let named = known.filter_map(|it| namesakes.get(&*calls[it].symbol));
                    named.flatten().copied().collect()
                }
            };
            nodes.sort_unstable();
            nodes.dedup();
            Bound {
                depth: proof.depth(),
                nodes,
                counted: optimised.is_none().then(|| proof.edges.clone()),
            }
        };
        self.all().map(|(id, proof)| (id, bound(proof))).collect()
    }

    /// The proofs that count a call among `functions`.
    pub fn proofs(&self, calls: &CallGraph, functions: &[NodeIndex]) -> Vec<(ProofId, &Proof)> {
        let inside: FxHashSet<NodeIndex> = functions.iter().copied().collect();
        let is_inside = |edge: &EdgeIndex| {
            let call = &calls.raw_edges()[edge.index()];
            inside.contains(&call.source()) && inside.contains(&call.target())
        };
        let all = self
            .verdicts_about(functions)
            .flat_map(|it| self.proofs_of(it));
        all.filter(|it| it.1.edges.iter().any(is_inside)).collect()
    }

    /// Of those, the one that is given up and comes first, since later ones may rest on it.
    pub fn too_high(
        &self,
        calls: &CallGraph,
        functions: &[NodeIndex],
    ) -> Option<(&Proof, Option<Excess>)> {
        let mut proofs = self.proofs(calls, functions).into_iter();
        proofs.find_map(|(id, proof)| Some((proof, *self.given_up.get(&id)?)))
    }

    /// Why a cycle of these functions has no bound, if the code shows that.
    pub fn hole(&self, functions: &[NodeIndex]) -> Option<&Hole> {
        self.within(functions, |it| &it.holes)
            .into_iter()
            .min_by_key(|it| !it.is_in_code())
    }

    pub fn hints(&self, functions: &[NodeIndex]) -> Vec<Hint> {
        self.within(functions, |it| &it.hints)
            .into_iter()
            .cloned()
            .collect()
    }

    /// What the verdicts say of the cycles among `functions`.
    fn within<'s, T: 's>(
        &'s self,
        functions: &[NodeIndex],
        list: impl Fn(&Verdict) -> &[(T, Vec<NodeIndex>)] + 's,
    ) -> Vec<&'s T> {
        let inside: FxHashSet<NodeIndex> = functions.iter().copied().collect();
        let all = self
            .verdicts_about(functions)
            .flat_map(move |it| list(&self.verdicts[it].1));
        all.filter(move |(_, nodes)| nodes.iter().all(|it| inside.contains(it)))
            .map(|it| &it.0)
            .collect()
    }

    fn verdicts_about(&self, functions: &[NodeIndex]) -> impl Iterator<Item = usize> + use<> {
        let indices = functions
            .iter()
            .filter_map(|it| self.about.get(it))
            .flatten();
        std::collections::BTreeSet::from_iter(indices.copied()).into_iter()
    }

    fn all(&self) -> impl Iterator<Item = (ProofId, &Proof)> {
        (0..self.verdicts.len()).flat_map(|it| self.proofs_of(it))
    }

    fn proofs_of(&self, verdict: usize) -> impl Iterator<Item = (ProofId, &Proof)> {
        let proofs = self.verdicts[verdict].1.proofs.iter().enumerate();
        proofs.map(move |(index, proof)| ((verdict, index), proof))
    }
}

/// The callers and the callees of the calls that a proof counts.
fn ends(calls: &CallGraph, proof: &Proof) -> impl Iterator<Item = NodeIndex> {
    (proof
        .edges
        .iter()
        .filter_map(|&it| calls.edge_endpoints(it)))
    .flat_map(<[NodeIndex; 2]>::from)
}
