use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Mutex;

use tailwise::tailrec;

struct Span(u64);

impl Drop for Span {
    fn drop(&mut self) {}
}

enum List {
    Nil,
    Cons(Span, Box<List>),
}

#[tailrec]
fn shadowed(lock: &Mutex<Vec<u64>>) {
    let items = lock.lock().unwrap();
    let items = items.len();
    if items > 0 {
        shadowed(lock)
    }
}

#[tailrec]
fn temporary(cell: &RefCell<Vec<u64>>) {
    match cell.borrow_mut().pop() {
        Some(_) => temporary(cell),
        None => {}
    }
}

#[tailrec]
fn inside(n: u64) {
    let mut spans = Vec::new();
    if n > 0 {
        spans.push(Some((n, Box::new(Span(n)))));
        inside(n - 1)
    }
}

#[tailrec]
fn never_read(n: u64) {
    let _count = Rc::new(n);
    if n > 0 {
        never_read(n - 1)
    }
}

#[tailrec]
fn left_behind(list: List) {
    if let List::Cons(_, rest) = list {
        left_behind(*rest)
    }
}

#[tailrec]
fn copied_out(span: Span) {
    match span {
        Span(0) => {}
        Span(n) => copied_out(Span(n - 1)),
    }
}

#[tailrec]
fn dangling(parent: Weak<u64>) {
    let node = Rc::new(parent.strong_count() as u64);
    if *node < 3 {
        dangling(Rc::downgrade(&node))
    }
}

#[tailrec]
fn lent(text: &str) {
    let longer = format!("{text}!");
    if longer.len() < 9 {
        lent(&longer)
    }
}

#[tailrec]
fn lent_temporary(text: &str) {
    if text.len() > 1 {
        lent_temporary(&text.len().to_string())
    }
}

#[tailrec]
fn pinned(n: u64) {
    let span = std::pin::pin!(Span(n));
    if span.0 > 0 {
        pinned(n - 1)
    }
}

#[tailrec]
fn in_a_macro(n: u64) {
    if n > 0 {
        in_a_macro(dbg!(Span(n).0) - 1)
    }
}

impl std::ops::Add<u64> for &Span {
    type Output = Span;

    fn add(self, n: u64) -> Span {
        Span(self.0 + n)
    }
}

#[tailrec]
fn from_an_operator(n: u64, base: &Span) {
    if n > 9 {
        from_an_operator((base + 1).0, base)
    }
}

#[tailrec]
fn only_looks_consumed(n: u64, pair: &std::sync::Mutex<[u64; 2]>) {
    let locked = pair.lock().unwrap();
    if locked.into_iter().sum::<u64>() < n {
        only_looks_consumed(n - 1, pair)
    }
}

#[tailrec]
fn extended_from_a_branch(n: u64) {
    let span = if n > 9 { &Span(9) } else { &Span(n) };
    if span.0 > 0 {
        extended_from_a_branch(n - 1)
    }
}

#[tailrec]
fn written_to(n: u64, out: &std::sync::Mutex<String>) {
    use std::fmt::Write;
    match write!(out.lock().unwrap(), "{n}") {
        Ok(()) if n > 0 => written_to(n - 1, out),
        _ => {}
    }
}

fn main() {}
