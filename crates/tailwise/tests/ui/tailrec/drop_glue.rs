//! Only a lint knows drop glue under `cargo check`, and lints come after every other error.
#![allow(dead_code)]

use std::cell::{RefCell, RefMut};

use tailwise::tailrec;

struct View<'a>(RefMut<'a, u32>);

#[tailrec]
fn in_a_struct(cell: &RefCell<u32>) {
    let view = View(cell.borrow_mut());
    if *view.0 > 0 {
        in_a_struct(cell)
    }
}

#[tailrec]
fn generic<T: Unpin>(make: fn() -> T, n: u32) {
    let made = vec![make()];
    if n > 0 && !made.is_empty() {
        generic(make, n - 1)
    }
}

#[tailrec]
fn long_tuple(n: u32) {
    let all = (n, n, n, n, String::new());
    if all.0 > 0 {
        long_tuple(n - 1)
    }
}

struct Name(String);

enum List {
    Nil,
    Cons(Name, Box<List>),
}

#[tailrec]
fn partly_moved(list: Box<List>) {
    if let List::Cons(_, rest) = *list {
        partly_moved(rest)
    }
}

fn main() {}
