//! Random trees with shared nodes, weak pointers and panics, whose types have no leaf to swap in.
#![deny(warnings)]

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tailwise::deep;

use crate::stacks::*;

/// Logs its drop, with whether the node that it watches is alive and whether the thread is panicking.
struct Value {
    number: u64,
    watched: Box<dyn Fn() -> bool>,
    fails: bool,
}

impl Drop for Value {
    fn drop(&mut self) {
        let sees = 2 * u64::from((self.watched)()) + u64::from(std::thread::panicking());
        drop(Noisy(self.number * 10 + sees));
        if self.fails {
            std::panic::resume_unwind(Box::new(()));
        }
    }
}

/// For each node, the earlier nodes that are its children and the one that it watches.
type Recipe = Vec<(Vec<prop::sample::Index>, prop::sample::Index)>;

macro_rules! shapes {
    ($module:ident $(, #[$derive:meta])?) => {
        #[allow(dead_code)]
        mod $module {
            use super::*;

            $(#[$derive])?
            struct Node<T> {
                first: Option<Rc<RefCell<Self>>>,
                value: T,
                middle: Vec<Rc<RefCell<Self>>>,
                back: Weak<RefCell<Self>>,
                last: Option<Rc<RefCell<Self>>>,
            }

            $(#[$derive])?
            enum Tree<T> {
                Leaf(T),
                Pair(Arc<Tree<T>>, Arc<Tree<T>>),
                Named(T, (Arc<Tree<T>>, Arc<Tree<T>>), String),
            }

            /// Drops the nodes, the last one last, so that many are only held by others.
            pub fn nodes(recipe: &Recipe, failing: usize) {
                let mut all: Vec<Rc<RefCell<Node<Value>>>> = Vec::new();
                for (number, (children, watched)) in recipe.iter().enumerate() {
                    let mut middle: Vec<_> = (children.iter().filter(|_| number > 0)).map(|it| it.get(&all).clone()).collect();
                    let back = if number > 0 { Rc::downgrade(watched.get(&all)) } else { Weak::new() };
                    let seen = back.clone();
                    let watched = Box::new(move || seen.upgrade().is_some());
                    let value = Value { number: number as u64, watched, fails: number == failing };
                    let (first, last) = (if number % 3 == 0 { middle.pop() } else { None }, middle.pop());
                    all.push(Rc::new(RefCell::new(Node { first, value, middle, back, last })));
                }
            }

            #[allow(clippy::arc_with_non_send_sync)]
            pub fn trees(recipe: &Recipe, failing: usize) {
                let mut weak = Vec::new();
                let mut all: Vec<Arc<Tree<Value>>> = Vec::new();
                for (number, (children, watched)) in recipe.iter().enumerate() {
                    weak.extend((number > 0).then(|| Arc::downgrade(watched.get(&all))));
                    let value = || Value { number: number as u64, watched: Box::new(|| false), fails: number == failing };
                    let child = |index: usize| children[index].get(&all).clone();
                    all.push(Arc::new(match children.len() * number.min(1) {
                        0 | 1 => Tree::Leaf(value()),
                        2 => Tree::Pair(child(0), child(1)),
                        _ => Tree::Named(value(), (child(0), child(1)), String::new()),
                    }));
                }
            }
        }
    };
}

shapes!(plain);
shapes!(guarded, #[derive(deep::Drop)]);

fn recipes() -> impl Strategy<Value = Recipe> {
    prop::collection::vec(
        (
            prop::collection::vec(any::<prop::sample::Index>(), 0..5),
            any::<prop::sample::Index>(),
        ),
        1..12,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn shared_nodes_go_in_the_plain_order(recipe in recipes(), failing in 0..40usize) {
        let guarded = on_small_stack(|| (drops(|| guarded::nodes(&recipe, failing)), drops(|| guarded::trees(&recipe, failing))));
        prop_assert_eq!(guarded, (drops(|| plain::nodes(&recipe, failing)), drops(|| plain::trees(&recipe, failing))));
    }
}

#[test]
fn a_tree_that_shares_both_children_at_every_level() {
    #[derive(deep::Drop)]
    enum Tree<T> {
        Leaf(T),
        Fork(Rc<Self>, Rc<Self>),
    }
    let build = || {
        (0..DEPTH).fold(Rc::new(Tree::Leaf(Noisy(1))), |half, _| {
            Rc::new(Tree::Fork(half.clone(), half))
        })
    };
    assert_eq!(on_usual_stack(|| drops(build)), [1]);
}

#[test]
fn arcs_to_one_child_beside_a_weak_pointer() {
    #[derive(deep::Drop)]
    enum Term<T> {
        Leaf(T),
        Sum(T, Vec<Arc<Self>>),
        Product(Box<Self>, Arc<Self>),
    }
    type Shape = fn(u64, Arc<Term<Noisy>>) -> Term<Noisy>;
    let shapes: [Shape; 3] = [
        |n, child| Term::Sum(Noisy(n), vec![child; 2]),
        |n, child| Term::Sum(Noisy(n), vec![child; 5]),
        |n, child| Term::Product(Box::new(Term::Sum(Noisy(n), vec![child.clone()])), child),
    ];
    for shape in shapes {
        let mut interned = Vec::new();
        let term = (1..DEPTH / 4).fold(Arc::new(Term::Leaf(Noisy(0))), |child, n| {
            interned.push(Arc::downgrade(&child));
            Arc::new(shape(n, child))
        });
        assert!(
            on_small_stack(|| drops(|| drop(term)))
                .into_iter()
                .eq((0..DEPTH / 4).rev())
        );
        assert!(interned.iter().all(|weak| weak.strong_count() == 0));
    }
}

#[test]
fn threads_that_upgrade_a_child_of_two_arcs_drop_each_value_once() {
    #[derive(deep::Drop)]
    struct Square<T>(T, Option<(Arc<Self>, Arc<Self>)>);
    let (count, mut weak) = (Arc::new(()), Vec::new());
    let square = (0..DEPTH / 4).fold(Arc::new(Square(count.clone(), None)), |root, _| {
        weak.push(Arc::downgrade(&root));
        Arc::new(Square(count.clone(), Some((root.clone(), root))))
    });
    std::thread::scope(|scope| {
        scope.spawn(|| weak.iter().rev().for_each(|root| drop(root.upgrade())));
        on_small_stack(|| drop(square));
    });
    assert_eq!(Arc::strong_count(&count), 1);
}

#[test]
fn threads_that_share_a_list_drop_each_value_once() {
    #[derive(deep::Drop)]
    struct Cell<T>(T, Option<Arc<Mutex<Cell<T>>>>);
    let count = Arc::new(());
    let mut weak = Vec::new();
    let list = (0..DEPTH / 4).fold(None, |rest, _| {
        let cell = Arc::new(Mutex::new(Cell(count.clone(), rest)));
        weak.push(Arc::downgrade(&cell));
        Some(cell)
    });
    std::thread::scope(|scope| {
        scope.spawn(|| weak.iter().rev().for_each(|cell| drop(cell.upgrade())));
        on_small_stack(|| drop(list));
    });
    assert_eq!(Arc::strong_count(&count), 1);
}

#[test]
fn other_collections() {
    #[derive(deep::Drop)]
    struct Node<T>(
        T,
        BTreeMap<String, Self>,
        VecDeque<Self>,
        Option<Box<[Self; 1]>>,
        Box<[Self]>,
    );
    let node = |n| Node(Noisy(n), [].into(), [].into(), None, [].into());
    let build = || {
        (1..DEPTH / 2).fold(node(0), |inner, n| {
            let mut outer = node(n);
            match n % 4 {
                0 => outer.1 = [(String::new(), inner)].into(),
                1 => outer.2 = [inner].into(),
                2 => outer.3 = Some(Box::new([inner])),
                _ => outer.4 = [inner].into(),
            }
            outer
        })
    };
    assert!(
        on_small_stack(|| drops(build))
            .into_iter()
            .eq((0..DEPTH / 2).rev())
    );
}

#[test]
fn a_pinned_parameter_is_dropped_where_it_is() {
    struct Pinned(std::cell::Cell<usize>, PhantomPinned);
    impl Drop for Pinned {
        fn drop(&mut self) {
            drop(Noisy(u64::from(self.0.get() == (&raw const *self).addr())));
        }
    }
    #[derive(deep::Drop)]
    #[allow(dead_code)]
    enum Swapped<T> {
        Done,
        Wait(T, Box<Self>),
    }
    #[derive(deep::Drop)]
    struct Emptied<T>(Option<T>, Option<Box<Self>>);
    #[derive(deep::Drop)]
    struct TakenApart<T>(T, Option<Box<Self>>);

    let new = || Pinned(0.into(), PhantomPinned);
    let register = |pinned: &Pinned| pinned.0.set((&raw const *pinned).addr());
    let in_place = on_small_stack(|| {
        drops(|| {
            let swapped = Box::pin(Swapped::Wait(new(), Box::new(Swapped::Done)));
            let emptied = Box::pin(Emptied(Some(new()), None));
            let taken = Box::pin(TakenApart(
                Some(new()),
                Some(Box::new(TakenApart(None, None))),
            ));
            if let Swapped::Wait(pinned, _) = &*swapped {
                register(pinned);
            }
            emptied.0.iter().chain(&taken.0).for_each(register);
        })
    });
    assert_eq!(in_place, [1, 1, 1]);
}

#[test]
fn auto_traits_stay_as_they_were() {
    struct Private;
    mod public {
        #[derive(tailwise::deep::Drop)]
        #[allow(dead_code)]
        pub struct Node<'a, T: Send>(Private<'a>, T, Vec<Self>);
        struct Private<'a>(#[allow(dead_code)] std::borrow::Cow<'a, str>);
    }
    fn has<T: UnwindSafe + RefUnwindSafe + Send + Sync + Unpin>() {}
    has::<public::Node<'_, Private>>();

    // Were the trait implemented, the call would be ambiguous.
    trait Lacks<Which> {
        fn holds() -> bool {
            true
        }
    }
    impl<T> Lacks<()> for T {}
    impl<T: RefUnwindSafe> Lacks<u8> for T {}
    assert!(public::Node::<RefCell<u8>>::holds());
}
