//! How much stack is left at each function, and where it runs out without endless recursion.

use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashSet;

use super::levels::Groups;
use super::loads::loaded;
use super::platform::ENGINE_STACK;
use super::ways::{Heaviest, Vertex, VertexId, WayId, Ways};
use super::{Bound, Charge, Gauge, Role, Start, Stretch, Taker};
use crate::cycles::Reach;
use crate::graph::CallGraph;

/// A chain of calls that does not fit.
#[derive(Debug)]
pub struct Overflow {
    /// `None` for a chain from a guard.
    pub start: Option<Start>,
    /// From the root or the guard to the deepest frame, and then those of each interrupt on top.
    pub way: Vec<Stretch>,
    /// The function whose frame is the first that does not fit.
    pub at: NodeIndex,
    pub bytes: u64,
    /// The size of the stack, or the margin of the guard.
    pub room: u64,
}

/// A bound whose levels do not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Excess {
    pub depth: u64,
    /// The bytes of the worst level.
    pub level: u64,
    /// Those of all levels, and of the frames above and below them.
    pub bytes: u64,
    /// The stack, or the margin of a guard above the cycle.
    pub room: u64,
    /// The function of the bound that the worst level passes.
    pub node: NodeIndex,
    pub gauge: Gauge,
}

impl Excess {
    /// The greatest depth that would fit.
    pub fn fitting_depth(&self) -> u64 {
        match self.bytes {
            u64::MAX => self.room / self.level.max(1),
            _ => self.depth.saturating_sub(
                self.bytes
                    .saturating_sub(self.room)
                    .div_ceil(self.level.max(1)),
            ),
        }
    }
}

#[derive(Debug, Default)]
pub struct Fit {
    /// By the index of the bound.
    pub exceeded: BTreeMap<usize, Excess>,
    /// The bounds whose levels have a size.
    pub measured: FxHashSet<usize>,
}

/// All stacks of one build.
pub struct Stacks<'a> {
    pub(super) calls: &'a CallGraph,
    pub(super) groups: Groups,
    starts: Vec<Start>,
    /// The logarithm of the greatest length of a slice.
    bits: u64,
    pub(super) gauges: &'static [Gauge],
}

/// The tightest chain that leads to a vertex.
#[derive(Clone, Copy)]
struct Room {
    /// What is left below its frame.
    bytes: u64,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    Start(usize),
    /// The vertex is a guard, and has its margin.
    Margin,
    Call(WayId),
}

impl<'a> Stacks<'a> {
    pub fn new(
        calls: &'a CallGraph,
        reach: &Reach,
        starts: Vec<Start>,
        bits: u64,
        is_wasm: bool,
    ) -> Self {
        let gauges: &[Gauge] = if is_wasm {
            &[Gauge::Memory, Gauge::Engine]
        } else {
            &[Gauge::Memory]
        };
        Self {
            calls,
            groups: Groups::of(calls, reach),
            starts,
            bits,
            gauges,
        }
    }

    pub(super) fn known_charges(&self, gauge: Gauge) -> Vec<Charge> {
        self.groups.known_charges(self.calls, gauge, self.bits)
    }

    pub(super) fn starts(&self, gauge: Gauge) -> Vec<Start> {
        let mut starts: Vec<Start> = self.starts.clone();
        for start in starts.iter_mut().filter(|_| gauge == Gauge::Engine) {
            start.size = Some(ENGINE_STACK);
        }
        starts
    }

    /// The chains that do not fit, even if no cycle of the program's own goes round.
    pub fn chains(&self) -> Vec<Overflow> {
        self.overflows(&self.known_charges(Gauge::Memory), Gauge::Memory)
    }

