//! Calls under constructors.

#[path = "constructors/failures.rs"]
mod failures;

use std::rc::Rc;

use proptest::prelude::*;
use tailwise::tailrec;

use self::List::{Cons, Nil};
use crate::stacks::{Noisy, drops, on_small_stack};
use crate::{allocations, seeded};

const LENGTH: u64 = 300_000;

#[derive(Clone, Debug, PartialEq)]
pub enum List<T> {
    Nil,
    Cons(T, Box<List<T>>),
}

fn list<T>(items: impl DoubleEndedIterator<Item = T>) -> List<T> {
    items.rfold(Nil, |rest, item| Cons(item, Box::new(rest)))
}

fn into_vec<T>(mut list: List<T>) -> Vec<T> {
    let mut items = Vec::new();
    while let Cons(item, rest) = list {
        items.push(item);
        list = *rest;
    }
    items
}

#[derive(Debug, PartialEq)]
pub struct Node {
    left: Tree,
    key: u8,
    right: Tree,
}

pub type Tree = Option<Box<Node>>;

#[derive(Debug, PartialEq)]
pub enum Shared {
    Leaf,
    Branch {
        left: Rc<Shared>,
        key: u8,
        right: Rc<Shared>,
    },
}

pub enum Path {
    End,
    Fork(#[allow(dead_code)] Noisy, Box<Path>, Box<Path>),
}

twins! {
    #[tailrec(accumulate)]
    pub fn map<A, B>(list: &List<A>, f: &mut impl FnMut(&A) -> B) -> List<B> {
        match list {
            Nil => Nil,
            Cons(first, rest) => Cons(f(first), Box::new(map(rest, f))),
        }
    }

    #[tailrec(accumulate, drop_early(list))]
    pub fn filter<T>(list: List<T>, keep: fn(&T) -> bool) -> List<T> {
        match list {
            List::Cons(first, rest) if keep(&first) => List::Cons(first, Box::new(filter(*rest, keep))),
            List::Cons(_, rest) => filter(*rest, keep),
            List::Nil => List::Nil,
        }
    }

    #[tailrec(accumulate)]
    pub fn append<T>(front: List<T>, back: List<T>) -> List<T> {
        match front {
            Nil => back,
            Cons(first, rest) => Cons(first, Box::new(append(*rest, back))),
        }
    }

    #[tailrec(accumulate)]
    pub fn merge<T: Ord>(a: List<T>, b: List<T>) -> List<T> {
        match (a, b) {
            (Nil, rest) | (rest, Nil) => rest,
            (Cons(x, xs), Cons(y, ys)) if x <= y => Cons(x, Box::new(merge(*xs, Cons(y, ys)))),
            (a, Cons(y, ys)) => Cons(y, Box::new(merge(a, *ys))),
        }
    }

    #[tailrec(accumulate, drop_early(node))]
    pub fn insert(tree: Tree, key: u8) -> Tree {
        match tree {
            None => Some(Box::new(Node { left: None, key, right: None })),
            Some(node) if key < node.key => Some(Box::new(Node { left: insert(node.left, key), ..*node })),
            Some(node) => Some(Box::new(Node { left: node.left, key: node.key, right: insert(node.right, key) })),
        }
    }

    #[tailrec(accumulate)]
    pub fn insert_shared(tree: &Shared, new: u8) -> Shared {
        match tree {
            Shared::Leaf => Shared::Branch { left: Rc::new(Shared::Leaf), key: new, right: Rc::new(Shared::Leaf) },
            Shared::Branch { left, key, right } if new < *key => {
                Shared::Branch { right: right.clone(), key: *key, left: Rc::new(insert_shared(left, new)) }
            }
            Shared::Branch { left, key, right } => {
                Shared::Branch { left: left.clone(), key: *key, right: Rc::new(insert_shared(right, new)) }
            }
        }
    }

    #[tailrec(accumulate)]
    pub fn count_to(n: u64, end: u64, fails: bool) -> Result<List<Noisy>, u64> {
        match n {
            u64::MAX => Ok(Nil),
            _ if n >= end && fails => Err(n),
            _ if n >= end => panic!("at the end"),
            _ if n % 3 == 0 => Ok(Cons(Noisy(n), Box::new(Cons(Noisy(n + 1), Box::new(count_to(n + 2, end, fails)?))))),
            _ => Ok(Cons(Noisy(n), Box::new(count_to(n + 1, end, fails)?))),
        }
    }

    #[tailrec(accumulate)]
    pub fn zigzag(n: u64) -> Path {
        match n {
            u64::MAX => Path::End,
            0 => panic!("at the end"),
            _ if n % 3 == 0 => Path::Fork(Noisy(n), Box::new(zigzag(n - 1)), Box::new(Path::End)),
            _ => Path::Fork(Noisy(n), Box::new(Path::End), Box::new(zigzag(n - 1))),
        }
    }
}

proptest! {
    #![proptest_config(seeded())]
    #[test]
    fn lists_and_trees_are_the_plain_ones(a: Vec<u8>, b: Vec<u8>) {
        macro_rules! results {
            ($version:ident) => {{
                use $version::*;
                let (x, y, mut seen) = (list(a.iter().copied()), list(b.iter().copied()), Vec::new());
                let mapped = map(&x, &mut |item| { seen.push(*item); seen.len() });
                let lists = [filter(x.clone(), |item| item % 3 > 0), append(x.clone(), y.clone()), merge(x, y)];
                let trees = (a.iter().copied().fold(None, insert), b.iter().fold(Shared::Leaf, |tree, key| insert_shared(&tree, *key)));
                (mapped, seen, lists, trees)
            }};
        }
        prop_assert_eq!(results!(lowered), results!(plain));
    }
}

#[test]
fn long_lists_take_constant_stack_and_only_their_cells() {
    on_small_stack(|| {
        let numbers = list(0..LENGTH);
        let (doubled, usage) = allocations::measure(|| lowered::map(&numbers, &mut |n| n * 2));
        assert_eq!(usage.allocations as u64, LENGTH);
        let merged = lowered::merge(lowered::filter(numbers, |n| n % 2 == 1), doubled);
        let all = into_vec(lowered::append(merged, list([u64::MAX].into_iter())));
        assert_eq!(all.len() as u64, LENGTH / 2 + LENGTH + 1);
        assert!(all.is_sorted());
    });
}

#[test]
fn an_unfinished_value_drops_as_the_plain_frames_would() {
    for end in 0..8 {
        for fails in [true, false] {
            assert_eq!(
                drops(|| lowered::count_to(0, end, fails)),
                drops(|| plain::count_to(0, end, fails))
            );
        }
        assert_eq!(drops(|| lowered::zigzag(end)), drops(|| plain::zigzag(end)));
    }
}

#[test]
fn a_long_unfinished_value_drops_in_constant_stack() {
    on_small_stack(|| {
        assert!(
            drops(|| lowered::count_to(0, LENGTH, false))
                .into_iter()
                .eq((0..LENGTH).rev())
        );
        assert!(drops(|| lowered::zigzag(LENGTH)).into_iter().eq(1..=LENGTH));
    });
}

#[test]
fn large_cells_on_a_usual_stack() {
    const SIZE: usize = 100_000;
    #[expect(clippy::large_enum_variant)]
    pub enum Pages {
        End,
        Page([u8; SIZE], Box<Pages>),
    }
    macro_rules! count {
        ($(#[$attribute:meta])?) => {{
            $(#[$attribute])?
            fn pages(n: u8, fails: bool) -> Option<Pages> {
                match n {
                    0 if fails => None,
                    0 => Some(Pages::End),
                    _ => Some(Pages::Page([n; SIZE], Box::new(pages(n - 1, fails)?))),
                }
            }
            let last = |fails| match &pages(1, fails) {
                Some(Pages::Page(page, rest)) => Some((page[SIZE - 1], matches!(**rest, Pages::End))),
                _ => None,
            };
            crate::stacks::on_usual_stack(|| [false, true].map(last))
        }};
    }
    assert_eq!(count!(#[tailrec(accumulate)]), count!());
}
