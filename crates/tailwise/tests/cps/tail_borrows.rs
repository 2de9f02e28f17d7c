//! A tail call keeps its caller if a reference or a raw pointer leads into it.

use std::cell::Cell;

use crate::oracle::log;

struct Scope<'a> {
    value: u64,
    parent: Option<&'a Scope<'a>>,
}

same!(
    a_borrowed_local_stays,
    {
        fn direct(n: &u64) -> u64 {
            log(n);
            let next = n.wrapping_sub(1);
            if *n == 0 { 0 } else { direct(&next) }
        }
        fn by_binding(n: &u64) -> u64 {
            log(n);
            let ref next = n.wrapping_sub(1);
            if *n == 0 { 0 } else { by_binding(next) }
        }
        fn by_copy(words: &[u64], copied: &([u64; 1],)) -> u64 {
            let own = [words[0].wrapping_sub(1)];
            let &(spare,) = copied;
            log(spare[0]);
            if words[0] == 0 {
                0
            } else {
                by_copy(&own[..], copied)
            }
        }
        fn chained(scope: &Scope) -> usize {
            let inner = Scope {
                value: scope.value.wrapping_sub(1),
                parent: Some(scope),
            };
            match scope.value {
                0 => std::iter::successors(Some(scope), |scope| scope.parent).count(),
                _ => chained(&inner),
            }
        }
        fn assigned(n: &u64, spare: &u64) -> u64 {
            let next = n.wrapping_sub(1);
            let mut chosen = spare;
            log(chosen);
            chosen = &next;
            if *n == 0 { 0 } else { assigned(chosen, spare) }
        }
        fn by_pointer(n: u64, above: &Cell<*const u64>) -> u64 {
            // SAFETY: the caller's frame is still there.
            log(unsafe { *above.replace(&raw const n) });
            if n == 0 { 0 } else { by_pointer(n - 1, above) }
        }
        fn stored_by_a_helper(items: &[u64], above: &Cell<*const ()>) -> u64 {
            log(exchange(above, &items));
            if items.is_empty() {
                0
            } else {
                stored_by_a_helper(&items[1..], above)
            }
        }
        fn stored_by_another_name(items: &[u64], above: &Cell<*const ()>) -> u64 {
            let slot = above;
            log(exchange(slot, &items));
            if items.is_empty() {
                0
            } else {
                stored_by_another_name(&items[1..], above)
            }
        }
        fn at_a_reference(items: &[u64], above: &Cell<*const ()>) -> u64 {
            log(length_at(above.replace((&raw const items).cast())));
            if items.is_empty() {
                0
            } else {
                at_a_reference(&items[1..], above)
            }
        }
    },
    |n| (
        direct(&n),
        by_binding(&n),
        by_copy(&[n], &([7],)),
        chained(&Scope {
            value: n,
            parent: None
        }),
        assigned(&n, &1),
        by_pointer(n, &Cell::new(&n)),
        stored_by_a_helper(&Vec::from_iter(0..n), &Cell::new(std::ptr::null())),
        stored_by_another_name(&Vec::from_iter(0..n), &Cell::new(std::ptr::null())),
        at_a_reference(&Vec::from_iter(0..n), &Cell::new(std::ptr::null())),
    )
);

fn exchange(above: &Cell<*const ()>, own: &&[u64]) -> usize {
    length_at(above.replace(std::ptr::from_ref(own).cast()))
}

fn length_at(slice: *const ()) -> usize {
    // SAFETY: it is null, or points to a variable in a caller's frame.
    unsafe { slice.cast::<&[u64]>().as_ref() }.map_or(0, |items| items.len())
}
