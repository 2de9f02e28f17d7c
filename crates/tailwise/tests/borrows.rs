//! Borrows that the plain function allows, and that a loop or a proof of a tail call could make last too long.
#![deny(warnings)]
#![forbid(unsafe_code)]

#[path = "support/stacks.rs"]
mod stacks;

#[derive(Debug, PartialEq, tailwise::deep::Drop)]
struct Node {
    key: u32,
    left: Link,
    right: Link,
}

type Link = Option<Box<Node>>;

fn leaf(key: u32) -> Link {
    Some(Box::new(Node {
        key,
        left: None,
        right: None,
    }))
}

macro_rules! functions {
    ($module:ident $(#[$attribute:meta])?) => {
        mod $module {
            use super::*;

            $(#[$attribute])?
            fn guarded(slot: &mut Link, key: u32) {
                match slot {
                    Some(node) if key < node.key => guarded(&mut node.left, key),
                    Some(node) if key > node.key => guarded(&mut node.right, key),
                    Some(node) => node.key = key,
                    None => *slot = leaf(key),
                }
            }

            $(#[$attribute])?
            fn returning_early(slot: &mut Link, key: u32, visits: &mut [u32]) -> Result<(), &'static str> {
                if let (Some(node), [count, rest @ ..]) = (slot.as_deref_mut(), &mut *visits) {
                    *count += 1;
                    if key != node.key {
                        let child = if key < node.key { &mut node.left } else { &mut node.right };
                        return returning_early(child, key, rest);
                    }
                }
                visits.fill(0);
                slot.get_or_insert(leaf(key).ok_or("no leaf")?);
                Ok(())
            }

            pub struct Chain(pub u32, pub Option<Box<Chain>>);

            impl Chain {
                $(#[$attribute])?
                fn insert(&mut self, key: u32) -> Option<u32> {
                    match &mut self.1 {
                        Some(next) if next.0 < key => next.insert(key),
                        _ => {
                            self.1 = Some(Box::new(Chain(key, self.1.take())));
                            Some(self.0)
                        }
                    }
                }

                $(#[$attribute])?
                fn count_along(&mut self, slot: &mut Link) {
                    self.0 += 1;
                    match slot {
                        Some(node) if node.key > 0 => self.count_along(&mut node.left),
                        _ => *slot = leaf(0),
                    }
                }

                $(#[$attribute])?
                fn last(&mut self, seen: &mut [u32]) -> &mut u32 {
                    let (first, rest) = seen.split_at_mut(seen.len().min(1));
                    first.fill(self.0);
                    match self.1 {
                        Some(ref mut next) => next.last(rest),
                        None => &mut self.0,
                    }
                }
            }

            $(#[$attribute])?
            mod turns {
                use super::*;

                pub(super) fn go_left(slot: &mut Link, key: u32) {
                    match slot {
                        Some(node) if node.key != key => go_right(&mut node.left, key),
                        _ => *slot = leaf(key),
                    }
                }

                fn go_right(slot: &mut Link, key: u32) {
                    match slot {
                        Some(node) if node.key != key => go_left(&mut node.right, key),
                        _ => *slot = leaf(key),
                    }
                }
            }

            $(#[$attribute])?
            fn sieve(numbers: Vec<u32>, mut primes: Vec<u32>) -> Vec<u32> {
                let Some(&prime) = numbers.first() else { return primes };
                primes.push(prime);
                sieve(numbers.into_iter().filter(|n| n % prime != 0).collect(), primes)
            }

            /// All that the functions make of `keys`.
            pub fn run(keys: &[u32]) -> String {
                let (mut trees, mut chain, mut seen) = ([None, None, None], Chain(0, None), [0; 64]);
                let mut before = Vec::new();
                for &key in keys {
                    guarded(&mut trees[0], key);
                    returning_early(&mut trees[1], key, &mut seen).unwrap();
                    turns::go_left(&mut trees[2], key);
                    before.push(chain.insert(key));
                }
                chain.count_along(&mut trees[0]);
                let last = *chain.last(&mut seen);
                format!("{:?}", (trees, before, last, seen, sieve((2..200).collect(), Vec::new())))
            }

            #[allow(dead_code)]
            pub(super) fn insert(slot: &mut Link, key: u32) {
                guarded(slot, key);
            }
        }
    };
}

functions!(plain);
functions!(looped #[tailwise::tailrec]);
functions!(on_heap #[tailwise::cps]);

#[test]
fn inserts_and_the_sieve_do_what_the_plain_ones_do() {
    let keys: Vec<u32> = (1..60).map(|n| n * 37 % 41).collect();
    assert_eq!(looped::run(&keys), plain::run(&keys));
    assert_eq!(on_heap::run(&keys), plain::run(&keys));
}

#[test]
fn an_insert_takes_no_stack() {
    for insert in [looped::insert, on_heap::insert] {
        let mut tree = (1..=100_000).fold(None, |left, key| {
            Some(Box::new(Node {
                key,
                left,
                right: None,
            }))
        });
        stacks::on_small_stack(|| insert(&mut tree, 0));
        let keys = std::iter::successors(tree.as_deref(), |node| node.left.as_deref())
            .map(|node| node.key);
        assert!(keys.eq((0..=100_000).rev()));
    }
}
