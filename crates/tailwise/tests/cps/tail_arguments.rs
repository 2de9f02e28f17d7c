//! A tail call takes its caller's frame by the types of its arguments, never by a method's name.

use tailwise::cps;

use crate::oracle::log;
use crate::tail_calls::{LEVELS, in_constant_heap};

/// Methods with the names of std's views, which borrow the reference itself.
trait View {
    fn as_ref(&self) -> &Self {
        self
    }

    fn as_slice(&self) -> &Self {
        self
    }
}

impl View for &u64 {}

same!(
    an_argument_that_borrows_a_variable_keeps_the_frame,
    {
        fn by_name(n: u64, at: &&u64) -> u64 {
            let own = &**at;
            log(own);
            if n == 0 {
                **at
            } else {
                by_name(n - 1, own.as_ref())
            }
        }
        fn by_let(n: u64, at: &&u64) -> u64 {
            let own = &**at;
            let view = std::hint::black_box(Some(own.as_slice()));
            log(own);
            if n == 0 {
                **at
            } else {
                by_let(n - 1, view.unwrap())
            }
        }
        fn by_temporary(n: u64, at: &&u64) -> u64 {
            log(at);
            if n == 0 {
                **at
            } else {
                by_temporary(n - 1, &&**at)
            }
        }
        fn by_field(n: u64, pair: (u64, u64), at: &u64) -> u64 {
            log(at);
            if n == 0 {
                *at
            } else {
                by_field(n - 1, (n, 0), &pair.0)
            }
        }
        fn by_filling(n: u64, at: Option<&u64>) -> u64 {
            let mut slot = at;
            log(slot.replace(&n).unwrap_or(&0));
            if n == 0 { 0 } else { by_filling(n - 1, slot) }
        }
        fn by_break(n: u64, at: &u64) -> u64 {
            let own = n;
            let chosen = loop {
                break &own;
            };
            log(at);
            if n == 0 { 0 } else { by_break(n - 1, chosen) }
        }
    },
    |n| (
        by_name(n, &&42),
        by_let(n, &&42),
        by_temporary(n, &&42),
        by_field(n, (0, 0), &1),
        by_filling(n, None),
        by_break(n, &1)
    )
);

struct Link(Option<Box<Link>>, u64);

impl Link {
    fn next(&self) -> Option<&Link> {
        self.0.as_deref()
    }

    #[cps]
    fn count(&mut self, seen: u64) -> u64 {
        self.1 += 1;
        if self.1 < LEVELS {
            self.count(self.1 + seen % 2)
        } else {
            seen
        }
    }
}

#[test]
fn any_method_of_a_place_outside_the_frame_will_do() {
    #[cps]
    fn last<'a>(links: &'a [&'a Link], text: &str, total: &mut u64) -> u64 {
        for step in 1..3 {
            if let (2, Some((_, rest))) = (step, links.split_first()) {
                *total += u64::from(links[0].next().is_none());
                return last(rest, text.trim_start(), total);
            }
        }
        *total
    }
    let link = Link(None, 0);
    let links = vec![&link; LEVELS as usize];
    assert_eq!(in_constant_heap(|| last(&links, " a", &mut 0)), LEVELS);
}

#[test]
fn arguments_may_read_a_mutable_receiver() {
    assert!(in_constant_heap(|| Link(None, 0).count(0)) >= LEVELS - 1);
}
