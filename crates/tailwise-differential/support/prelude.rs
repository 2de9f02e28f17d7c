// The start of every program. A type must be local to take inherent methods.
use support::*;

pub struct Node<T> {
    pub v: u32,
    pub tag: T,
    pub next: Option<Box<Node<T>>>,
}

pub fn nodes(v: u32) -> Node<u8> {
    let next: Option<Box<Node<u8>>> = (v > 0).then(|| Box::new(nodes(v - 1)));
    Node { v, tag: 1, next }
}

impl<T> std::fmt::Debug for Node<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{:?}", self.v, self.next)
    }
}

pub trait Linked: std::fmt::Debug {
    fn get(&self) -> u32;
    fn set(&mut self, v: u32);
    fn after(&self) -> &Self;
    fn after_mut(&mut self) -> &mut Self;
}

impl<T> Linked for Node<T> {
    fn get(&self) -> u32 {
        self.v
    }

    fn set(&mut self, v: u32) {
        self.v = v;
    }

    fn after(&self) -> &Self {
        self.next.as_deref().unwrap_or(self)
    }

    fn after_mut(&mut self) -> &mut Self {
        match self.next {
            Some(ref mut next) => next,
            None => self,
        }
    }
}

#[derive(Debug)]
pub struct Owner(pub Held);

impl Owner {
    pub fn get(&self) -> u32 {
        self.0.get()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {}
}

pub struct Other;
