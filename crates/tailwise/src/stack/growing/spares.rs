//! The segments that a thread keeps for its next switches.

use core::cell::Cell;
use std::time::Instant;

use super::busy::Busy;
use super::segment::{self, Order, Segment};
use super::{pool, warm};

/// One for each of the two boundaries that a loop may sit on, the next to be used first.
type Pair = [Cell<Option<Segment>>; 2];

std::thread_local! {
    /// Those for guards, and the large ones. They are gone once the thread's destructors have begun.
    static SPARES: [Pair; 2] = const { [const { [const { Cell::new(None) }; 2] }; 2] };
}

/// A spare segment or another, if the system gives any.
#[inline(always)]
pub(super) fn take(order: Order<'_>) -> Option<Segment> {
    let busy: Busy = Busy::begin();
    if busy.was_already {
        return pool::map_alone(&{ order });
    }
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
fn replace(unfit: Option<Segment>, order: &Order<'_>) -> Option<Segment> {
    drop(unfit);
    let fits = |kept: &Segment| -> bool { kept.reach >= order.least_reach };
    (warm::take(order.is_large, order.wanted_size()).filter(fits)).or_else(|| {
        let mut segment: Segment = pool::take(order)?;
        segment.is_of_series = warm::is_in_series();
        Some(segment)
    })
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
pub(super) fn give_back(mut segment: Segment) {
    let busy: Busy = Busy::begin();
    if busy.was_already {
        return;
    }
    if segment.was_used_deeply() {
        return retire(segment);
    }
    if segment.is_shared {
        return pool::give_back(segment);
    }
    if segment.kept_until.is_some() {
        return warm::keep(segment);
    }
    let kind: usize = usize::from(segment.is_large);
    // If the spares are gone, dropping the closure unmaps the segment.
    if let Ok(Some(earlier)) = SPARES.try_with(move |spares| spares[kind][0].replace(Some(segment)))
    {
        keep_as_other(earlier);
    }
}

#[inline(never)]
fn keep_as_other(segment: Segment) {
    SPARES.with(|spares| spares[usize::from(segment.is_large)][1].set(Some(segment)));
}

/// Lets go of a segment that was used deeply. What follows a guard's segment is larger yet, and of no
/// use until the next deep run, so it goes the same way.
#[cold]
fn retire(mut segment: Segment) {
    let kept_until: Option<Instant> = warm::after_deep_run(&mut segment);
    let let_go = |mut segment: Segment| {
        segment.kept_until = kept_until;
        if kept_until.is_some() {
            warm::keep(segment);
        }
    };
    if !segment.is_large {
        let is_successor = |other: &Segment| !other.is_large && other.size >= segment.size;
        remove(is_successor, let_go);
        pool::unmap(is_successor);
    }
    let_go(segment);
}

/// Hands some of this thread's spares to `receive`.
pub(super) fn remove(is_unwanted: impl Fn(&Segment) -> bool, receive: impl Fn(Segment)) {
    let _ = SPARES.try_with(|spares| {
        for slot in spares.as_flattened() {
            match slot.take() {
                Some(spare) if is_unwanted(&spare) => receive(spare),
                other => slot.set(other),
            }
        }
    });
}
