//! Finds the calls among a target's functions, and what each call leaves pending.
//!
//! In
//!
//! ```text
//! fn walk(n: u32) -> u32 {
//!     let name = n.to_string();
//!     if n % 2 == 0 { walk(n / 2) } else { 1 + walk(n - 1) }
//! }
//! ```
//!
//! there are two [`Call`]s. The first is in tail position, the second has an operator pending, and
//! `name` is [`Held`] across both. The analysis sees no types, so a call such as `next.walk()` is
//! only [possibly](Call::certain) a member's, and a lowering must leave that question to rustc.

pub mod across;
mod callee;
mod graph;
mod live_values;
pub mod macros;
mod model;
mod names;
mod patterns;
pub(crate) mod places;
pub mod shapes;
mod signature;
mod tables;
pub(crate) mod temporaries;
mod walk;
pub(crate) mod written;

use proc_macro2::TokenStream;
use syn::{Block, Expr, ItemFn, Macro, Stmt};

pub use graph::Graph;
pub use model::{
    Access, Call, CallForm, Held, HeldKind, Leftover, Member, MovedIf, Outcome, Pending, Position,
    TemporaryScope, Use, Within,
};
pub use names::Owner;
pub(crate) use patterns::whole_binding;
pub(crate) use signature::{
    Passing, generic_names, infers_from_result, is_generic, parameter_types, receiver_type,
    without_lifetimes,
};
pub use tables::Table;

use crate::Target;
use names::Names;

/// The functions of one target, with the calls that they make to one another.
pub struct Analysis {
    /// The functions, in the order of [`Target::functions`], and then the tables.
    pub members: Vec<Member>,
    tables: Vec<Table>,
    names: Names,
}

impl Analysis {
    /// Analyses the functions that stand directly in `target`.
    pub fn of(target: &Target) -> Self {
        let functions: Vec<ItemFn> = target.functions();
        Self::walk(Names::new(target, &functions), functions, Vec::new())
    }

    /// As [`of`](Self::of), with the calls through the target's [tables](Table) too.
    pub fn with_tables(target: &Target) -> Self {
        let mut functions: Vec<ItemFn> = target.functions();
        let mut names: Names = Names::new(target, &functions);
        let (tables, stand_ins): (Vec<Table>, Vec<ItemFn>) =
            tables::of(target, &names).into_iter().unzip();
        stand_ins
            .iter()
            .for_each(|function| names.add_table(&function.sig));
        functions.extend(stand_ins);
        Self::walk(names, functions, tables)
    }

    fn walk(names: Names, functions: Vec<ItemFn>, tables: Vec<Table>) -> Self {
        let members: Vec<Member> = functions
            .into_iter()
            .enumerate()
            .map(|(index, function)| walk::run(&names, index, function, &mut Unchanged).0)
            .collect();
        Self {
            members,
            tables,
            names,
        }
    }

    /// The table that `member` stands for, if it is no function.
    pub fn table(&self, member: usize) -> Option<&Table> {
        self.tables.iter().find(|table| table.member == member)
    }

    /// What the members belong to, as far as the target shows it.
    pub fn owner(&self) -> &Owner {
        &self.names.owner
    }

    /// The graph of the calls for which `include`, given the caller's index, holds.
    pub fn graph(&self, mut include: impl FnMut(usize, &Call) -> bool) -> Graph {
        let callees = |(caller, member): (usize, &Member)| -> Vec<usize> {
            let calls = member.calls.iter().filter(|call| include(caller, call));
            calls
                .flat_map(|call| self.names.meanings(caller, call.callee))
                .collect()
        };
        let twins = (0..self.members.len()).map(|member| self.names.twins(member).to_vec());
        Graph::new(
            self.members.iter().enumerate().map(callees).collect(),
            twins.collect(),
        )
    }

    /// A member's body, after `rewriter` has seen each part of it that the analysis recorded.
    pub fn rewrite(&self, member: usize, rewriter: &mut dyn Rewriter) -> Block {
        let function: ItemFn = self.members[member].function.clone();
        walk::run(&self.names, member, function, rewriter).1
    }
}

/// Edits a body. Each hook runs after those for the parts inside it, and its result is not visited.
///
/// Edits in the arguments of std's macros take effect. Nobody knows what another macro does with
/// its tokens, so there they go to [a copy](Self::edited_macro).
pub trait Rewriter {
    /// `expr` is the call, or the path if the function is used as a value.
    fn call(&mut self, _call: &Call, _expr: &mut Expr) {}

    /// `expr` is the member's [`Outcome`] of this index.
    fn outcome(&mut self, _index: usize, _expr: &mut Expr) {}

    /// `expr` makes the temporary that is the member's [`Held`] of this index.
    fn temporary(&mut self, _held: usize, _expr: &mut Expr) {}

    /// A statement to put where the member's [`Held`] of this index has just been bound.
    fn binding(&mut self, _held: usize) -> Option<Stmt> {
        None
    }

    /// A statement to put before an unknown macro, given a copy of it with this rewriter's edits.
    fn edited_macro(&mut self, _copy: Macro) -> Option<TokenStream> {
        None
    }
}

struct Unchanged;

impl Rewriter for Unchanged {}
