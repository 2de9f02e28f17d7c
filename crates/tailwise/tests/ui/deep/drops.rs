use std::marker::PhantomPinned;
use std::rc::Rc;

use tailwise::deep;

#[derive(deep::Drop)]
struct Statement {
    next: Option<Box<Statement>>,
    kind: Kind,
}

enum Kind {
    Nothing,
    Block(Rc<Statement>),
}

#[derive(deep::Drop)]
struct Generic<'a, T> {
    head: Head<'a, T>,
    next: Vec<Self>,
}

struct Head<'a, T>(&'a T, Option<Box<Generic<'a, T>>>);

#[derive(deep::Drop)]
struct Stuck {
    next: Box<Result<Stuck, ()>>,
}

#[derive(deep::Drop)]
struct Around<K, V> {
    key: K,
    next: Option<Box<Self>>,
    value: V,
}

#[derive(deep::Drop)]
enum Unknown {
    Callback(Box<dyn Fn() + Send>),
    Pair(Box<Unknown>, Box<Unknown>),
}

#[derive(deep::Drop)]
enum Task<T> {
    Done,
    Wait(T, PhantomPinned, Box<Task<T>>),
}

#[derive(deep::Drop)]
struct Unsized<T: ?Sized>(Option<Box<Unsized<u8>>>, T);

fn main() {}
