//! Where each stack starts, how large it is, and what the system takes of it.

use std::collections::BTreeMap;
use std::rc::Rc;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use rustc_hash::{FxHashMap, FxHashSet};
use tailwise_program::components::reached;
use tailwise_program::model::memory::ThreadLocal;
use tailwise_program::model::{Modules, Unit};

use super::threads::Size;
use super::{PackageSettings, Platform, SizedBy, Threads};
use crate::cycles::Reach;
use crate::graph::{CallGraph, Effect, Entry, Node, lasting_name, units_of};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    Main,
    Thread,
    Task,
    Interrupt,
    Exported,
    Public,
    Callback,
}

#[derive(Clone, Debug, Default)]
pub struct Start {
    pub root: NodeIndex,
    pub role: Role,
    /// `None` on bare metal, unless the user has given it.
    pub size: Option<u64>,
    pub sized_by: SizedBy,
    /// What is on the stack besides the root and its calls.
    pub shares: Vec<Share>,
    /// For a task, the indices of the starts that can poll it.
    pub hosts: Vec<usize>,
    /// For an interrupt, that in the manifest.
    pub priority: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Share {
    pub taker: Taker,
    pub bytes: u64,
}

#[derive(Clone, Debug)]
pub enum Taker {
    /// The thread's own data, and the frames that start it.
    System,
    /// All static thread-locals, of which this is the largest.
    ThreadLocals(Rc<ThreadLocal>),
    /// The frames above a task.
    Executor,
    /// The registers that the processor pushes for an interrupt.
    ExceptionFrame,
    /// The interrupt with this handler, its exception frame included.
    Interrupt(NodeIndex),
}

/// All that decides the size of a stack, in any build of the program.
#[derive(Debug, Default)]
pub struct Sizes {
    pub platform: Platform,
    pub threads: Threads,
    /// `--stack-size`.
    pub given: Option<u64>,
    /// By the index of a member.
    pub packages: Vec<PackageSettings>,
    /// By the unit of a program.
    thread_locals: BTreeMap<usize, Share>,
}

impl Sizes {
    pub fn new(platform: Platform, given: Option<u64>, packages: Vec<PackageSettings>) -> Self {
        Self {
            platform,
            given,
            packages,
            ..Self::default()
        }
    }

    pub fn add_thread_locals(&mut self, modules: &Modules, units: &[Unit]) {
        let programs = (0..units.len())
            .filter(|&it| units[it].is_selected && self.platform.takes_thread_locals);
        for program in programs {
            let own: FxHashSet<usize> = units_of(units, [program]);
            // `thread_local!` declares a static for a value that is dropped and one for any other, and uses one.
            let mut all: BTreeMap<&str, &ThreadLocal> = BTreeMap::new();
            for local in modules
                .iter()
                .filter(|it| own.contains(&it.0))
                .flat_map(|it| &it.1.thread_locals)
            {
                let known: &mut &ThreadLocal = all.entry(&local.path).or_insert(local);
                *known = std::cmp::max_by_key(*known, local, |it| it.bytes);
            }
            if let Some(&largest) = all.values().max_by_key(|it| it.bytes) {
                let bytes: u64 = all.values().map(|it| it.bytes.next_multiple_of(8)).sum();
                let taker: Taker = Taker::ThreadLocals(Rc::new(largest.clone()));
                self.thread_locals.insert(program, Share { taker, bytes });
            }
        }
    }

    /// The size of a stack in `unit` of which nothing else is known.
    pub fn usual(&self, unit: &Unit) -> (Option<u64>, SizedBy) {
        let own: Option<(u64, SizedBy)> = self
            .platform
            .own_size(unit)
            .filter(|_| self.platform.is_wasm);
        match self
            .given
            .or(self.settings(unit).and_then(|it| it.size))
            .map(|it| (it, SizedBy::Setting))
            .or(own)
        {
            Some((size, sized_by)) => (Some(size), sized_by),
            None => (self.platform.usual_size(), SizedBy::Default),
        }
    }

    fn settings(&self, unit: &Unit) -> Option<&PackageSettings> {
        self.packages.get(unit.package?)
    }

