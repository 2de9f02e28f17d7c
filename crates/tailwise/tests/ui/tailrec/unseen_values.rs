//! What a frame holds, though it has no name or seems to be gone.

use std::fmt::Debug;

use tailwise::tailrec;

struct Span(u64);

impl Drop for Span {
    fn drop(&mut self) {}
}

impl Span {
    fn into_number(&self) -> u64 {
        self.0
    }
}

const SPAN: Span = Span(1);

macro_rules! enter {
    () => {
        let _span = Span(0);
    };
}

macro_rules! size {
    () => {
        Span(1).0
    };
}

#[tailrec]
fn constant(n: u64) {
    constant(n - SPAN.0)
}

#[tailrec]
fn statement_macro(n: u64) {
    enter!();
    statement_macro(n)
}

#[tailrec]
fn expression_macro(n: u64) {
    expression_macro(n - size!())
}

#[tailrec]
fn object(shown: Box<dyn Debug>) {
    object(Box::new(format!("{shown:?}")))
}

#[tailrec]
fn generic<T: Debug>(make: fn() -> T, n: u32) {
    let made = vec![make()];
    if n > 0 && !made.is_empty() {
        generic(make, n - 1)
    }
}

#[tailrec]
fn only_named_like_a_move(span: Span) {
    only_named_like_a_move(Span(span.into_number()))
}

#[tailrec]
fn moved_in_another_build(span: Span) {
    #[cfg(any())]
    drop(span);
    moved_in_another_build(Span(0))
}

#[tailrec]
fn waiting_operand(n: u64) {
    drop((Span(n), if n > 0 { return waiting_operand(n - 1) }));
}

#[tailrec]
fn iterator(spans: &mut Vec<u64>, other: &mut Vec<u64>) {
    for _ in spans.drain(..) {
        return iterator(other, Box::leak(Box::default()));
    }
}

#[tailrec]
fn captured_by_a_temporary(span: Span) {
    let call = |_: &dyn Fn() -> u64| 0;
    captured_by_a_temporary(Span(call(&move || span.into_number())))
}

#[tailrec]
mod crossing {
    pub struct Parser;

    impl Parser {
        fn list(&self, n: u32) {
            item(self, n)
        }
    }

    pub fn item(parser: &Parser, n: u32) {
        if n > 9 { item(parser, n - 2) } else { parser.list(n - 1) }
    }
}

fn main() {}
