use std::cell::Cell;

use tailwise::tailrec;

#[tailrec(accumulate)]
fn float(n: u32) -> f64 {
    if n == 0 { 0.0 } else { 0.1 + float(n - 1) }
}

type Real = f64;

#[tailrec(accumulate)]
fn aliased(n: u32) -> Real {
    if n == 0 { 0.0 } else { 0.1 + aliased(n - 1) }
}

#[tailrec(accumulate)]
fn mixed(n: u64) -> u64 {
    match n {
        0 => 1,
        1 => 2 * mixed(0),
        _ => 3 + mixed(n - 1),
    }
}

#[tailrec(accumulate)]
fn subtracts(n: i64) -> i64 {
    if n == 0 { 0 } else { n - subtracts(n - 1) }
}

#[tailrec(accumulate)]
fn twice(n: u64) -> u64 {
    if n < 2 { n } else { twice(n - 1) + twice(n - 2) }
}

#[tailrec(accumulate)]
fn late(n: u64, cell: &Cell<u64>) -> u64 {
    cell.set(cell.get() + 1);
    if n == 0 { 0 } else { late(n - 1, cell) + cell.get() }
}

enum Snoc {
    Nil,
    Last(Box<Snoc>, u64),
}

#[tailrec(accumulate)]
fn late_field(n: u64, cell: &Cell<u64>) -> Snoc {
    if n == 0 { Snoc::Nil } else { Snoc::Last(Box::new(late_field(n - 1, cell)), cell.get()) }
}

#[tailrec(accumulate)]
fn late_deref(n: u64, lazy: &std::sync::LazyLock<(u64,)>) -> Snoc {
    if n == 0 { Snoc::Nil } else { Snoc::Last(Box::new(late_deref(n - 1, lazy)), (**lazy).0) }
}

#[tailrec(accumulate)]
fn no_placeholder(n: u64, end: Snoc) -> Snoc {
    if n == 0 { end } else { Snoc::Last(Box::new(no_placeholder(n - 1, end)), n) }
}

#[tailrec(accumulate)]
fn holds_a_lock(n: u64, lock: &std::sync::RwLock<u64>) -> u64 {
    if n == 0 { 0 } else { *lock.read().unwrap() + holds_a_lock(n - 1, lock) }
}

struct Entry<T> {
    key: T,
    value: T,
}

enum Entries<T> {
    Nil,
    Last(Box<Entries<T>>, T, T),
}

#[tailrec(accumulate)]
fn unknown_order<T>(n: u64, make: fn() -> Entry<T>) -> Entries<T> {
    let entry = make();
    if n == 0 { Entries::Nil } else { Entries::Last(Box::new(unknown_order(n - 1, make)), entry.value, entry.key) }
}

fn main() {}
