//! Chooses the fewest candidates that leave no cycle which one of them could end, and among equally
//! few the cheapest.
//!
//! That problem is NP-hard. A greedy choice comes first, then the needless ones are taken out of it,
//! and then a search looks for a better one. The last two steps have budgets, so time is about linear.

use std::collections::{BinaryHeap, VecDeque};

/// How many calls each of those steps may follow: a fixed part, and a part for each call.
const BUDGET: (usize, usize) = (2_000_000, 400);

/// Calls among nodes, and what can be done about them.
#[derive(Default)]
pub struct Problem {
    callees: Vec<Vec<usize>>,
    callers: Vec<Vec<usize>>,
    /// For each node, the candidate that ends the cycles through it.
    owners: Vec<Option<usize>>,
    candidates: Vec<Candidate>,
}

struct Candidate {
    nodes: Vec<usize>,
    cost: u64,
}

impl Problem {
    /// Of two candidates with one cost, the earlier is preferred.
    pub fn add_candidate(&mut self, cost: u64) -> usize {
        let nodes: Vec<usize> = Vec::new();
        self.candidates.push(Candidate { nodes, cost });
        self.candidates.len() - 1
    }

    pub fn add_node(&mut self, owner: Option<usize>) -> usize {
        let node: usize = self.owners.len();
        self.owners.push(owner);
        self.callees.push(Vec::new());
        self.callers.push(Vec::new());
        if let Some(owner) = owner {
            self.candidates[owner].nodes.push(node);
        }
        node
    }

    pub fn add_call(&mut self, caller: usize, callee: usize) {
        self.callees[caller].push(callee);
        self.callers[callee].push(caller);
    }

    /// The chosen candidates.
    pub fn solve(mut self) -> Vec<usize> {
        for list in self.callees.iter_mut().chain(&mut self.callers) {
            list.sort_unstable();
            list.dedup();
        }
        let greedy: Vec<usize> = self.greedy();
        let needed: Vec<usize> = Search::new(&self).without_needless(greedy);
        Search::new(&self).improved(needed)
    }

    /// Takes the busiest node each time, and peels off what is then on no cycle.
    fn greedy(&self) -> Vec<usize> {
        let mut degrees: Vec<[usize; 2]> = (self.callers.iter().zip(&self.callees))
            .map(|(callers, callees)| [callers.len(), callees.len()])
            .collect();
        let rank = |node: usize, degrees: &[[usize; 2]]| -> Option<(bool, usize, u64, usize)> {
            let cost: u64 = self.candidates[self.owners[node]?].cost;
            // Nothing else can end a function's call to itself.
            let is_forced: bool = self.callees[node].binary_search(&node).is_ok();
            Some((is_forced, degrees[node][0] * degrees[node][1], !cost, !node))
        };
        let nodes = || 0..self.owners.len();
        let mut busiest: BinaryHeap<(bool, usize, u64, usize)> =
            nodes().filter_map(|node| rank(node, &degrees)).collect();
        let mut leaving: Vec<usize> = nodes().filter(|&n| degrees[n].contains(&0)).collect();
        let mut is_gone: Vec<bool> = vec![false; self.owners.len()];
        let mut chosen: Vec<usize> = Vec::new();
        loop {
            while let Some(node) = leaving.pop() {
                if std::mem::replace(&mut is_gone[node], true) {
                    continue;
                }
                for (side, others) in [&self.callees[node], &self.callers[node]]
                    .iter()
                    .enumerate()
                {
                    for &other in *others {
                        degrees[other][side] -= 1;
                        leaving.extend((degrees[other][side] == 0).then_some(other));
                    }
                }
            }
            let Some(top) = busiest.pop() else {
                return chosen;
            };
            let node: usize = !top.3;
            match (rank(node, &degrees), self.owners[node]) {
                _ if is_gone[node] => {}
                (Some(now), Some(owner)) if now == top => {
                    chosen.push(owner);
                    leaving.extend(&self.candidates[owner].nodes);
                }
                (now, _) => busiest.extend(now),
            }
        }
    }

    fn price(&self, chosen: &[usize]) -> (usize, u64) {
        let costs = chosen.iter().map(|&index| self.candidates[index].cost);
        (chosen.len(), costs.sum())
    }
}