    pub fn starts(&self, calls: &CallGraph, reach: &Reach, units: &[Unit]) -> Vec<Start> {
        // A dependency's thread may be a part of any program.
        let first: usize = units.iter().rposition(|it| it.is_selected).unwrap_or(0);
        let start = |&root: &NodeIndex| -> Start {
            let own: Option<usize> = calls[root]
                .program
                .or(Some(calls[root].unit))
                .filter(|&it| units[it].is_selected);
            let thread_locals: Option<&Share> = match own.filter(|&it| !units[it].is_library) {
                Some(program) => self.thread_locals.get(&program),
                None => self.thread_locals.values().max_by_key(|it| it.bytes),
            };
            self.start(
                root,
                &calls[root],
                &units[own.unwrap_or(first)],
                thread_locals,
            )
        };
        let mut starts: Vec<Start> = reach.roots().iter().map(start).collect();
        self.add_hosts(&mut starts, calls);
        starts
    }

    fn start(
        &self,
        root: NodeIndex,
        node: &Node,
        program: &Unit,
        thread_locals: Option<&Share>,
    ) -> Start {
        let role: Role = match node.entry {
            _ if node.effect == Some(Effect::IsTask) => Role::Task,
            Some(Entry::Main) => Role::Main,
            Some(Entry::Thread) => Role::Thread,
            Some(Entry::Interrupt) => Role::Interrupt,
            Some(Entry::Exported) => Role::Exported,
            Some(Entry::Public) => Role::Public,
            Some(Entry::Callback) | None => Role::Callback,
        };
        let (mut size, mut sized_by): (Option<u64>, SizedBy) = self.usual(program);
        if let Some((own, by)) = self
            .platform
            .own_size(program)
            .filter(|_| role == Role::Main && sized_by == SizedBy::Default)
        {
            (size, sized_by) = (Some(own), by);
        }
        let built = (role == Role::Thread)
            .then(|| self.threads.sizes.get(&lasting_name(node)))
            .flatten()
            .into_iter()
            .flatten()
            .map(|it| match *it {
                Size::Default => (size, sized_by),
                Size::Constant(bytes) => (Some(bytes), SizedBy::Builder),
            });
        (size, sized_by) = built
            .min_by_key(|it| it.0.unwrap_or(u64::MAX))
            .unwrap_or((size, sized_by));
        let mut shares: Vec<Share> = vec![match self
            .platform
            .exception_frame
            .filter(|_| role == Role::Interrupt)
        {
            Some(bytes) => Share {
                taker: Taker::ExceptionFrame,
                bytes,
            },
            None => Share {
                taker: Taker::System,
                bytes: self.platform.system_share(role == Role::Main),
            },
        }];
        // A library's callers choose their own threads.
        shares.extend(
            thread_locals
                .filter(|_| matches!(role, Role::Thread | Role::Task | Role::Callback))
                .cloned(),
        );
        shares.retain(|it| it.bytes > 0);
        let priority: Option<i64> = self
            .settings(program)
            .and_then(|it| it.priorities.get(&*node.symbol).copied());
        Start {
            root,
            role,
            size,
            sized_by,
            shares,
            hosts: Vec::new(),
            priority,
        }
    }

    /// Gives each task the stacks that it can run on, and the least of their sizes.
    fn add_hosts(&self, starts: &mut [Start], calls: &CallGraph) {
        let mut by_crate: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for task in Vec::from_iter((0..starts.len()).filter(|&it| starts[it].role == Role::Task)) {
            let executor: &str = calls[starts[task].root].crate_name();
            let find = || -> Vec<usize> {
                let polls = (calls.node_indices()).filter(|&it| {
                    calls[it].effect == Some(Effect::PollsTask)
                        && calls[it].crate_name() == executor
                });
                let above: FxHashSet<NodeIndex> =
                    reached(polls, |it| calls.neighbors_directed(it, Incoming));
                let all = (0..starts.len()).filter(|&it| {
                    starts[it].role != Role::Task && above.contains(&starts[it].root)
                });
                let is_own = |&host: &usize| {
                    self.threads.pool_of(&calls[starts[host].root]) == Some(executor)
                };
                match all.clone().any(|it| is_own(&it))
                    && !self.threads.polled_anywhere.contains(executor)
                {
                    true => all.filter(is_own).collect(),
                    false => all.collect(),
                }
            };
            let mut hosts: Vec<usize> = by_crate.entry(executor).or_insert_with(find).clone();
            hosts.retain(|&it| calls[starts[it].root].program == calls[starts[task].root].program);
            if let Some(&least) = hosts.iter().min_by_key(|&&it| starts[it].size) {
                (starts[task].size, starts[task].sized_by) =
                    (starts[least].size, starts[least].sized_by);
            }
            starts[task].hosts = hosts;
        }
    }
}

impl Start {
    pub fn shared_bytes(&self) -> u64 {
        self.shares
            .iter()
            .fold(0, |sum, it| sum.saturating_add(it.bytes))
    }
}
