//! What a traced run reports of its calls. The probe's `recorder` writes it.

use serde::Deserialize;

#[derive(Default, Deserialize)]
pub struct Recording {
    /// The start of each call.
    pub calls: Ends,
    /// The changes to the expression.
    pub steps: Ends,
    /// Whether some call was made where no expression can show it.
    pub is_irregular: bool,
    /// The id of the call that was running at the latest panic.
    pub panicked: Option<usize>,
    /// The calls that are mentioned, and the nearest callers that wait for them, by rising id.
    nodes: Vec<Node>,
}

/// Steps, each with the id of its call.
pub type Steps = Vec<(Step, usize)>;

/// The two ends of a long sequence.
#[derive(Default, Deserialize)]
pub struct Ends {
    pub first: Steps,
    pub last: Steps,
    pub count: usize,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The call stands as it was made.
    Call,
    /// It is replaced by the expression that it returns.
    Expand,
    /// That expression is replaced by its value.
    Reduce,
}

/// One call. Ids rise in the order in which calls start.
#[derive(Deserialize)]
pub struct Node {
    pub id: usize,
    pub function: usize,
    /// How many calls were active when it started.
    pub depth: usize,
    pub arguments: Vec<String>,
    /// `None` unless it returned.
    pub result: Option<String>,
    pub leaves: Vec<(usize, String)>,
    pub children: Vec<Child>,
    /// The nearest caller that has work left, and the site at which it waits.
    pub waiting: Option<(usize, usize)>,
}

/// A call that a node made at one of its sites.
#[derive(Deserialize)]
pub struct Child {
    pub site: usize,
    pub id: usize,
    pub function: usize,
    pub arguments: Vec<String>,
    pub result: Option<String>,
}

impl Recording {
    pub fn node(&self, id: usize) -> Option<&Node> {
        self.nodes
            .get(self.nodes.binary_search_by_key(&id, |node| node.id).ok()?)
    }
}

impl Node {
    pub fn child_at(&self, site: usize) -> Option<&Child> {
        self.children.iter().find(|child| child.site == site)
    }
}

impl Ends {
    /// At most `most` steps: the first ones, how many are left out, and the last ones.
    pub fn cut_to(&self, most: usize) -> (Steps, usize, Steps) {
        let mut first: Steps = [self.first.as_slice(), &self.last].concat();
        if self.count <= most {
            return (first, 0, Vec::new());
        }
        let last: Steps = first.split_off(first.len() - most / 2);
        first.truncate(most - most / 2);
        (first, self.count - most, last)
    }
}
