//! After an `Err`, a `None` or a panic, destructors run as in the plain function: none for a cell.
#![forbid(unsafe_code)]
#![allow(dead_code, reason = "the fields are there to be dropped")]

use std::rc::Rc;

use tailwise::tailrec;

use crate::stacks::{Noisy, drops, on_small_stack};

/// Logs its own drop, for every variant.
pub enum Loud {
    End,
    One(Noisy, Box<Loud>),
    Late(Rc<Loud>, (Noisy, Noisy), Option<Noisy>, Box<Loud>),
    Named { a: Noisy, b: Noisy, next: Box<Loud> },
    Fork(Box<Loud>, Box<Loud>),
}

impl Drop for Loud {
    fn drop(&mut self) {
        drop(Noisy(if matches!(self, Self::End) {
            1000
        } else {
            2000
        }));
    }
}

#[derive(tailwise::deep::Drop)]
pub enum Long {
    End,
    Cell(Noisy, Box<Long>),
}

pub struct Node<K> {
    right: Option<Box<Node<K>>>,
    label: Noisy,
    left: Option<Box<Node<K>>>,
    key: K,
}

pub struct Link {
    next: Option<Box<Link>>,
    id: u64,
    weight: u64,
}

impl Drop for Link {
    fn drop(&mut self) {
        drop(Noisy(self.id));
    }
}

pub struct Bomb(Noisy);

impl Drop for Bomb {
    fn drop(&mut self) {
        assert!(self.0.0 != 2, "in a destructor");
    }
}

pub enum Bombs {
    End,
    Two(Bomb, Noisy, Box<Bombs>),
}

const CONSTANT: Noisy = Noisy(3000);

/// Succeeds, fails or panics.
fn end(how: u8) -> Option<()> {
    assert!(how != 2, "at the end");
    (how == 0).then_some(())
}

fn tree(depth: u64) -> Option<Box<Node<Noisy>>> {
    let (right, left) = (depth > 0).then(|| (tree(depth - 1), tree(depth - 1)))?;
    Some(Box::new(Node {
        right,
        label: Noisy(depth),
        left,
        key: Noisy(10 + depth),
    }))
}

twins! {
    #[tailrec(accumulate)]
    pub fn loud(n: u64, how: u8) -> Option<Loud> {
        match n % 7 {
            _ if n == 0 => { end(how)?; Some(Loud::End) }
            0 => Some(Loud::One(Noisy(n), Box::new(loud(n - 1, how)?))),
            1 => Some(Loud::Named { b: Noisy(n), a: Noisy(n + 100), next: Box::new(loud(n - 1, how)?) }),
            2 => Some(Loud::Named { a: Noisy(n), b: Noisy(n + 100), next: Box::new(loud(n - 1, how)?) }),
            3 => {
                let (first, second) = (Noisy(n), Noisy(n + 100));
                Some(Loud::Late(Rc::new(loud(n - 1, how)?), (second, CONSTANT), Some(first), Box::new(Loud::End)))
            }
            4 => {
                let late = Noisy(n);
                Some(Loud::Named { b: Noisy(n + 100), next: Box::new(loud(n - 1, how)?), a: late })
            }
            // The finished sibling has the shape of an unfinished cell.
            5 => Some(Loud::Fork(Box::new(Loud::One(Noisy(n), Box::new(Loud::End))), Box::new(loud(n - 1, how)?))),
            _ => Some(Loud::One(Noisy(n), Box::new(Loud::Fork(Box::new(loud(n - 1, how)?), Box::new(Loud::End))))),
        }
    }

    #[tailrec(accumulate)]
    pub fn long(n: u64, how: u8) -> Result<Long, ()> {
        match n {
            0 => end(how).ok_or(()).and(Ok(Long::End)),
            u64::MAX => Ok(Long::End),
            _ => Ok(Long::Cell(Noisy(n), Box::new(long(n - 1, how)?))),
        }
    }

    #[tailrec(accumulate, drop_early(node))]
    pub fn walk<K>(tree: Option<Box<Node<K>>>, way: u64, how: u8) -> Option<Box<Node<K>>> {
        let Some(node) = tree else {
            end(how);
            return None;
        };
        match way % 3 {
            0 => Some(Box::new(Node { left: walk(node.left, way / 3, how), ..*node })),
            1 => Some(Box::new(Node { left: walk(node.left, way / 3, how), key: node.key, label: node.label, right: node.right })),
            _ => Some(Box::new(Node { label: node.label, right: walk(node.right, way / 3, how), ..*node })),
        }
    }

    #[tailrec(accumulate)]
    pub fn links(n: u64, model: &Link, how: u8) -> Option<Box<Link>> {
        match n % 2 {
            _ if n == 0 => end(how).and(None),
            0 => Some(Box::new(Link { next: links(n - 1, model, how), ..*model })),
            _ => Some(Box::new(Link { next: links(n - 1, model, how), id: model.id, weight: model.weight })),
        }
    }

    #[tailrec(accumulate)]
    pub fn bombs(n: u64) -> Option<Bombs> {
        match n {
            0 => None,
            u64::MAX => Some(Bombs::End),
            _ => Some(Bombs::Two(Bomb(Noisy(n)), Noisy(n + 100), Box::new(bombs(n - 1)?))),
        }
    }
}

macro_rules! assert_same_drops {
    ($($call:tt)*) => {
        assert_eq!(drops(|| lowered::$($call)*), drops(|| plain::$($call)*), stringify!($($call)*))
    };
}

#[test]
fn a_destructor_of_the_list_sees_only_the_cells_of_the_plain_function() {
    let model = Link {
        next: None,
        id: 5,
        weight: 6,
    };
    for how in 0..3 {
        // The record of 7 shapes fills its first word at 21 cells.
        for n in [0, 1, 3, 7, 20, 21, 22, 50] {
            assert_same_drops!(loud(n, how));
            assert_same_drops!(long(n, how));
            assert_same_drops!(links(n, &model, how));
        }
    }
}

#[test]
fn the_rest_of_a_node_drops_in_the_order_of_its_declaration() {
    for way in 0..27 {
        assert_same_drops!(walk(tree(3), way, 0));
        assert_same_drops!(walk(tree(3), way, 2));
    }
}

#[test]
fn the_other_cells_go_after_a_destructor_panics() {
    assert_same_drops!(bombs(4));
}

#[test]
fn a_long_list_is_taken_apart_in_constant_stack() {
    on_small_stack(|| {
        assert!(
            drops(|| lowered::long(200_000, 1))
                .into_iter()
                .eq(1..=200_000)
        );
        assert!(!drops(|| lowered::loud(200_000, 1)).is_empty());
    });
}
