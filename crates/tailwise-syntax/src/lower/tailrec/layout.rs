//! Where each function stands in the loop, so that a call is a direct jump to it.
//!
//! A cycle has a head. Without the calls to that, the rest falls into levels that call only later ones,
//! and into smaller cycles, which become inner loops. If `gap` calls `word`, which calls both:
//!
//! ```text
//! 'loop_0: loop {
//!     'level_0_1: {
//!         match call { gap(..) => { …; call = word(..); break 'level_0_1 } _ => {} }
//!     }
//!     match call {
//!         word(..) => 'loop_1: loop {
//!             match call { word(..) => { …; continue 'loop_1; …; continue 'loop_0 } }
//!         },
//!     }
//! }
//! ```
//!
//! Each `match` takes the arguments, and leads a call from outside to its function. A jump arrives at the
//! one for its own variant, so the optimiser removes the test. Only a cycle that is entered in several
//! places keeps one.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, Lifetime};

use crate::analysis::Graph;

/// Past these, a cycle is one flat `match`, which keeps the code and its compilation linear.
const MOST_NESTED_LOOPS: usize = 6;
const MOST_LEVELS: usize = 32;

/// The arrangement of *stations*: a station is a function, or the functions of a table.
pub struct Layout {
    /// The outermost first. Each has its levels, and each of those its parts.
    loops: Vec<Vec<Vec<Part>>>,
    /// By station: each loop around it, outermost first, with its level there.
    places: Vec<Vec<(usize, usize)>>,
}

enum Part {
    Station(usize),
    /// The index of an inner loop, and all its stations.
    Loop(usize, Vec<usize>),
}

impl Layout {
    /// `jumps` has the targets of each station. They all reach one another.
    pub fn new(jumps: &[Vec<usize>], head: usize) -> Self {
        let mut layout: Self = Self {
            loops: Vec::new(),
            places: vec![Vec::new(); jumps.len()],
        };
        let mut cycles: Vec<(Vec<usize>, usize)> = vec![((0..jumps.len()).collect(), head)];
        while let Some((stations, head)) = cycles.get(layout.loops.len()).cloned() {
            let index: usize = layout.loops.len();
            let is_too_deep: bool = layout.places[head].len() >= MOST_NESTED_LOOPS;
            let groups: Vec<Group> = (!is_too_deep)
                .then(|| groups(jumps, &stations, head))
                .flatten()
                .unwrap_or_else(|| {
                    let alone = |&station: &usize| Group {
                        stations: vec![station],
                        level: 0,
                        head: None,
                    };
                    stations.iter().map(alone).collect()
                });
            let mut levels: Vec<Vec<Part>> = Vec::new();
            for Group {
                stations,
                level,
                head,
            } in groups
            {
                stations
                    .iter()
                    .for_each(|&it| layout.places[it].push((index, level)));
                levels.resize_with(levels.len().max(level + 1), Vec::new);
                levels[level].push(match head {
                    None => Part::Station(stations[0]),
                    Some(head) => {
                        cycles.push((stations.clone(), head));
                        Part::Loop(cycles.len() - 1, stations)
                    }
                });
            }
            layout.loops.push(levels);
        }
        layout
    }

    /// The statement that goes from one station to another.
    pub fn jump(&self, from: usize, to: usize) -> TokenStream {
        let shared = (self.places[from].iter().zip(&self.places[to]))
            .take_while(|(from, to)| from.0 == to.0);
        let (&(index, start), &(_, end)) = shared.last().expect("the outermost loop has both");
        if end > start {
            let label: Lifetime = level_label(index, end);
            quote!(break #label;)
        } else {
            let label: Lifetime = loop_label(index);
            quote!(continue #label;)
        }
    }

    /// The whole loop over `variable`. Each station has its `arms`, and a pattern for all of them.
    /// `otherwise` is the last arm of a `match` that has no later level to fall to. `around_first` may put
    /// more into the innermost loop of the first station.
    pub fn emit(
        &self,
        variable: &Ident,
        arms: &[TokenStream],
        patterns: &[TokenStream],
        otherwise: &Option<TokenStream>,
        around_first: &dyn Fn(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let mut emitted: Vec<TokenStream> = vec![TokenStream::new(); self.loops.len()];
        for (index, levels) in self.loops.iter().enumerate().rev() {
            let mut code: TokenStream = TokenStream::new();
            for (level, parts) in levels.iter().enumerate() {
                let arms = parts.iter().map(|part| match part {
                    Part::Station(station) => arms[*station].clone(),
                    Part::Loop(inner, stations) => {
                        let (patterns, inner) =
                            (stations.iter().map(|&it| &patterns[it]), &emitted[*inner]);
                        quote!(#(#patterns)|* => #inner,)
                    }
                });
                let label: Lifetime = level_label(index, level + 1);
                code = match level + 1 < levels.len() {
                    true => quote!(#label: { #code match #variable { #(#arms)* _ => {} } }),
                    false => quote!(#code match #variable { #(#arms)* #otherwise }),
                };
            }
            if self.places[0].last().is_some_and(|place| place.0 == index) {
                code = around_first(code);
            }
            let label: Lifetime = loop_label(index);
            emitted[index] = quote!(#label: loop { #code });
        }
        emitted.swap_remove(0)
    }
}

/// A station on no smaller cycle, or such a cycle.
struct Group {
    stations: Vec<usize>,
    level: usize,
    /// That of a cycle: where an earlier level jumps into it.
    head: Option<usize>,
}

/// What `stations`, which are in order, fall into without the jumps to `head`. `None` if the levels are too many.
fn groups(jumps: &[Vec<usize>], stations: &[usize], head: usize) -> Option<Vec<Group>> {
    let within = |&station: &usize| -> Vec<usize> {
        let targets = jumps[station].iter().filter(|&&target| target != head);
        targets
            .filter_map(|target| stations.binary_search(target).ok())
            .collect()
    };
    let targets: Vec<Vec<usize>> = stations.iter().map(within).collect();
    let graph: Graph = Graph::of(targets.clone());
    // By station: the first level that it can have, and whether an earlier one jumps to it.
    let mut reached: Vec<usize> = vec![0; stations.len()];
    let mut groups: Vec<Group> = Vec::new();
    for component in graph.components() {
        let level: usize = component
            .iter()
            .map(|&it| reached[it])
            .max()
            .filter(|&it| it < MOST_LEVELS)?;
        let entered: Option<&usize> = component.iter().find(|&&it| reached[it] > 0);
        let is_cycle: bool = component.len() > 1 || targets[component[0]].contains(&component[0]);
        groups.push(Group {
            stations: component.iter().map(|&it| stations[it]).collect(),
            level,
            head: entered.filter(|_| is_cycle).map(|&it| stations[it]),
        });
        for &target in component.iter().flat_map(|&it| &targets[it]) {
            reached[target] = reached[target].max(level + 1);
        }
    }
    Some(groups)
}

fn loop_label(index: usize) -> Lifetime {
    Lifetime::new(&format!("'loop_{index}"), Span::mixed_site())
}

fn level_label(index: usize, level: usize) -> Lifetime {
    Lifetime::new(&format!("'level_{index}_{level}"), Span::mixed_site())
}
