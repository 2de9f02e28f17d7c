//! Receivers of each kind, kept and changed.

use std::fmt;
use std::rc::Rc;

use tailwise::tailrec;

use crate::stacks::{on_small_stack, panic_message};

const LENGTH: u64 = 200_000;

#[derive(Debug)]
struct Node {
    value: u64,
    next: Option<Box<Node>>,
}

fn list(length: u64) -> Node {
    (1..length).fold(
        Node {
            value: 0,
            next: None,
        },
        |next, value| Node {
            value,
            next: Some(Box::new(next)),
        },
    )
}

impl Node {
    #[tailrec]
    fn last(&self) -> &u64 {
        match &self.next {
            Some(next) => next.last(),
            None => &self.value,
        }
    }

    #[tailrec]
    pub fn bump(&mut self, by: u64) {
        self.value += by;
        if let Some(next) = &mut self.next {
            next.bump(next.value.min(1) + by);
        }
    }

    #[tailrec(drop_early(self))]
    fn into_sum(mut self, sum: u64) -> u64 {
        match self.next.take() {
            Some(next) => next.into_sum(sum + self.value),
            None => sum + self.value,
        }
    }

    #[tailrec]
    fn boxed_length(self: Box<Self>, seen: u64) -> u64 {
        let Node { next, value: _ } = *self;
        let Some(next) = next else {
            return seen + 1;
        };
        next.boxed_length(seen + 1)
    }

    #[tailrec]
    fn by_paths(&self, n: u64) -> u64 {
        match self.next.as_deref() {
            None => n,
            Some(next) if n % 2 == 0 => Self::by_paths(next, n + 1),
            Some(next) => Node::by_paths(next, n + 1),
        }
    }

    fn itself(&self) -> &Self {
        self
    }

    #[tailrec]
    fn through_a_call(&self, n: u64) -> u64 {
        if n == 0 {
            self.value
        } else {
            self.itself().through_a_call(n - 1)
        }
    }

    #[tailrec]
    fn swapping(&self, other: &Self, n: u64) -> u64 {
        if n == 0 {
            self.value
        } else {
            other.swapping(self, n - 1)
        }
    }

    #[tailrec]
    fn describe(&self, skip: u64) -> String {
        assert!(self.value != 7);
        match &self.next {
            Some(next) if skip > 0 => next.describe(skip - 1),
            _ => format!("{self:?} {{self}} {}", self.value),
        }
    }
}

#[test]
fn a_receiver_that_changes() {
    on_small_stack(|| {
        let mut node = list(LENGTH);
        node.bump(1);
        assert_eq!(*node.last(), LENGTH - 1);
        assert_eq!(node.through_a_call(LENGTH), LENGTH);
        assert_eq!(node.by_paths(0), LENGTH - 1);
        assert_eq!(node.swapping(&list(1), LENGTH + 1), 0);
        assert_eq!(node.into_sum(0), LENGTH * LENGTH - 1);
        assert_eq!(Box::new(list(LENGTH)).boxed_length(0), LENGTH);
    });
}

#[test]
fn macros_see_the_current_receiver() {
    assert_eq!(
        list(3).describe(2),
        "Node { value: 0, next: None } {self} 0"
    );
    assert_eq!(
        panic_message(|| list(9).describe(2)),
        "assertion failed: self.value != 7"
    );
}

#[test]
fn a_receiver_that_stays() {
    struct Counter(u64);
    impl Counter {
        #[tailrec]
        fn run(&mut self, seen: u64) -> &'static str {
            self.0 -= 1;
            if seen == 1 {
                stringify!(self.0)
            } else {
                self.run(self.0)
            }
        }

        #[tailrec]
        const fn halve(&self, n: u64) -> u64 {
            if n < self.0 { n } else { self.halve(n / 2) }
        }

        #[tailrec]
        fn associated(n: u64) -> u64 {
            if n < 5 { n } else { Counter::associated(n - 5) }
        }
    }
    assert_eq!(on_small_stack(|| Counter(LENGTH).run(0)), "self.0");
    assert_eq!(const { Counter(10).halve(100) }, 6);
    assert_eq!(on_small_stack(|| Counter::associated(LENGTH * 10 + 3)), 3);
}

#[test]
fn receivers_behind_shared_pointers_and_copies() {
    struct Link(Option<Rc<Link>>);
    impl Link {
        #[tailrec]
        fn depth(&self, seen: u64) -> u64 {
            if let Some(next) = &self.0 {
                next.depth(seen + 1)
            } else {
                seen
            }
        }

        #[tailrec]
        fn root(self: &Rc<Self>) -> &Rc<Self> {
            if let Some(next) = &self.0 {
                next.root()
            } else {
                self
            }
        }
    }
    #[derive(Clone, Copy)]
    struct Id(usize);
    impl Id {
        #[tailrec]
        fn find(self, parents: &[Id]) -> usize {
            let parent = &parents[self.0];
            if parent.0 == self.0 {
                self.0
            } else {
                parent.find(parents)
            }
        }
    }
    on_small_stack(|| {
        let chain = (0..LENGTH).fold(Rc::new(Link(None)), |next, _| Rc::new(Link(Some(next))));
        assert_eq!((chain.depth(0), chain.root().depth(0)), (LENGTH, 0));
        std::mem::forget(chain);
        let parents: Vec<Id> = (0..LENGTH as usize)
            .map(|id| Id(id.saturating_sub(1)))
            .collect();
        assert_eq!(Id(parents.len() - 1).find(&parents), 0);
    });
}

mod elsewhere {
    pub trait Walk<T> {
        fn walk<U>(&self, item: T, other: U, n: u64) -> (T, U);
    }
}

/// In a module of its own, since rustc names such an `impl` differently.
mod remote {
    impl<T> super::elsewhere::Walk<T> for Vec<T> {
        #[tailwise::tailrec]
        fn walk<U>(&self, item: T, other: U, n: u64) -> (T, U) {
            if n == 0 {
                (item, other)
            } else {
                self.walk(item, other, n - 1)
            }
        }
    }
}

#[test]
fn trait_impls_and_defaults() {
    trait Countdown {
        fn step(&self) -> u64;

        #[tailrec]
        fn run(&self, n: u64) -> u64 {
            if n < self.step() {
                n
            } else {
                self.run(n - self.step())
            }
        }
    }
    impl Countdown for u8 {
        fn step(&self) -> u64 {
            u64::from(*self)
        }
    }
    struct Evens(u64);
    impl Iterator for Evens {
        type Item = u64;

        #[tailrec]
        fn next(&mut self) -> Option<u64> {
            self.0 += 1;
            if self.0 % LENGTH == 0 {
                Some(self.0)
            } else {
                self.next()
            }
        }
    }
    #[allow(non_local_definitions)]
    impl fmt::Display for Node {
        #[tailrec]
        fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            fmt::Display::fmt(&(self.value % 10), out)?;
            match &self.next {
                Some(next) => fmt::Display::fmt(&**next, out),
                None => Ok(()),
            }
        }
    }
    on_small_stack(|| {
        assert_eq!((&2u8 as &dyn Countdown).run(2 * LENGTH + 1), 1);
        assert_eq!(Evens(0).next(), Some(LENGTH));
        assert_eq!(elsewhere::Walk::walk(&vec![1], 2, 'x', LENGTH), (2, 'x'));
        let node = list(LENGTH);
        assert_eq!(node.to_string().len() as u64, LENGTH);
        node.into_sum(0);
    });
}
