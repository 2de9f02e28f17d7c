//! What the graph says about each function and each call.

use std::num::NonZero;
use std::rc::Rc;

use petgraph::graph::{DiGraph, NodeIndex};
use tailwise_program::model::STAND_INS;
use tailwise_program::model::ir::Origin;
use tailwise_program::model::memory::{Extras, Slot};
use tailwise_program::source::Site;

use super::foreign::GLUE;
use super::{DefinitionId, Effect};

pub type CallGraph = DiGraph<Node, Edge>;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub kind: Kind,
    /// For a copy, the node that has the rest of its calls.
    pub original: Option<NodeIndex>,
    /// The mangled name.
    pub symbol: Rc<str>,
    /// Its source, if that is the workspace's. For any other, see `Resolver::of_node`.
    pub definition: Option<DefinitionId>,
    /// Where debug info places it. Code without IR has no place.
    pub origin: Option<Rc<Origin>>,
    /// The unit that it was compiled in.
    pub unit: usize,
    pub home: Home,
    /// The bytes of stack that a call to it takes.
    pub frame: Option<u32>,
    pub extras: Extras,
    /// The large values in its frame.
    pub slots: Option<Rc<[Slot]>>,
    /// Whether it calls a pointer to an `extern` function, which may lead to code that the build does not have.
    pub calls_foreign_pointer: bool,
    /// For the start of a copy of the heaviest chain below a function, that function.
    pub summarises: Option<NodeIndex>,
    /// The unit of the one program that it is a part of, where each program has nodes of its own.
    pub program: Option<usize>,
    /// What is known of it as a library's function.
    pub effect: Option<Effect>,
    pub protection: Protection,
    /// Its `limit = N`, which holds whether or not the stack can grow.
    pub limit: Option<Limit>,
    /// Why it can run with no caller in the graph.
    pub entry: Option<Entry>,
    /// The functions that it gives to code without IR, to be called later or on another stack.
    pub hands_over: Vec<(NodeIndex, Entry)>,
}

/// What a node stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A function that the build calls but does not compile: precompiled std, or C.
    #[default]
    Declared,
    /// A function that the build compiles.
    Compiled,
    /// One that was inlined into another, which has its frame.
    Inlined,
    /// A second node for a function, which makes only some of its calls.
    Copy,
    /// No function: it only joins some calls to all that they can lead to.
    Junction,
}

/// Whose code a function is. Drop glue is std's, whichever type it drops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Home {
    #[default]
    Std,
    Dependency,
    Workspace,
    /// It takes the place of what a library's caller could write.
    StandIn,
    /// C, or other code that is not Rust. Its calls and its frame are unknown.
    Native,
}

/// What a function does about the stack before it makes its calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protection {
    #[default]
    None,
    /// It moves to another stack unless `margin` bytes are left. That ends the cycles through it,
    /// and no others. A red zone of stacker that is no constant is `None`.
    Guard { margin: Option<u64> },
    /// It moves to the large stack at once, so all that it calls runs there.
    LargeStack,
}

/// How many calls of a function can be active before the next returns an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Calls(u64),
    /// It is only known when the program runs.
    Computed,
}

/// Why a function can be the first on its stack, as far as the graph shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    Main,
    /// It starts a thread.
    Thread,
    /// Code without IR has its address: a test, a hook, a thread-local's destructor, a callback.
    Callback,
    /// A vector table has its address.
    Interrupt,
    /// It has a symbol that is not mangled.
    Exported,
    /// The users of a library can call it, or may be able to.
    Public,
}

#[derive(Clone, Debug)]
pub struct Edge {
    /// The place of the call, if it is in the workspace.
    pub site: Option<Site>,
    /// Its line, in a dependency too, or 0.
    pub line: u32,
    pub means: Means,
    /// Whether the call can really lead there, or only seems to fit.
    pub is_certain: bool,
    /// The frames between caller and callee that no node stands for.
    pub extra_bytes: u32,
    /// The most that those can take, if that is more: the callee may be formatted deep inside a panic.
    pub most_bytes: u32,
    /// The size that a thread's builder is given, if the call sets that and it is a constant.
    pub stack_size: Option<NonZero<u64>>,
    /// Whether the caller's frame ends before the callee's starts.
    pub is_jump: bool,
}

/// How a call finds its callee, from plain to obscure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Means {
    Name,
    Format,
    Object,
    Pointer,
}

impl Limit {
    pub fn calls(self) -> Option<u64> {
        if let Self::Calls(count) = self {
            Some(count)
        } else {
            None
        }
    }
}

impl Node {
    pub(super) fn is_exported(&self) -> bool {
        matches!(self.home, Home::Workspace | Home::Dependency)
            && self.origin.is_some()
            && !self.symbol.starts_with("_R")
    }

    /// Empty where the build does not have its source.
    pub fn crate_name(&self) -> &str {
        self.origin.as_ref().map_or("", |it| &it.crate_name)
    }

    /// Whether its frame is that of the function that it was inlined into.
    pub fn is_inlined(&self, graph: &CallGraph) -> bool {
        self.original.map_or(self.kind, |it| graph[it].kind) == Kind::Inlined
    }

    /// Whether the build or std has its code, so that its frame is the compiler's figure.
    pub fn has_code(&self) -> bool {
        self.frame.is_some() && !matches!(self.effect, Some(Effect::Takes(_) | Effect::CallsLater))
    }

    pub fn is_guard(&self) -> bool {
        self.protection != Protection::None
    }

    pub fn is_drop_glue(&self) -> bool {
        self.home == Home::Std
            && self
                .origin
                .as_ref()
                .is_some_and(|it| GLUE.contains(&&*it.name))
    }

    /// Whether it is an instance that only a library's callers would make.
    pub fn is_for_stand_ins(&self) -> bool {
        self.symbol.contains(STAND_INS)
    }

    pub(super) fn junction() -> Self {
        Self {
            kind: Kind::Junction,
            frame: Some(0),
            ..Self::default()
        }
    }
}

impl Edge {
    /// The most stack between the caller's frame and the callee's.
    pub fn bytes_between(&self) -> u32 {
        self.extra_bytes.max(self.most_bytes)
    }

    pub(super) fn new(site: Option<Site>, means: Means) -> Self {
        Self {
            site,
            line: 0,
            means,
            is_certain: means != Means::Pointer,
            extra_bytes: 0,
            most_bytes: 0,
            stack_size: None,
            is_jump: false,
        }
    }
}

/// A graph of functions with these frames, and certain calls between them. The first is `main`.
#[cfg(test)]
pub(crate) fn sketch(frames: &[u32], calls: &[(u32, u32)]) -> CallGraph {
    let mut graph = CallGraph::default();
    for &frame in frames {
        graph.add_node(Node {
            frame: Some(frame),
            home: Home::Workspace,
            ..Node::default()
        });
    }
    graph[NodeIndex::new(0)].entry = Some(Entry::Main);
    graph.extend_with_edges(
        calls
            .iter()
            .map(|it| (it.0, it.1, Edge::new(None, Means::Name))),
    );
    graph
}
