//! Recursion that only rustc can see is never left on the stack.

use std::cell::RefCell;
use std::fmt;

use tailwise::cps;

macro_rules! again {
    ($n:expr) => {
        hidden($n - 1)
    };
}

#[cps]
fn hidden(n: u32) -> u32 {
    if n == 0 { 0 } else { hidden(0) + again!(n) }
}

struct Tree(Vec<Tree>, Option<Box<Tree>>, RefCell<String>);

#[cps]
impl Tree {
    fn size(&self) -> usize {
        let below: usize = self.0.iter().map(|child| child.size()).sum();
        below + if let Some(next) = &self.1 { next.size() } else { 0 }
    }

    fn len(&self) -> usize {
        let mut total = if let Some(next) = &self.1 { next.len() } else { 0 };
        for child in &self.0 {
            total += child.2.borrow().get(if total > 9 { break } else { 1.. }).unwrap().len();
        }
        total
    }

    fn visit<T>(&self, _: T) {}
}

#[cps]
impl fmt::Display for Tree {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.1 {
            Some(boxed) => boxed.fmt(out),
            None => Ok(()),
        }
    }
}

trait Visit {
    fn visit<T>(&self, with: T);
}

#[cps]
impl Visit for Tree {
    fn visit<T>(&self, with: T) {
        self.visit(with);
    }
}

trait Depth {
    fn depth(&self) -> u32;
}

struct Layer(Box<dyn Depth>);

#[cps]
impl Depth for Layer {
    fn depth(&self) -> u32 {
        self.0.depth() + 1
    }
}

mod other {
    pub fn taken(n: u32) -> u32 {
        n
    }
}

#[cps]
fn taken(n: u32) -> u32 {
    use other::*;
    taken(n) + 1
}

struct Walker;

trait Stride<Unit> {
    fn stride<const BY: u32>(self, n: Unit) -> u32;
}

#[tailwise::cps]
impl Stride<u32> for Walker {
    fn stride<const BY: u32>(self, n: u32) -> u32 {
        match n {
            0 => 0,
            1 => self.stride::<BY>(0),
            _ => 1 + Stride::stride::<BY>(Walker, n - BY),
        }
    }
}

fn main() {}