    /// Which `bounds` do not fit, where that is not the doing of `chains`.
    pub fn judge(&self, bounds: &[Bound], chains: &[Overflow]) -> Fit {
        let mut fit: Fit = Fit::default();
        let known: FxHashSet<NodeIndex> = chains.iter().map(|it| it.at).collect();
        for &gauge in self.gauges {
            let mut charges: Vec<Charge> = self.groups.charges(self.calls, bounds, gauge);
            fit.measured
                .extend(charges.iter().filter_map(|it| it.bound));
            charges.extend(self.known_charges(gauge));
            let mut failed: FxHashSet<usize> = FxHashSet::default();
            // A chain ends where it overflows, so one bound that fails can hide another below it.
            while charges.iter().any(|it| it.bound.is_some()) {
                let before: usize = failed.len();
                for overflow in self
                    .overflows(&charges, gauge)
                    .iter()
                    .filter(|it| !known.contains(&it.at))
                {
                    let passed = overflow.way.iter().flat_map(|it| &it.levels);
                    let Some((bound, charge)) = passed
                        .filter_map(|it| Some((it.bound?, it)))
                        .max_by_key(|it| it.1.bytes())
                    else {
                        continue;
                    };
                    let &Charge {
                        depth, level, node, ..
                    } = charge;
                    let excess: Excess = Excess {
                        depth,
                        level,
                        bytes: overflow.bytes,
                        room: overflow.room,
                        node,
                        gauge,
                    };
                    let worst: &mut Excess = fit.exceeded.entry(bound).or_insert(excess);
                    *worst = std::cmp::min_by_key(*worst, excess, Excess::fitting_depth);
                    failed.insert(bound);
                }
                if failed.len() == before {
                    break;
                }
                charges.retain(|it| it.bound.is_none_or(|it| !failed.contains(&it)));
            }
        }
        fit
    }

    fn overflows(&self, charges: &[Charge], gauge: Gauge) -> Vec<Overflow> {
        let ways: Ways = Ways::new(self.calls, &self.groups, charges, &[], gauge);
        let needs: Heaviest = ways.needs();
        let starts: Vec<Start> = loaded(&self.starts(gauge), self.calls, &ways, &needs);
        let mut rooms: Vec<Option<Room>> = vec![None; ways.graph.node_count()];
        let mut shortfalls: Vec<(Origin, VertexId)> = Vec::new();
        let mut enter =
            |rooms: &mut [Option<Room>], id: VertexId, left: Option<u64>, origin: Origin| {
                let vertex: &Vertex = &ways.graph[id];
                let room: Room = match left
                    .and_then(|it| it.checked_sub(vertex.bytes))
                    .filter(|&it| it >= vertex.below)
                {
                    None => return shortfalls.push((origin, id)),
                    Some(bytes) if vertex.margin > Some(bytes) => Room {
                        bytes: vertex.margin.unwrap_or(bytes),
                        origin: Origin::Margin,
                    },
                    Some(bytes) => Room { bytes, origin },
                };
                if rooms[id.index()].is_none_or(|known| room.bytes < known.bytes) {
                    rooms[id.index()] = Some(room);
                }
            };
        // A red zone that is no constant is taken to be enough for a stack of any size.
        let largest: Option<u64> = starts.iter().filter_map(|it| it.size).max();
        for guard in (0..self.calls.node_count()).filter(|&it| self.groups.recurs[it]) {
            let margin: Option<u64> = ways.graph[VertexId::new(guard)].margin.or(largest);
            rooms[guard] = margin.map(|bytes| Room {
                bytes,
                origin: Origin::Margin,
            });
        }
        let has_main = |start: &Start| {
            starts.iter().any(|it| {
                it.role == Role::Main
                    && self.calls[it.root].program == self.calls[start.root].program
            })
        };
        for (index, start) in starts.iter().enumerate() {
            if let Some(size) = start
                .size
                .filter(|_| start.role != Role::Interrupt || !has_main(start))
            {
                enter(
                    &mut rooms,
                    ways.entry(start.root),
                    size.checked_sub(start.shared_bytes()),
                    Origin::Start(index),
                );
            }
        }
        for &id in &ways.callers_first {
            for way in ways.graph.edges(id) {
                if let Some(Room { bytes, .. }) = rooms[id.index()] {
                    enter(
                        &mut rooms,
                        way.target(),
                        bytes.checked_sub(way.weight().bytes),
                        Origin::Call(way.id()),
                    );
                }
            }
        }

        let overflow = |(mut origin, id): (Origin, VertexId)| -> Option<Overflow> {
            let mut steps: Vec<(VertexId, Option<WayId>)> = Vec::new();
            while let Origin::Call(way) = origin {
                let caller: VertexId = ways.graph.raw_edges()[way.index()].source();
                steps.push((caller, Some(way)));
                origin = rooms[caller.index()]?.origin;
            }
            steps.reverse();
            steps.extend(ways.follow(&needs, id));
            let mut way: Vec<Stretch> = ways.stretches(&steps);
            let own: u64 = way.iter().fold(0, |sum, it| it.bytes().saturating_add(sum));
            let (start, bytes, room): (Option<&Start>, u64, u64) = match origin {
                Origin::Start(index) => (
                    Some(&starts[index]),
                    own.saturating_add(starts[index].shared_bytes()),
                    starts[index].size?,
                ),
                _ => (None, own - way[0].frame, rooms[steps[0].0.index()]?.bytes),
            };
            for share in start.iter().flat_map(|it| &it.shares) {
                if let Taker::Interrupt(handler) = share.taker {
                    way.extend(ways.stretches(&ways.follow(&needs, ways.entry(handler))));
                }
            }
            Some(Overflow {
                start: start.cloned(),
                way,
                at: ways.graph[id].node,
                bytes,
                room,
            })
        };
        shortfalls.into_iter().filter_map(overflow).collect()
    }
}

