//! The calls of a trace, with their values. Only the first and the last ones are kept.
//!
//! The command numbers the *sites* (recursive calls) and *leaves* (other operands) of the expression
//! that a function returns, and puts the values back into that expression's text.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::allocator::unwatched;
use crate::meter::{self, IS_FOLLOWED, Level};
use crate::show::{self, Shown, list, quoted, texts};
use crate::{SETTINGS, lock, stop};

/// Each active call takes a few hundred bytes here.
const MOST_DEPTH: usize = 1_100_000;

/// How many waiting callers are reported with a call.
const MOST_WAITING: usize = 32;

type Shared = Arc<Mutex<Node>>;

#[derive(Default)]
struct Node {
    id: usize,
    function: usize,
    depth: usize,
    arguments: Vec<String>,
    result: Option<String>,
    leaves: Vec<(usize, String)>,
    children: Vec<Child>,
    /// The nearest caller that has work left, and the site at which it waits.
    waiting: Option<(Shared, usize)>,
    /// The sites that have begun and not ended, and whether each is a tail call.
    open_sites: Vec<(usize, bool)>,
    ends_in_tail_call: bool,
}

/// A copy of what a caller's expression shows of a callee, which may itself be forgotten.
struct Child {
    site: usize,
    id: usize,
    function: usize,
    arguments: Vec<String>,
    result: Option<String>,
}

