//! Cycles and paths in a graph of calls between members.

use std::collections::VecDeque;

/// Who calls whom, by the members' indices.
pub struct Graph {
    callees: Vec<Vec<usize>>,
    component: Vec<usize>,
    /// By member: those that `cfg` gives the same name, itself included.
    twins: Vec<Vec<usize>>,
}

impl Graph {
    pub(crate) fn new(callees: Vec<Vec<usize>>, twins: Vec<Vec<usize>>) -> Self {
        let component: Vec<usize> = components(&callees);
        Self {
            callees,
            component,
            twins,
        }
    }

    /// The graph of these calls, where no two members have one name.
    pub(crate) fn of(callees: Vec<Vec<usize>>) -> Self {
        let alone: Vec<Vec<usize>> = (0..callees.len()).map(|member| vec![member]).collect();
        Self::new(callees, alone)
    }

    /// The largest groups of members that reach one another, callers first. Each is in source order.
    pub(crate) fn components(&self) -> Vec<Vec<usize>> {
        let mut components: Vec<Vec<usize>> = vec![Vec::new(); self.callees.len()];
        for (member, &component) in self.component.iter().enumerate() {
            components[component].push(member);
        }
        components.retain(|members| !members.is_empty());
        components
    }

    /// Whether each of the two can reach the other. A member is always together with itself, and
    /// `second` stands for every member that `cfg` gives its name.
    pub fn together(&self, first: usize, second: usize) -> bool {
        self.twins[second]
            .iter()
            .any(|&twin| self.component[first] == self.component[twin])
    }

    /// The largest groups of members that all call one another, in source order. A member that
    /// calls only itself is a group of one.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut group_of: Vec<Option<usize>> = vec![None; self.callees.len()];
        for (member, callees) in self.callees.iter().enumerate() {
            let component: usize = self.component[member];
            if callees
                .iter()
                .any(|&callee| self.component[callee] == component)
            {
                let group: usize = *group_of[component].get_or_insert_with(|| {
                    groups.push(Vec::new());
                    groups.len() - 1
                });
                groups[group].push(member);
            }
        }
        groups
    }

    /// A shortest chain of calls, with both of its ends.
    pub fn path(&self, from: usize, to: usize) -> Option<Vec<usize>> {
        let mut reached_from: Vec<Option<usize>> = vec![None; self.callees.len()];
        let mut queue: VecDeque<usize> = VecDeque::from([from]);
        while let Some(member) = queue.pop_front() {
            if member == to {
                let backwards = std::iter::successors(Some(to), |&step| reached_from[step]);
                let mut path: Vec<usize> = backwards.collect();
                path.reverse();
                return Some(path);
            }
            for &callee in &self.callees[member] {
                if callee != from && reached_from[callee].is_none() {
                    reached_from[callee] = Some(member);
                    queue.push_back(callee);
                }
            }
        }
        None
    }
}

/// Kosaraju's algorithm: each member's strongly connected component, numbered with callers first.
fn components(callees: &[Vec<usize>]) -> Vec<usize> {
    let mut callers: Vec<Vec<usize>> = vec![Vec::new(); callees.len()];
    for (caller, its_callees) in callees.iter().enumerate() {
        for &callee in its_callees {
            callers[callee].push(caller);
        }
    }
    let mut component: Vec<Option<usize>> = vec![None; callees.len()];
    for (number, root) in finishing_order(callees).into_iter().rev().enumerate() {
        let mut stack: Vec<usize> = vec![root];
        while let Some(member) = stack.pop() {
            if component[member].is_none() {
                component[member] = Some(number);
                stack.extend(&callers[member]);
            }
        }
    }
    component.into_iter().flatten().collect()
}

fn finishing_order(callees: &[Vec<usize>]) -> Vec<usize> {
    let mut order: Vec<usize> = Vec::new();
    let mut seen: Vec<bool> = vec![false; callees.len()];
    let mut stack: Vec<(usize, bool)> = (0..callees.len()).map(|member| (member, false)).collect();
    while let Some((member, finished)) = stack.pop() {
        if finished {
            order.push(member);
        } else if !std::mem::replace(&mut seen[member], true) {
            stack.push((member, true));
            stack.extend(callees[member].iter().map(|&callee| (callee, false)));
        }
    }
    order
}
