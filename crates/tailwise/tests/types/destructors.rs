//! `deep::Drop` runs the destructors that drop glue runs, in the same order.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tailwise::deep;

use crate::stacks::*;

const LEVELS: u64 = 100_000;

/// A test that `$build` drops in the same order with the derive as without it.
macro_rules! same_order {
    ($test:ident, $(#[$option:meta])? { $item:item } $build:expr $(, $($helper:item)+)?) => {
        #[test]
        #[allow(dead_code, clippy::vec_box)]
        fn $test() {
            let expected = on_huge_stack(|| {
                $item
                $($($helper)+)?
                drops(|| drop($build))
            });
            let guarded = || {
                #[derive(deep::Drop)]
                $(#[$option])?
                $item
                $($($helper)+)?
                drops(|| drop($build))
            };
            assert!(expected.len() as u64 >= LEVELS);
            assert!(on_usual_stack(guarded) == expected);
            assert!(on_small_stack(guarded) == expected);
        }
    };
}

fn grown<T>(leaf: T, wrap: impl FnMut(T, u64) -> T) -> T {
    (1..=LEVELS).map(|level| 10 * level).fold(leaf, wrap)
}

same_order! {
    an_enum_with_a_unit_variant,
    { enum List<T> { Cons(T, Box<List<T>>, T), Nil } }
    grown(List::Nil, |rest, n| List::Cons(Noisy(n), Box::new(rest), Noisy(n + 1)))
}

same_order! {
    an_enum_whose_leaf_is_an_empty_container,
    { enum Tree { Leaf(Noisy), Node { name: String, children: Vec<Tree> } } }
    grown(Tree::Leaf(Noisy(0)), |tree, n| Tree::Node {
        name: n.to_string(),
        children: vec![Tree::Leaf(Noisy(n)), tree, Tree::Leaf(Noisy(n + 1))],
    })
}

same_order! {
    a_supplied_leaf,
    #[deep(leaf = Term::Name(Name))]
    { enum Term { Name(Name), Apply(Box<Term>, Noisy) } }
    grown(Term::Name(Name), |term, n| Term::Apply(Box::new(term), Noisy(n))),
    struct Name;
}

same_order! {
    a_struct_whose_value_follows_its_children,
    { struct Node { before: Option<Noisy>, next: Option<Rc<RefCell<Node>>>, value: Noisy, after: Vec<Noisy> } }
    grown(None, |next, n| Some(Rc::new(RefCell::new(
        Node { before: Some(Noisy(n)), next, value: Noisy(n + 1), after: vec![Noisy(n + 2)] }
    ))))
}

same_order! {
    a_list_whose_value_comes_first,
    { struct Node<T> { value: T, next: Option<Box<Node<T>>> } }
    grown(None, |next, n| Some(Box::new(Node { value: Noisy(n), next })))
}

same_order! {
    a_tree_whose_value_comes_first,
    { struct Node(Noisy, Option<Box<Self>>, Vec<Self>, Vec<Box<Self>>, u8); }
    grown(leaf(0), |tree, n| match n / 10 % 4 {
        0 => Node(Noisy(n), Some(Box::new(tree)), vec![], vec![], 0),
        1 => Node(Noisy(n), Some(Box::new(tree)), vec![leaf(n + 1)], vec![], 0),
        2 => Node(Noisy(n), None, vec![leaf(n + 1), tree], vec![], 0),
        _ => Node(Noisy(n), Some(Box::new(leaf(n + 1))), vec![], vec![Box::new(tree), Box::new(leaf(n + 2))], 0),
    }),
    fn leaf(n: u64) -> Node { Node(Noisy(n), None, vec![], vec![], 0) }
}

same_order! {
    aliases_and_copied_fields,
    { struct Node { span: Span, value: Option<Noisy>, next: Link } }
    grown(None, |next, n| Some(Box::new(Node { span: Span, value: Some(Noisy(n)), next }))),
    #[derive(Clone, Copy)] struct Span;
    type Link = Option<Box<Node>>;
}

same_order! {
    a_first_field_and_a_link_behind_an_alias,
    { struct Node<T> { value: T, next: Link<T> } }
    grown(None, |next, n| Some(Box::new(Node { value: Noisy(n), next }))),
    type Link<T> = Option<Box<Node<T>>>;
}

same_order! {
    a_list_through_rc,
    { struct Node { value: Noisy, next: Option<Rc<Node>> } }
    grown(None, |next, n| Some(Rc::new(Node { value: Noisy(n), next })))
}

same_order! {
    a_list_through_arc_whose_first_field_is_shared,
    { struct Node<T> { value: Arc<T>, next: Option<Arc<Self>> } }
    grown(None, |next, n| Some(Arc::new(Node { value: Arc::new(Noisy(n)), next })))
}

same_order! {
    an_enum_with_no_empty_variant,
    { enum Tree<T> { Leaf(T), Fork(Box<Tree<T>>, Box<Tree<T>>), Infix(Box<Self>, T, Box<Self>, Span) } }
    grown(leaf(0), |tree, n| Box::new(match n / 10 % 3 {
        0 => Tree::Fork(tree, leaf(n)),
        1 => Tree::Fork(leaf(n), tree),
        _ => Tree::Infix(tree, Noisy(n), leaf(n + 1), Span),
    })),
    struct Span;
    fn leaf(n: u64) -> Box<Tree<Noisy>> { Box::new(Tree::Leaf(Noisy(n))) }
}

same_order! {
    a_value_between_two_children,
    { struct Node { left: Option<Box<Node>>, value: Noisy, right: Option<Box<Node>> } }
    grown(None, |tree, n| Some(Box::new(match n / 10_000 % 2 {
        0 => Node { left: tree, value: Noisy(n), right: None },
        _ => Node { left: None, value: Noisy(n), right: tree },
    })))
}

same_order! {
    a_way_back_through_a_field_that_can_be_emptied,
    { struct Statement { next: Option<Box<Statement>>, kinds: Vec<Kind>, label: Noisy } }
    grown(Vec::new(), |kinds, n| vec![Kind(Statement { next: None, kinds, label: Noisy(n) })]),
    struct Kind(Statement);
}

same_order! {
    a_namesake_of_a_container,
    { struct Node { value: Vec<u8>, next: Option<Box<Node>> } }
    grown(None, |next, n| Some(Box::new(Node { value: Vec(0, Noisy(n)), next }))),
    struct Vec<T>(T, Noisy);
}

#[test]
#[allow(dead_code)]
fn a_way_back_through_a_field_with_the_derive() {
    #[derive(deep::Drop)]
    struct Statement {
        next: Option<Box<Statement>>,
        kind: Kind,
    }
    #[derive(deep::Drop)]
    enum Kind {
        Value(Option<Noisy>),
        Block(Box<Statement>),
    }
    let block = |kind, _| Kind::Block(Box::new(Statement { next: None, kind }));
    assert_eq!(
        on_usual_stack(|| drops(|| grown(Kind::Value(Some(Noisy(1))), block))),
        [1]
    );
}

same_order! {
    a_destructor_that_panics_in_a_type_with_no_leaf,
    { struct Node(Noisy, Bomb, Vec<Node>); }
    grown(leaf(0), |rest, n| Node(Noisy(n), Bomb(n == 5 * LEVELS), vec![rest, leaf(n + 1)])),
    fn leaf(n: u64) -> Node { Node(Noisy(n), Bomb(false), Vec::new()) }
    struct Bomb(bool);
    impl Drop for Bomb {
        fn drop(&mut self) { assert!(!self.0) }
    }
}

same_order! {
    a_destructor_that_panics_midway,
    { enum List { Cons(Noisy, Bomb, Box<List>, Noisy), Nil } }
    grown(List::Nil, |rest, n| List::Cons(Noisy(n), Bomb(n == 5 * LEVELS), Box::new(rest), Noisy(n + 1))),
    struct Bomb(bool);
    impl Drop for Bomb {
        fn drop(&mut self) { assert!(!self.0) }
    }
}

same_order! {
    during_a_panic,
    { enum List { Cons(Noisy, Box<List>), Nil } }
    fail(grown(List::Nil, |rest, n| List::Cons(Noisy(n), Box::new(rest)))),
    fn fail(_: List) -> String { panic!() }
}

#[test]
fn in_a_thread_locals_destructor() {
    static DROPPED: AtomicU64 = AtomicU64::new(0);
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            DROPPED.fetch_add(1, Ordering::Relaxed);
        }
    }
    #[derive(deep::Drop)]
    struct Node(Counted, Option<Box<Node>>);
    thread_local! {
        static LIST: RefCell<Option<Box<Node>>> = const { RefCell::new(None) };
    }
    on_small_stack(|| {
        LIST.set(grown(None, |next, _| Some(Box::new(Node(Counted, next)))));
        // The runtime's thread-local is made later, so it is gone by the time of the list's drop.
        depth(1);
    });
    assert_eq!(DROPPED.load(Ordering::Relaxed), LEVELS);
}