/// Looks for the cycles that a choice leaves.
struct Search<'a> {
    problem: &'a Problem,
    is_chosen: Vec<bool>,
    /// For each node, the last walk that met it, and the node that it came from.
    met: Vec<(usize, usize)>,
    walks: usize,
    budget: usize,
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem) -> Self {
        let calls: usize = problem.callees.iter().map(Vec::len).sum();
        Self {
            problem,
            is_chosen: vec![false; problem.candidates.len()],
            met: vec![(0, 0); problem.owners.len()],
            walks: 0,
            budget: BUDGET.0 + BUDGET.1 * calls,
        }
    }

    /// A later choice can make an earlier one needless.
    fn without_needless(mut self, mut chosen: Vec<usize>) -> Vec<usize> {
        chosen.iter().for_each(|&it| self.is_chosen[it] = true);
        chosen.reverse();
        chosen.retain(|&index| {
            self.is_chosen[index] = false;
            self.is_chosen[index] = self.budget == 0 || self.cycle_through(index).is_some();
            self.is_chosen[index]
        });
        chosen
    }

    /// Branch and bound: some candidate on each cycle must be chosen, so each is tried in turn.
    fn improved(mut self, mut best: Vec<usize>) -> Vec<usize> {
        let mut bound: (usize, u64) = self.problem.price(&best);
        let mut chosen: Vec<usize> = Vec::new();
        // The next candidate to try, how many are chosen before it, and the first that can be on a cycle.
        let mut pending: Vec<(Option<usize>, usize, usize)> = vec![(None, 0, 0)];
        while let Some((candidate, depth, first)) = pending.pop().filter(|_| self.budget > 0) {
            for index in chosen.drain(depth..) {
                self.is_chosen[index] = false;
            }
            chosen.extend(candidate);
            candidate.inspect(|&index| self.is_chosen[index] = true);
            self.budget = self.budget.saturating_sub(chosen.len());
            let price: (usize, u64) = self.problem.price(&chosen);
            if price >= bound {
                continue;
            }
            let open: Option<(usize, Vec<usize>)> = (first..self.is_chosen.len())
                .find_map(|index| Some((index, self.cycle_through(index)?)));
            match open {
                _ if self.budget == 0 => {}
                None => (best, bound) = (chosen.clone(), price),
                Some((first, cycle)) => {
                    pending.extend(
                        cycle
                            .iter()
                            .rev()
                            .map(|&it| (Some(it), chosen.len(), first)),
                    );
                }
            }
        }
        best
    }

    /// The candidates on a shortest cycle through this one that no chosen one ends.
    fn cycle_through(&mut self, candidate: usize) -> Option<Vec<usize>> {
        let problem: &Problem = self.problem;
        if self.is_chosen[candidate] || self.budget == 0 {
            return None;
        }
        for &start in &problem.candidates[candidate].nodes {
            self.walks += 1;
            let mut front: VecDeque<usize> = [start].into();
            while let Some(node) = front.pop_front() {
                self.budget = self.budget.saturating_sub(problem.callees[node].len());
                for &callee in &problem.callees[node] {
                    if callee == start {
                        let before = |&at: &usize| (at != start).then(|| self.met[at].1);
                        let mut cycle: Vec<usize> = std::iter::successors(Some(node), before)
                            .filter_map(|at| problem.owners[at])
                            .collect();
                        cycle.sort_unstable();
                        cycle.dedup();
                        return Some(cycle);
                    }
                    let is_cut: bool = problem.owners[callee].is_some_and(|it| self.is_chosen[it]);
                    if !is_cut && self.met[callee].0 != self.walks {
                        self.met[callee] = (self.walks, node);
                        front.push_back(callee);
                    }
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use petgraph::algo::is_cyclic_directed;
    use petgraph::graph::DiGraph;

    use super::Problem;

    fn solve(costs: &[u64], calls: &[(usize, usize)]) -> Vec<usize> {
        let mut problem = Problem::default();
        for &cost in costs {
            let candidate = problem.add_candidate(cost);
            problem.add_node(Some(candidate));
        }
        calls.iter().for_each(|&(a, b)| problem.add_call(a, b));
        problem.solve()
    }

    fn ends_all(calls: &[(usize, usize)], chosen: &[usize]) -> bool {
        let left =
            (calls.iter().filter(|(a, _)| !chosen.contains(a))).map(|&(a, b)| (a as u32, b as u32));
        !is_cyclic_directed(&DiGraph::<(), ()>::from_edges(left))
    }

    fn random(seed: &mut usize, below: usize) -> usize {
        *seed = (*seed * 1_103 + 12_345) % 1_000_003;
        *seed % below
    }

    #[test]
    fn small_answers_are_the_best_of_all_sets() {
        let seed = &mut 1;
        for _ in 0..200 {
            let costs: Vec<u64> = (0..8).map(|_| random(seed, 5) as u64).collect();
            let calls: Vec<_> = (0..18)
                .map(|_| (random(seed, 8), random(seed, 8)))
                .collect();
            let price = |set: &[usize]| (set.len(), set.iter().map(|&i| costs[i]).sum::<u64>());
            let best = (0..256)
                .map(|bits| (0..8).filter(|i| bits >> i & 1 == 1).collect::<Vec<_>>())
                .filter(|set| ends_all(&calls, set))
                .map(|set| price(&set))
                .min();
            let chosen = solve(&costs, &calls);
            assert!(ends_all(&calls, &chosen), "{calls:?}");
            assert_eq!(Some(price(&chosen)), best, "{calls:?}");
        }
    }

    #[test]
    fn a_large_tangle_is_cut_by_a_small_part_of_it() {
        let (seed, count) = (&mut 1, 3_000);
        let calls: Vec<_> = (0..count)
            .flat_map(|i| [(i, (i + 1) % count), (i, random(seed, count))])
            .collect();
        let chosen = solve(&vec![1; count], &calls);
        assert!(ends_all(&calls, &chosen));
        assert!(chosen.len() < count / 5, "{}", chosen.len());
    }

    #[test]
    fn a_cycle_without_a_candidate_asks_for_none() {
        let mut problem = Problem::default();
        let candidate = problem.add_candidate(1);
        let [a, b, c] = [None, Some(candidate), None].map(|owner| problem.add_node(owner));
        for (caller, callee) in [(a, a), (a, b), (b, c), (c, c)] {
            problem.add_call(caller, callee);
        }
        assert!(problem.solve().is_empty());
    }
}
