use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use tailwise::tailrec;

#[derive(Clone, Default)]
struct Link(Rc<RefCell<Vec<Link>>>);

#[tailrec(tabulate)]
fn in_struct(n: u32) -> Link {
    if n == 0 { Link::default() } else { Link(Rc::new(vec![in_struct(n - 1), in_struct(n - 1)].into())) }
}

type Locks = Vec<Arc<Mutex<u8>>>;

#[tailrec(tabulate)]
fn behind_alias(n: u32) -> Locks {
    if n == 0 { vec![Arc::default()] } else { [behind_alias(n - 1), behind_alias(n - 1)].concat() }
}

#[derive(Clone)]
struct Shared(Arc<Mutex<u8>>);

#[tailrec(tabulate)]
fn made_here(n: u32) -> Vec<Shared> {
    if n == 0 { vec![Shared(Arc::new(Mutex::new(0)))] } else { [made_here(n - 1), made_here(n - 1)].concat() }
}

#[derive(Default)]
struct Node {
    value: Mutex<u8>,
}

#[tailrec(tabulate)]
fn in_target(n: u32) -> Vec<Arc<Node>> {
    if n == 0 { vec![Arc::default()] } else { [in_target(n - 1), in_target(n - 1)].concat() }
}

static ROOT: Node = Node { value: Mutex::new(0) };

impl Node {
    fn read(&self) -> u8 {
        *self.value.lock().unwrap()
    }
}

#[tailrec(tabulate)]
fn in_static(n: u32) -> u8 {
    if n == 0 { ROOT.read() } else { in_static(n - 1) + in_static(n - 1) }
}

#[tailrec(tabulate)]
fn generic<T: Clone + Default>(n: u32) -> Vec<T> {
    if n == 0 { vec![T::default()] } else { [generic::<T>(n - 1), generic::<T>(n - 1)].concat() }
}

fn main() {}
