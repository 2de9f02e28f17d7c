//! Drops a tree that has no leaf to swap in, but for what would be dropped last.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::field::Part;
use crate::deep::large::room_for;
use crate::stack::{apart, has_room_for, switch_to_drop_for_bytes};

/// Calls its second argument once, with every field of the node, in order.
type Fields<'a, N> = &'a dyn Fn(&mut N, &mut dyn FnMut(&mut [&mut dyn Part<N>]));

/// Runs `work`, which is a destructor's, where there is room to move nodes of type `N`.
#[inline(always)]
pub fn with_room<N>(work: impl FnOnce()) {
    if has_room_for(room_for::<N>()) {
        apart(work);
    } else {
        switch_to_drop_for_bytes(room_for::<N>(), || apart(work));
    }
}

/// [`reduce`], for the `fields` that the derive writes.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_take_apart {
    ($node:expr, $fields:expr) => {
        // SAFETY: the derive's closure matches the node, passes on all its fields, and does no more.
        unsafe { $crate::__stack::drop::reduce::<Self>($node, &$fields) }
    };
}

/// Runs the first part of `node`'s drop, and leaves a node that owns no other through its last links.
/// Returns the counted pointers in those.
///
/// # Safety
///
/// `fields` calls its second argument once, with every field of the node, and does nothing else.
pub unsafe fn reduce<N>(node: &mut N, fields: Fields<'_, N>) -> Shared {
    let node: *mut N = node;
    loop {
        let mut shared: Shared = Shared::default();
        let mut refill: Option<Refill<'_, N>> = None;
        // SAFETY: the node is whole at the start of each turn, and `refill` waits for this borrow to end.
        fields(unsafe { &mut *node }, &mut |parts| {
            if parts.iter_mut().all(|part| part.empty()) {
                return;
            }
            let links: usize = (parts.iter().rposition(|part| !part.holds_only_nodes()))
                .map_or(0, |before| before + 1);
            if !(parts[links..].iter_mut()).any(|part| part.owns_node(&mut shared)) {
                return;
            }
            let last: Last<'_, N> = Last {
                node: None,
                shared: None,
                fields,
            };
            let last: &mut Last<'_, N> = &mut refill.insert(Refill { node, last }).last;
            each(parts.iter_mut().enumerate(), |(index, part)| {
                // SAFETY: each field is consumed once, and `refill` then overwrites them all.
                unsafe { part.consume((index >= links).then_some(&mut *last)) }
            });
        });
        if refill.is_none() {
            return shared;
        }
    }
}

/// Puts the last node in the place of one whose fields are gone, also during a panic.
struct Refill<'a, N> {
    node: *mut N,
    last: Last<'a, N>,
}

impl<N> Drop for Refill<'_, N> {
    fn drop(&mut self) {
        match self.last.node.take() {
            // SAFETY: the place is `reduce`'s to write, and holds nothing to drop.
            Some(last) => unsafe { self.node.write(last) },
            None => node_escaped(),
        }
    }
}

/// Aborts, since a panic cannot leave this function. To unwind would drop the fields again.
#[cold]
extern "C" fn node_escaped() -> ! {
    panic!(
        "a destructor upgraded a `Weak` and kept a node that `deep::Drop` was about to free; give the \
         type a leaf, as in `#[deep(leaf = EXPR)]`"
    )
}

/// The latest node that unpacking has come to. It is dropped when the next one is certain.
pub struct Last<'a, N> {
    node: Option<N>,
    /// What [`reduce`] returned for the node, if that has run.
    shared: Option<Shared>,
    fields: Fields<'a, N>,
}

impl<N> Last<'_, N> {
    /// Keeps `node`, and drops the one before.
    pub fn put(&mut self, node: N) {
        self.shared = None;
        self.node = Some(node);
    }

    /// Drops the node, for a caller that has the next one in sight.
    pub(super) fn clear(&mut self) {
        self.shared = None;
        self.node = None;
    }

    /// Drops all that it can of the node, and counts the pointers to `address` in what is left.
    pub(super) fn pointers_to(&mut self, address: usize) -> usize {
        if let (Some(node), None) = (&mut self.node, &self.shared) {
            // SAFETY: only `reduce` makes a `Last`, from the `fields` that its caller vouched for.
            with_room::<N>(|| self.shared = Some(unsafe { reduce(node, self.fields) }));
        }
        self.shared
            .as_ref()
            .map_or(0, |shared| shared.count(address))
    }

    /// Where those pointers lie, as [`Shared::places`]. Any use of the node since they were noted may have
    /// made that void, so they are looked for again.
    pub(super) fn places(&mut self, address: usize) -> Vec<*mut ()> {
        if self.pointers_to(address) == 0 {
            return Vec::new();
        }
        self.shared = None;
        self.pointers_to(address);
        self.shared
            .as_ref()
            .map_or_else(Vec::new, |shared| shared.places(address))
    }
}

/// The links of a node that point to shared nodes.
#[derive(Default)]
pub struct Shared {
    /// By the address of the shared node.
    counts: BTreeMap<usize, usize>,
    /// That address and the pointer's own, for each pointer that may have to be replaced.
    places: Vec<(usize, *mut ())>,
}

impl Shared {
    pub(super) fn add(&mut self, address: usize, place: Option<*mut ()>) {
        *self.counts.entry(address).or_default() += 1;
        self.places.extend(place.map(|place| (address, place)));
    }

    pub(super) fn count(&self, address: usize) -> usize {
        self.counts.get(&address).copied().unwrap_or(0)
    }

    /// Where the pointers to `address` lie. That holds until their node is next used.
    pub(super) fn places(&self, address: usize) -> Vec<*mut ()> {
        let matching = self.places.iter().filter(|(target, _)| *target == address);
        matching.map(|&(_, place)| place).collect()
    }
}

/// Calls `step` with each item. After a panic it goes on with the rest, as drop glue does.
pub(super) fn each<I: Iterator>(items: I, step: impl FnMut(I::Item)) {
    struct Rest<I: Iterator, F: FnMut(I::Item)>(I, F);

    impl<I: Iterator, F: FnMut(I::Item)> Rest<I, F> {
        /// Only `next` is sure to leave an iterator right where a step panics.
        fn run(&mut self) {
            for item in &mut self.0 {
                (self.1)(item);
            }
        }
    }

    impl<I: Iterator, F: FnMut(I::Item)> Drop for Rest<I, F> {
        fn drop(&mut self) {
            self.run();
        }
    }

    Rest(items.fuse(), step).run();
}
