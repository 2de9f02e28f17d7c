//! Reads rustc's assembly for x86 and AArch64: the routines, their calls and jumps, and their loops.

use std::path::PathBuf;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::text::demangled;
use crate::components::component_indices;

/// The routines of one assembly file.
#[derive(Debug, Default)]
pub struct Listing {
    /// In the order of the file.
    pub routines: Vec<Routine>,
    /// The paths of the source files, by their numbers.
    pub files: FxHashMap<u32, PathBuf>,
}

/// The code under one symbol.
#[derive(Debug)]
pub struct Routine {
    /// The mangled name.
    pub symbol: String,
    /// Where its source begins.
    pub place: Option<Place>,
    /// Its instructions and branch labels.
    pub lines: Vec<Line>,
}

/// An instruction or a label.
#[derive(Debug)]
pub struct Line {
    /// The line with single spaces, and without a comment.
    pub text: String,
    /// What it does to the flow of control.
    pub flow: Flow,
    /// The source that it comes from.
    pub place: Option<Place>,
}

/// A position in a source file. Lines and columns count from 1, and 0 is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// A key of [`Listing::files`].
    pub file: u32,
    /// The line.
    pub line: u32,
    /// The byte within the line.
    pub column: u32,
}

/// What a line does to the flow of control. A target is a symbol or a label, unless it is computed.
#[derive(Debug, PartialEq, Eq)]
pub enum Flow {
    /// It is this label.
    Label(String),
    /// A call, which keeps the caller's frame.
    Call(Option<String>),
    /// An unconditional jump.
    Jump(Option<String>),
    /// A conditional jump.
    Branch(Option<String>),
    /// A return or a trap.
    Stop,
    /// The next line follows.
    Next,
}

/// Reads what it understands of `text`, and skips the rest.
pub fn read(text: &str) -> Listing {
    let mut listing: Listing = Listing::default();
    let mut place: Option<Place> = None;
    for raw in text.lines() {
        let mut words = raw
            .split_whitespace()
            .take_while(|word| !["#", "##", "//", ";", "#APP", "#NO_APP"].contains(word));
        let Some(first) = words.next() else { continue };
        let rest: Vec<&str> = words.collect();
        let number = |index: usize| rest.get(index).and_then(|word| word.parse::<u32>().ok());
        let (text, flow): (String, Flow) = match (first, first.strip_suffix(':')) {
            (".file" | ".cv_file", _) => {
                let parts: usize = if first == ".file" { 2 } else { 1 };
                let path: PathBuf = strings(raw).into_iter().take(parts).collect();
                listing.files.extend(number(0).map(|file| (file, path)));
                continue;
            }
            (".loc" | ".cv_loc", _) => {
                let skipped: usize = usize::from(first == ".cv_loc");
                place = number(skipped)
                    .zip(number(skipped + 1))
                    .map(|(file, line)| Place {
                        file,
                        line,
                        column: number(skipped + 2).unwrap_or(0),
                    });
                if let Some(routine) = listing.routines.last_mut() {
                    routine.place = routine.place.or(place);
                }
                continue;
            }
            (_, Some(label)) if is_block(label) => {
                (first.to_owned(), Flow::Label(label.to_owned()))
            }
            (_, Some(label)) if label.starts_with(['.', 'L']) => continue,
            (_, Some(symbol)) => {
                let symbol: String = symbol.trim_matches('"').to_owned();
                listing.routines.push(Routine {
                    symbol,
                    place: None,
                    lines: Vec::new(),
                });
                place = None;
                continue;
            }
            _ if first.starts_with('.') || rest.first() == Some(&"=") => continue,
            _ => (
                format!("{first} {}", rest.join(" ")).trim_end().to_owned(),
                flow_of(first, &rest),
            ),
        };
        if let Some(routine) = listing.routines.last_mut() {
            routine.lines.push(Line { text, flow, place });
        }
    }
    listing.routines.retain(|routine| !routine.lines.is_empty());
    listing
}

/// The quoted strings of a directive. A byte outside ASCII is written as three octal digits.
fn strings(directive: &str) -> Vec<String> {
    let mut strings: Vec<String> = Vec::new();
    let mut bytes: std::str::Bytes<'_> = directive.bytes();
    while bytes.any(|byte| byte == b'"') {
        let mut string: Vec<u8> = Vec::new();
        while let Some(byte) = bytes.next().filter(|&byte| byte != b'"') {
            string.extend(match byte {
                b'\\' => bytes.next().map(|escaped| match escaped {
                    b'0'..=b'3' => (bytes.by_ref().take(2))
                        .fold(escaped & 7, |value, digit| (value << 3) | (digit & 7)),
                    b't' => b'\t',
                    _ => escaped,
                }),
                _ => Some(byte),
            });
        }
        strings.push(String::from_utf8_lossy(&string).into_owned());
    }
    strings
}

/// Whether the operand of a call or jump is `rax`, `r11`, `x8` or the like.
fn is_register(word: &str) -> bool {
    word.strip_prefix(['r', 'e', 'x', 'w']).is_some_and(|rest| {
        ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"].contains(&rest)
            || rest.parse::<u8>().is_ok()
    })
}

