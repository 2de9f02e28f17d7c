use std::ptr::NonNull;
use std::rc::Rc;

use tailwise::deep;

struct Hook(*const u64);

impl Drop for Hook {
    fn drop(&mut self) {}
}

struct Around(String, Hook);

#[derive(deep::Drop)]
struct List {
    id: u64,
    hook: Around,
    next: Option<Box<List>>,
}

#[derive(deep::Drop)]
enum Tree {
    Leaf(Rc<Around>),
    Fork(Box<Self>, Box<Self>),
}

#[derive(deep::Drop)]
struct Doubly<T> {
    value: T,
    previous: Option<NonNull<Self>>,
    next: Option<Box<Self>>,
}

fn main() {}
