//! What [`reduce`](super::reduce) may leave of a variant, worked out in types, field by field.

use alloc::boxed::Box;
use core::marker::PhantomData;

use super::field::{Emptiable, EmptiableLink, FixedLink, Opaque, Sorted, Unnoticed};
use super::link::Link;
use crate::__checks::verdict::{Passes, Refused};

/// The state `S`, after some of a variant's fields.
pub struct Plan<S>(PhantomData<S>);

/// The state before the first field.
pub const PLAN: Plan<Emptied> = Plan(PhantomData);

impl<S: State> Plan<S> {
    /// The state after a field. `MayStay` is [`Refused`] if it leads back to the type.
    pub fn then<F, Sort: Step<F>, MayStay: Verdict>(
        self,
        _field: Sorted<F, Sort>,
        _may_stay: MayStay,
    ) -> Plan<Sort::After<S, MayStay>> {
        Plan(PhantomData)
    }

    /// Whether no node moves for this variant. Only the type of the answer is used.
    pub fn in_place(self) -> S::InPlace {
        crate::__checks::unreachable_value()
    }

    /// The state for fields that cannot be borrowed, in a packed `N`.
    pub fn packed<N>(self) -> Plan<Blocked<N>> {
        Plan(PhantomData)
    }
}

/// Every field so far is emptied.
pub struct Emptied;

/// The fields in `Left` cannot be emptied, or come after one that cannot.
pub struct Staying<Left>(PhantomData<Left>);

/// Links come after those. If they own a node, that takes this one's place. If not, `Left` stays.
pub struct Linked<Left>(PhantomData<Left>);

/// The field of type `F` may neither stay nor go, unless a link that is never empty follows.
pub struct Blocked<F>(PhantomData<F>);

pub trait State {
    /// Nested pairs of boxes of the types that may stay.
    type Left;
    type Obstacle;
    /// [`Refused`] if another node may take this one's place.
    type InPlace;
    type AfterEmptiable<F, MayStay: Verdict>: State;
    type AfterOpaque<F, MayStay: Verdict>: State;
    type AfterEmptiableLink: State;
    type AfterFixedLink: State;
}

impl State for Emptied {
    type Left = ();
    type Obstacle = Nothing;
    type InPlace = Passes;
    type AfterEmptiable<F, MayStay: Verdict> = Self;
    type AfterOpaque<F, MayStay: Verdict> = <Staying<()> as State>::AfterOpaque<F, MayStay>;
    type AfterEmptiableLink = Self;
    type AfterFixedLink = Linked<()>;
}

impl<Left> State for Staying<Left> {
    type Left = Left;
    type Obstacle = Nothing;
    type InPlace = Passes;
    type AfterEmptiable<F, MayStay: Verdict> = Self::AfterOpaque<F, MayStay>;
    type AfterOpaque<F, MayStay: Verdict> = MayStay::Either<Staying<(Box<F>, Left)>, Blocked<F>>;
    type AfterEmptiableLink = Linked<Left>;
    type AfterFixedLink = Linked<Left>;
}

impl<Left> State for Linked<Left> {
    type Left = Left;
    type Obstacle = Nothing;
    type InPlace = Refused;
    type AfterEmptiable<F, MayStay: Verdict> = Blocked<F>;
    type AfterOpaque<F, MayStay: Verdict> = Blocked<F>;
    type AfterEmptiableLink = Self;
    type AfterFixedLink = Self;
}

impl<Obstacle> State for Blocked<Obstacle> {
    type Left = ();
    type Obstacle = Obstacle;
    type InPlace = Passes;
    type AfterEmptiable<F, MayStay: Verdict> = Self;
    type AfterOpaque<F, MayStay: Verdict> = Self;
    type AfterEmptiableLink = Self;
    type AfterFixedLink = Self;
}

/// What a field of this sort and the type `F` does to the state.
pub trait Step<F> {
    type After<S: State, MayStay: Verdict>: State;
}

impl<F> Step<F> for Unnoticed {
    type After<S: State, MayStay: Verdict> = S;
}

impl<F> Step<F> for EmptiableLink {
    type After<S: State, MayStay: Verdict> = S::AfterEmptiableLink;
}

impl<F: Link<IsNeverEmpty: Verdict>> Step<F> for FixedLink {
    type After<S: State, MayStay: Verdict> =
        <F::IsNeverEmpty as Verdict>::Either<Linked<()>, S::AfterFixedLink>;
}

impl<F> Step<F> for Emptiable {
    type After<S: State, MayStay: Verdict> = S::AfterEmptiable<F, MayStay>;
}

impl<F> Step<F> for Opaque {
    type After<S: State, MayStay: Verdict> = S::AfterOpaque<F, MayStay>;
}

/// Chooses between two states.
pub trait Verdict {
    type Either<IfPasses: State, IfRefused: State>: State;
}

impl Verdict for Passes {
    type Either<IfPasses: State, IfRefused: State> = IfPasses;
}

impl Verdict for Refused {
    type Either<IfPasses: State, IfRefused: State> = IfRefused;
}

/// The type has a leaf, so no plan matters.
impl Passes {
    /// True.
    pub fn holds(self) -> bool {
        true
    }

    /// Runs the first closure. No code is made for the second.
    pub fn choose<N>(self, node: &mut N, first: impl FnOnce(&mut N), _second: impl FnOnce(&mut N)) {
        first(node);
    }

    /// What may stay behind, given what other variants may leave.
    pub fn left<S, Others>(&self, _: Plan<S>, others: Option<Others>) -> Option<Others> {
        others
    }

    /// What keeps the variant from being guarded.
    pub fn obstacle<S>(&self, _: Plan<S>) -> PhantomData<Nothing> {
        PhantomData
    }
}

/// The type has no leaf.
impl Refused {
    /// False.
    pub fn holds(self) -> bool {
        false
    }

    /// Runs the second closure. No code is made for the first.
    pub fn choose<N>(self, node: &mut N, _first: impl FnOnce(&mut N), second: impl FnOnce(&mut N)) {
        second(node);
    }

    /// What may stay behind, given what other variants may leave.
    pub fn left<S: State, Others>(
        &self,
        _: Plan<S>,
        _: Option<Others>,
    ) -> Option<(S::Left, Others)> {
        None
    }

    /// What keeps the variant from being guarded.
    pub fn obstacle<S: State>(&self, _: Plan<S>) -> PhantomData<S::Obstacle> {
        PhantomData
    }
}

pub struct Nothing;

#[diagnostic::on_unimplemented(
    message = "`deep::Drop` cannot guard the drop of `{Self}` here",
    label = "no empty value can take its place, and it may lead back to the type or follows a field that does",
    note = "supply a value with no children, as in `#[deep(leaf = EXPR)]` below the derive",
    note = "or put the derive on another type of the cycle, or wrap the root in `tailwise::Deep`"
)]
pub trait NoObstacle {}

#[diagnostic::do_not_recommend]
impl NoObstacle for Nothing {}

/// Fails to compile for any obstacle.
pub fn require_no_obstacle<Obstacle: NoObstacle>(_: PhantomData<Obstacle>) {}

#[diagnostic::on_unimplemented(
    message = "`deep::Drop` may move the nodes that it drops, and `{Self}` is not `Unpin`",
    label = "a field of this type relies on its address",
    note = "wrap the root or the recursive field in `tailwise::Deep`, which drops in place",
    note = "or keep that field in a `Pin<Box<…>>` of its own"
)]
pub trait Movable {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + Unpin> Movable for T {}

/// Fails to compile unless the type is `Unpin`.
pub fn require_movable<T: ?Sized + Movable>(_: &T) {}