/// The two ends of a long sequence.
struct Ends {
    first: VecDeque<(&'static str, Shared)>,
    last: VecDeque<(&'static str, Shared)>,
    count: usize,
}

struct Recorder {
    open: Vec<Shared>,
    calls: Ends,
    steps: Ends,
    /// Whether some call was not made from a site, so that no expression can show it.
    is_irregular: bool,
    /// The call that was running at the latest panic.
    panicked: Option<Shared>,
}

static RECORDER: Mutex<Recorder> = Mutex::new(Recorder {
    open: Vec::new(),
    calls: Ends::EMPTY,
    steps: Ends::EMPTY,
    is_irregular: false,
    panicked: None,
});

/// An active call.
pub struct Call {
    _level: Level,
}

pub fn enter(function: usize, arguments: &[Shown<'_>]) -> Call {
    let level: Level = meter::level();
    record(|| {
        let arguments: Vec<String> = arguments.iter().copied().map(text).collect();
        lock(&RECORDER).enter(function, arguments);
    });
    if lock(&RECORDER).open.len() > MOST_DEPTH {
        stop("cut_short");
    }
    Call { _level: level }
}

impl Call {
    pub fn returns(&self, result: Shown<'_>) {
        record(|| {
            let result: String = text(result);
            with_current(|node| node.result = Some(result));
        });
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        record(|| lock(&RECORDER).exit());
    }
}

pub fn note_panic() {
    record(|| {
        let recorder: &mut Recorder = &mut lock(&RECORDER);
        recorder.panicked = recorder.open.last().cloned();
    });
}

pub fn leaf(index: usize, value: Shown<'_>) {
    record(|| {
        let value: String = text(value);
        with_current(|node| node.leaves.push((index, value)));
    });
}

/// Begins a site, before its arguments are evaluated.
pub fn site(index: usize, is_tail: bool) {
    record(|| with_current(|node| node.open_sites.push((index, is_tail))));
}

/// Ends the site that the first argument began.
pub fn leave<T>((): (), value: T) -> T {
    record(|| with_current(|node| _ = node.open_sites.pop()));
    value
}

/// Evaluates two things in order. A block would end the temporaries of the second too early.
pub fn then<T>((): (), value: T) -> T {
    value
}

/// Catches each `return` and `?` of a body. As an `FnOnce`, that may return borrows.
pub fn once<T>(body: impl FnOnce() -> T) -> T {
    body()
}

fn record(work: impl FnOnce()) {
    if IS_FOLLOWED.get() {
        unwatched(work);
    }
}

fn with_current(change: impl FnOnce(&mut Node)) {
    if let Some(node) = lock(&RECORDER).open.last() {
        change(&mut lock(node));
    }
}

/// Formatting a slice takes time in its length, so values that no line will show are skipped.
fn text(value: Shown<'_>) -> String {
    let near: usize = 2 * SETTINGS.keep + MOST_WAITING;
    let (depth, calls): (usize, usize) = {
        let recorder: &Recorder = &lock(&RECORDER);
        (recorder.open.len(), recorder.calls.count)
    };
    match depth <= near || calls.saturating_add(near) >= SETTINGS.expected_calls {
        true => show::text(value),
        false => "…".to_owned(),
    }
}

impl Recorder {
    fn enter(&mut self, function: usize, arguments: Vec<String>) {
        let mut node: Node = Node {
            id: self.calls.count,
            function,
            depth: self.open.len(),
            arguments,
            ..Node::default()
        };
        if let Some(shared) = self.open.last() {
            let caller: &mut Node = &mut lock(shared);
            let is_new = |site: usize| caller.children.iter().all(|child| child.site != site);
            match caller.open_sites.last().copied() {
                Some((site, is_tail)) if is_new(site) => {
                    caller.ends_in_tail_call = is_tail;
                    node.waiting = match is_tail {
                        true => caller.waiting.clone(),
                        false => Some((Arc::clone(shared), site)),
                    };
                    caller.children.push(Child {
                        site,
                        id: node.id,
                        function,
                        arguments: node.arguments.clone(),
                        result: None,
                    });
                }
                _ => self.is_irregular = true,
            }
        }
        let node: Shared = Arc::new(Mutex::new(node));
        if self.open.is_empty() {
            self.steps.push("call", &node);
        }
        self.steps.push("expand", &node);
        self.calls.push("call", &node);
        self.open.push(node);
    }

    fn exit(&mut self) {
        let Some(shared) = self.open.pop() else {
            return;
        };
        let node: &Node = &lock(&shared);
        if let Some(caller) = self.open.last()
            && let Some(child) = lock(caller).children.last_mut()
            && child.id == node.id
        {
            child.result.clone_from(&node.result);
        }
        if !node.children.is_empty() && !node.ends_in_tail_call && !thread::panicking() {
            self.steps.push("reduce", &shared);
        }
    }
}

impl Ends {
    const EMPTY: Self = Self {
        first: VecDeque::new(),
        last: VecDeque::new(),
        count: 0,
    };

    fn push(&mut self, kind: &'static str, node: &Shared) {
        self.count += 1;
        if self.first.len() < SETTINGS.keep {
            return self.first.push_back((kind, Arc::clone(node)));
        }
        self.last.push_back((kind, Arc::clone(node)));
        if self.last.len() > SETTINGS.keep {
            self.last.pop_front();
        }
    }

    /// Also adds the nodes that it mentions to `nodes`.
    fn report(&self, nodes: &mut BTreeMap<usize, String>) -> String {
        let mut step = |(kind, node): &(&str, Shared)| {
            let waiting = |node: &Shared| lock(node).waiting.clone().map(|(caller, _)| caller);
            for shared in
                std::iter::successors(Some(Arc::clone(node)), waiting).take(MOST_WAITING + 1)
            {
                let node: &Node = &lock(&shared);
                nodes.entry(node.id).or_insert_with(|| node.report());
            }
            format!(r#"["{kind}",{}]"#, lock(node).id)
        };
        let first: String = list(self.first.iter().map(&mut step));
        let last: String = list(self.last.iter().map(&mut step));
        format!(
            r#"{{"first":{first},"last":{last},"count":{}}}"#,
            self.count
        )
    }
}

impl Node {
    fn report(&self) -> String {
        let optional = |text: &Option<String>| text.as_deref().map_or("null".to_owned(), quoted);
        let child = |child: &Child| {
            format!(
                r#"{{"site":{},"id":{},"function":{},"arguments":{},"result":{}}}"#,
                child.site,
                child.id,
                child.function,
                texts(&child.arguments),
                optional(&child.result),
            )
        };
        let leaf = |(index, value): &(usize, String)| format!("[{index},{}]", quoted(value));
        let waiting = |(caller, site): &(Shared, usize)| format!("[{},{site}]", lock(caller).id);
        format!(
            r#"{{"id":{},"function":{},"depth":{},"arguments":{},"result":{},"leaves":{},"children":{},"waiting":{}}}"#,
            self.id,
            self.function,
            self.depth,
            texts(&self.arguments),
            optional(&self.result),
            list(self.leaves.iter().map(leaf)),
            list(self.children.iter().map(child)),
            self.waiting.as_ref().map_or("null".to_owned(), waiting),
        )
    }
}

/// The recording, as a JSON object.
pub fn report() -> String {
    let recorder: &Recorder = &lock(&RECORDER);
    let mut nodes: BTreeMap<usize, String> = BTreeMap::new();
    let panicked: Option<usize> = recorder.panicked.as_ref().map(|node| lock(node).id);
    nodes.extend(panicked.zip(recorder.panicked.as_ref().map(|node| lock(node).report())));
    format!(
        r#"{{"panicked":{},"calls":{},"steps":{},"is_irregular":{},"nodes":{}}}"#,
        panicked.map_or("null".to_owned(), |id| id.to_string()),
        recorder.calls.report(&mut nodes),
        recorder.steps.report(&mut nodes),
        recorder.is_irregular,
        list(nodes.into_values()),
    )
}
