//! The segments that a thread keeps for its next switches.

use alloc::boxed::Box;
use core::cell::Cell;

use super::segment::{self, Order, Segment};
use super::pool;

/// One for each of the two boundaries that a loop may sit on, the next to be used first.
type Pair = [Cell<Option<Box<Segment>>>; 2];

std::thread_local! {
    /// Those for guards, and the large ones. They are gone once the thread's destructors have begun.
    static SPARES: [Pair; 2] = const { [const { [const { Cell::new(None) }; 2] }; 2] };
}

/// A spare segment or another, if the system gives any.
#[inline(always)]
pub(super) fn take(order: Order<'_>) -> Option<Box<Segment>> {
    let spare = SPARES.try_with(|spares| {
        let [next, other]: &Pair = &spares[usize::from(order.is_large)];
        next.take().or_else(|| other.take())
    });
    let fits = |spare: &Segment| -> bool {
        spare.reach >= order.least_reach && (!order.is_large || spare.size > segment::promised())
    };
    match spare {
        Ok(Some(spare)) if fits(&spare) => Some(spare),
        spare => replace(spare.ok().flatten(), &{ order }),
    }
}

#[cold]
#[inline(never)]
fn replace(unfit: Option<Box<Segment>>, order: &Order<'_>) -> Option<Box<Segment>> {
    drop(unfit);
    pool::take(order)
}

/// Makes sure that the next [`take`] maps nothing.
#[cold]
pub(super) fn keep_one(order: Order<'_>) {
    if let Some(spare) = take(order) {
        give_back(spare);
    }
}

/// Keeps the segment for the next switch, unless it holds much memory.
#[inline(always)]
pub(super) fn give_back(mut segment: Box<Segment>) {
    if segment.was_used_deeply() {
        return unmap_successors(&segment);
    }
    if segment.is_shared {
        return pool::give_back(segment);
    }
    let kind: usize = usize::from(segment.is_large);
    // If the spares are gone, dropping the closure unmaps the segment.
    if let Ok(Some(earlier)) = SPARES.try_with(move |spares| spares[kind][0].replace(Some(segment))) {
        keep_as_other(earlier);
    }
}

#[inline(never)]
fn keep_as_other(segment: Box<Segment>) {
    SPARES.with(|spares| spares[usize::from(segment.is_large)][1].set(Some(segment)));
}

/// What follows a guard's segment is larger yet, and of no use until the next deep run.
#[cold]
fn unmap_successors(segment: &Segment) {
    if !segment.is_large {
        let is_successor = |other: &Segment| !other.is_large && other.size >= segment.size;
        unmap(is_successor);
        pool::unmap(is_successor);
    }
}

/// Unmaps some of this thread's spares.
pub(super) fn unmap(is_unwanted: impl Fn(&Segment) -> bool) {
    let _ = SPARES.try_with(|spares| {
        for slot in spares.as_flattened() {
            slot.set(slot.take().filter(|spare| !is_unwanted(spare)));
        }
    });
}
