//! What the proofs say of a cycle.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use petgraph::graph::{EdgeIndex, NodeIndex};

/// A place in the source of any crate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub file: PathBuf,
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// The name of the function that it is in.
    pub function: String,
}

/// Why some calls of a cycle are on the stack only so many times.
#[derive(Clone, Debug)]
pub struct Proof {
    pub method: Method,
    /// The name of the counter, or of the type.
    pub subject: String,
    /// The levels that it allows, and before those the levels of each limit that starts it again.
    pub factors: Vec<u64>,
    pub evidence: Vec<(Role, Line)>,
    /// What a library's callers can change the limit with.
    pub setters: BTreeSet<String>,
    /// The calls that it counts.
    pub edges: Vec<EdgeIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A count moves towards a limit.
    Counter,
    /// An argument shrinks by a factor, or has few values.
    Argument,
    /// Each level goes into a part of a value that is never deep.
    Data,
    /// A `Drop` takes a value apart in a loop.
    Unlinking,
}

/// What a line does for a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Tests,
    Steps,
    /// It gives the limit, or the count that is left at first.
    Sets,
    Nests,
    Unlinks,
}

/// Why a cycle has no bound, where the code shows that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hole {
    /// The call at `at` goes round without the limit that is tested at `test`.
    Skips { at: Line, test: Line },
    /// The count starts again at `at`.
    Restarts { at: Line, test: Line },
    /// A value that is not known replaces the limit at `at`.
    Lifted { at: Line, test: Line },
    /// It is as deep as a value of the type `subject`, which has no bound.
    Nested {
        subject: String,
        path: String,
        growth: Growth,
        at: Option<Line>,
        /// For a dependency's type, that is only the function of `at`. There are none if they take too long to find.
        makers: Option<Rc<Makers>>,
    },
}

/// What makes the values of a type deep.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Makers {
    /// The functions that nest one without a bound.
    pub nodes: BTreeSet<NodeIndex>,
    pub loops: Vec<NestingLoop>,
}

/// A loop in a selected package that makes a value higher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NestingLoop {
    pub node: NodeIndex,
    /// The name of the value's type.
    pub subject: String,
    pub at: Line,
    /// Where a variable gets the higher value. There are none if the loop keeps a stack of them.
    pub assignments: BTreeSet<Line>,
    pub nests_each_round: bool,
    /// Whether it steps and tests a count, though that is not proved to hold.
    pub is_counted: bool,
}

/// How the values of a type get deep. The first tells a reader most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Growth {
    Loop,
    /// A recursion with no bound of its own nests a value on each level.
    Recursion,
    /// A value whose depth is not known is put into another.
    Again,
    /// A cell or a raw pointer links the nodes, and can even close a ring.
    Shared,
    /// Only a library's callers can nest it.
    Callers,
}

/// All that is known of one strongly connected component.
#[derive(Debug, Default)]
pub struct Verdict {
    pub proofs: Vec<Proof>,
    /// The calls that are never made.
    pub dead: Vec<EdgeIndex>,
    /// Each with the functions of the cycle that it leaves.
    pub holes: Vec<(Hole, Vec<NodeIndex>)>,
    /// In the same way, what the cycles with no hole seem to be.
    pub hints: Vec<(Hint, Vec<NodeIndex>)>,
}

/// What a cycle looks like, though nothing is proved of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    /// It has a count of its levels, which is stepped or tested here.
    Counted(Line),
    /// Each way round is handed a value that can be deep.
    Walk,
    Neither,
}

impl Proof {
    /// How many levels can be on the stack at once.
    pub fn depth(&self) -> u64 {
        self.factors
            .iter()
            .fold(1, |product, &it| product.saturating_mul(it))
    }
}

impl Hole {
    /// Whether the program's own code is seen to make the depth.
    pub fn is_in_code(&self) -> bool {
        !matches!(
            self,
            Self::Nested {
                growth: Growth::Again | Growth::Shared | Growth::Callers,
                ..
            }
        )
    }
}
