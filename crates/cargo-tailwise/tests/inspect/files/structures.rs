use std::fmt;
use std::sync::Mutex;

#[derive(Debug)]
enum List {
    Nil,
    Cons(u32, Box<List>),
}
use List::{Cons, Nil};

fn range(n: u32) -> List {
    if n == 0 { Nil } else { Cons(n, Box::new(range(n - 1))) }
}

impl List {
    fn len(&self) -> usize {
        match self {
            Nil => 0,
            Cons(_, rest) => 1 + rest.len(),
        }
    }
}

struct Tree {
    name: String,
    children: Vec<Tree>,
}

impl Tree {
    fn full(depth: u32) -> Tree {
        let mut children = Vec::new();
        for _ in 0..2.min(depth * 2) {
            children.push(Tree::full(depth - 1));
        }
        Tree { name: depth.to_string(), children }
    }

    fn len(&self) -> usize {
        self.children.len()
    }

    fn size(&self) -> usize {
        1 + self.children.iter().map(|child| child.size()).sum::<usize>()
    }
}

struct Name(String);

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

fn locked(locks: &[Mutex<u32>]) {
    let Some((first, rest)) = locks.split_first() else { return };
    let mut guard = first.lock().unwrap();
    *guard += 1;
    locked(rest)
}

fn named(n: u32) -> usize {
    let name = n.to_string();
    if name.len() == 1 { 1 } else { named(n / 10) }
}

fn hanoi(n: u32, from: char, to: char, via: char) {
    if n > 1 {
        hanoi(n - 1, from, via, to);
    }
    println!("{from} to {to}");
    if n > 1 {
        hanoi(n - 1, via, to, from);
    }
}

fn sort(mut items: Vec<u32>) -> Vec<u32> {
    if items.len() < 2 {
        return items;
    }
    let right = sort(items.split_off(items.len() / 2));
    let mut all = sort(items);
    all.extend(right);
    all.sort();
    all
}

fn echo(text: &str, times: u32) -> String {
    if times == 0 { text.to_owned() } else { echo(text, times - 1) }
}

trait Shape {
    fn area(&self) -> u32;
}

struct Stack(Vec<Box<dyn Shape>>);

impl Shape for Stack {
    fn area(&self) -> u32 {
        self.0.iter().map(|shape| shape.area()).sum()
    }
}

fn outer(list: &List) -> u32 {
    list.inner()
}

impl List {
    fn inner(&self) -> u32 {
        match self {
            Nil => 0,
            Cons(first, rest) => (*first).max(outer(rest)),
        }
    }
}