fn is_block(label: &str) -> bool {
    label.trim_start_matches('.').starts_with("LBB")
}

fn flow_of(mnemonic: &str, operands: &[&str]) -> Flow {
    let target = || -> Option<String> {
        let mut words = (operands.iter())
            .flat_map(|operand| operand.split(|it| "[](),*\"".contains(it)))
            .filter_map(|word| word.split('@').next());
        // Among the parts of an address, only a symbol is long.
        let is_named = |word: &&str| -> bool {
            is_block(word)
                || word.starts_with('_')
                || word.len() > 5
                || (operands == [*word] && !is_register(word))
        };
        words.rfind(is_named).map(str::to_owned)
    };
    match mnemonic {
        "call" | "callq" | "calll" | "bl" | "blr" => Flow::Call(target()),
        "jmp" | "jmpq" | "jmpl" | "b" | "br" => Flow::Jump(target()),
        "cbz" | "cbnz" | "tbz" | "tbnz" => Flow::Branch(target()),
        "ret" | "retq" | "retl" | "ud2" | "brk" => Flow::Stop,
        _ if mnemonic.starts_with('j') || mnemonic.starts_with("b.") => Flow::Branch(target()),
        _ => Flow::Next,
    }
}

impl Listing {
    /// The routines for which `is_root` holds, and all that they call or jump to.
    pub fn reachable(&self, is_root: impl Fn(&Routine) -> bool) -> Vec<&Routine> {
        let (mut found, others): (Vec<&Routine>, Vec<&Routine>) =
            self.routines.iter().partition(|it| is_root(it));
        let mut unseen: FxHashMap<&str, &Routine> = others
            .into_iter()
            .map(|it| (it.symbol.as_str(), it))
            .collect();
        let mut done: usize = 0;
        while let Some(&routine) = found.get(done) {
            found.extend(routine.targets().filter_map(|target| unseen.remove(target)));
            done += 1;
        }
        found
    }
}

/// The largest sets of `routines` that all lead to one another.
pub fn cycles<'a>(routines: &[&'a Routine]) -> Vec<Vec<&'a Routine>> {
    let mut graph: DiGraph<&Routine, ()> = DiGraph::new();
    let nodes: FxHashMap<&str, NodeIndex> = routines
        .iter()
        .map(|&it| (it.symbol.as_str(), graph.add_node(it)))
        .collect();
    for routine in routines {
        for &target in routine.targets().filter_map(|target| nodes.get(target)) {
            graph.add_edge(nodes[routine.symbol.as_str()], target, ());
        }
    }
    let routines_of = |cycle: Vec<usize>| cycle.into_iter().map(|index| routines[index]).collect();
    component_indices(&graph)
        .into_iter()
        .map(routines_of)
        .collect()
}

impl Flow {
    /// The symbol or label that control goes to.
    pub fn target(&self) -> Option<&str> {
        match self {
            Self::Call(target) | Self::Jump(target) | Self::Branch(target) => target.as_deref(),
            _ => None,
        }
    }
}

impl Routine {
    /// The demangled symbol.
    pub fn name(&self) -> String {
        demangled(&self.symbol)
    }

    fn targets(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| line.flow.target())
    }

    /// The indices of the lines of each loop, in order. A jump backwards alone does not make one.
    pub fn loops(&self) -> Vec<Vec<usize>> {
        let mut graph: DiGraph<(), ()> = DiGraph::new();
        let nodes: Vec<NodeIndex> = self.lines.iter().map(|_| graph.add_node(())).collect();
        let labels: FxHashMap<&str, NodeIndex> = (self.lines.iter().zip(&nodes))
            .filter_map(|(line, &node)| match &line.flow {
                Flow::Label(label) => Some((label.as_str(), node)),
                _ => None,
            })
            .collect();
        // A jump through a table is taken to reach the labels that nothing else names.
        let table: NodeIndex = graph.add_node(());
        let mut unnamed: FxHashMap<&str, NodeIndex> = labels.clone();
        for (index, line) in self.lines.iter().enumerate() {
            let next: Option<&NodeIndex> = nodes
                .get(index + 1)
                .filter(|_| !matches!(line.flow, Flow::Jump(_) | Flow::Stop));
            let target: Option<&NodeIndex> = match &line.flow {
                Flow::Jump(target) if target.as_ref().is_none_or(|it| it.contains("LJTI")) => {
                    Some(&table)
                }
                flow => flow.target().and_then(|label| labels.get(label)),
            };
            unnamed.remove(line.flow.target().unwrap_or_default());
            for &successor in next.into_iter().chain(target) {
                graph.add_edge(nodes[index], successor, ());
            }
        }
        for node in unnamed.into_values() {
            graph.add_edge(table, node, ());
        }
        let mut loops: Vec<Vec<usize>> = component_indices(&graph);
        loops
            .iter_mut()
            .for_each(|lines| lines.retain(|&line| line != table.index()));
        loops
    }
}
