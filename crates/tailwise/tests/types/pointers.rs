//! Nodes that raw pointers lead into. `ui/deep/pointers.rs` has those that are refused.
#![deny(warnings)]
#![allow(dead_code, reason = "fields are there to be dropped")]

use std::cell::{Cell, RefCell};
use std::ptr::null;
use std::rc::{Rc, Weak};

use tailwise::{Deep, deep};

use crate::stacks::*;

/// Logs whether it is dropped at the address that it knows.
struct Hook(Cell<*const Hook>);

impl Hook {
    fn new() -> Self {
        Self(Cell::new(null()))
    }

    fn settle(&self) {
        self.0.set(self);
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        if !self.0.get().is_null() {
            drop(Noisy(u64::from(std::ptr::eq(self.0.get(), self))));
        }
    }
}

fn assert_dropped_in_place<N>(node: fn(Option<Box<N>>) -> N, hook: fn(&N) -> &Hook) {
    let build = || {
        (0..DEPTH).fold(None, |next, _| {
            let node = Box::new(node(next));
            hook(&node).settle();
            Some(node)
        })
    };
    assert!(on_small_stack(|| drops(build)) == vec![1; DEPTH as usize]);
}

#[test]
fn what_the_derive_takes_drops_in_place() {
    #[derive(deep::Drop)]
    #[deep(leaf = WithLeaf(Hook::new(), None))]
    struct WithLeaf(Hook, Option<Box<Self>>);
    #[derive(deep::Drop)]
    struct LinkFirst(Option<Box<Self>>, Hook);
    #[derive(deep::Drop)]
    struct Emptied(Vec<Hook>, Option<Hook>, Option<Box<Self>>);
    struct Wrapped(Hook, Option<Deep<Box<Self>>>);

    assert_dropped_in_place(|next| WithLeaf(Hook::new(), next), |it| &it.0);
    assert_dropped_in_place(|next| LinkFirst(next, Hook::new()), |it| &it.1);
    assert_dropped_in_place(
        |next| Emptied(Vec::new(), Some(Hook::new()), next),
        |it| it.1.as_ref().unwrap(),
    );
    assert_dropped_in_place(|next| Wrapped(Hook::new(), next.map(Deep::new)), |it| &it.0);
}

#[test]
fn nodes_may_move_where_nothing_could_tell() {
    #[derive(deep::Drop)]
    enum NoDestructors {
        Leaf(*const u8),
        Fork(Box<Self>, Box<Self>),
    }
    #[derive(deep::Drop)]
    struct Counted<'a>(
        Noisy,
        Rc<RefCell<Noisy>>,
        Weak<Self>,
        &'a Cell<u8>,
        Option<Rc<Self>>,
    );
    struct Name(Rc<str>);
    #[derive(deep::Drop)]
    #[deep(may_move)]
    struct Vouched(Noisy, Name, Option<Box<Self>>);

    let list = || {
        (0..DEPTH).fold(None, |next, n| {
            Some(Box::new(Vouched(Noisy(n), Name("".into()), next)))
        })
    };
    assert!(
        on_small_stack(|| drops(list))
            .into_iter()
            .eq((0..DEPTH).rev())
    );
}