#[cfg(test)]
mod tests {
    use petgraph::graph::EdgeIndex;

    use super::*;
    use crate::graph::{Entry, Protection, sketch};
    use crate::stacks::Share;

    fn stacks(graph: &CallGraph) -> Stacks<'_> {
        let start = |&root: &NodeIndex| match graph[root].entry {
            Some(Entry::Main) => Start {
                root,
                size: Some(1000),
                ..Start::default()
            },
            _ => {
                let shares = vec![Share {
                    taker: Taker::ExceptionFrame,
                    bytes: 36,
                }];
                Start {
                    root,
                    role: Role::Interrupt,
                    shares,
                    priority: graph[root].unit.try_into().ok(),
                    ..Start::default()
                }
            }
        };
        let reach = Reach::of(graph);
        Stacks::new(
            graph,
            &reach,
            reach.roots().iter().map(start).collect(),
            31,
            false,
        )
    }

    #[test]
    fn a_chain_overflows_at_the_first_frame_that_does_not_fit() {
        let graph = sketch(&[100, 600, 400, 50], &[(0, 1), (0, 2), (1, 2), (2, 3)]);
        let [overflow] = &stacks(&graph).chains()[..] else {
            panic!()
        };
        assert_eq!((overflow.at.index(), overflow.bytes), (2, 1150));
    }

    #[test]
    fn a_stated_depth_counts_its_worst_level() {
        let graph = sketch(
            &[100, 10, 20, 80],
            &[(0, 1), (1, 2), (2, 1), (1, 3), (3, 1)],
        );
        let exceeded = |depth| {
            stacks(&graph)
                .judge(
                    &[Bound {
                        depth,
                        nodes: vec![NodeIndex::new(1)],
                        counted: None,
                    }],
                    &[],
                )
                .exceeded
        };
        assert!(exceeded(9).is_empty());
        assert_eq!(
            (exceeded(10)[&0].level, exceeded(10)[&0].fitting_depth()),
            (90, 9)
        );
    }

    #[test]
    fn the_last_level_of_a_bounded_cycle_takes_its_heaviest_way_out() {
        // The fewest calls lead from 1 to 3 at once, and the heaviest way through 2.
        let graph = sketch(
            &[0, 10, 300, 10, 100],
            &[(0, 1), (1, 2), (1, 3), (2, 3), (3, 1), (3, 4)],
        );
        let bound = Bound {
            depth: 2,
            nodes: vec![NodeIndex::new(1)],
            counted: Some(vec![EdgeIndex::new(4)]),
        };
        assert_eq!(
            stacks(&graph).judge(&[bound], &[]).exceeded[&0].bytes,
            3 * 320 + 100
        );
    }

    #[test]
    fn below_a_guard_on_a_cycle_only_its_margin_is_left() {
        let mut graph = sketch(&[0, 10, 300], &[(0, 1), (1, 1), (1, 2)]);
        graph[NodeIndex::new(1)].protection = Protection::Guard { margin: Some(200) };
        let overflow = &stacks(&graph).chains()[0];
        assert_eq!(
            (overflow.start.is_none(), overflow.room, overflow.bytes),
            (true, 200, 300)
        );
    }

    #[test]
    fn interrupts_add_up_unless_they_have_one_priority() {
        let needed = |priorities: [usize; 2]| {
            let mut graph = sketch(&[500, 300, 200], &[]);
            for (handler, priority) in graph.node_weights_mut().skip(1).zip(priorities) {
                (handler.entry, handler.unit) = (Some(Entry::Interrupt), priority);
            }
            stacks(&graph).chains().first().map(|it| it.bytes)
        };
        assert_eq!((needed([1, 2]), needed([1, 1])), (Some(1072), None));
    }
}
