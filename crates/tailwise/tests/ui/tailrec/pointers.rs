//! An argument may not point into the frame.

use std::cell::Cell;

use tailwise::tailrec;

#[derive(Clone, Copy)]
struct Cursor(*const u8);

fn cursor(at: &u8) -> Cursor {
    Cursor(at)
}

#[tailrec]
fn in_a_newtype(n: u8, _at: Cursor) {
    let bytes = vec![n];
    in_a_newtype(n - 1, Cursor(&bytes[0]))
}

#[tailrec]
fn made_elsewhere(n: u8, _at: Option<Cursor>) {
    let made = cursor(&n);
    made_elsewhere(n - 1, Some(made))
}

#[tailrec]
fn stored(n: u8, at: &Cell<Cursor>) {
    let own = [n];
    at.set(cursor(&own[0]));
    stored(n - 1, at)
}

#[tailrec]
fn into_a_parameter(bytes: Vec<u8>, at: Cursor) {
    into_a_parameter(Vec::with_capacity(bytes.len()), at)
}

#[tailrec]
fn as_an_address(n: u8, _at: usize) {
    let view = &n;
    as_an_address(n - 1, view as *const u8 as usize)
}

#[tailrec]
fn at_a_reference(item: &u8, _at: *const &u8) {
    at_a_reference(item, &item as *const &u8)
}

#[tailrec]
fn at_a_reference_by_coercion(item: &u8, _at: *const &u8) {
    at_a_reference_by_coercion(item, &item)
}

#[tailrec]
fn at_a_binding(items: &[u8], _at: Cursor) {
    let [first, rest @ ..] = items else { return };
    at_a_binding(rest, cursor_at(&first))
}

#[tailrec]
fn at_a_pointer(at: *const ()) {
    at_a_pointer(std::ptr::addr_of!(at).cast())
}

#[tailrec]
fn stored_by_another_name(n: u8, at: &Cell<Cursor>) {
    let slot = at;
    slot.set(cursor(&n));
    stored_by_another_name(n - 1, at)
}

fn cursor_at<T>(at: &T) -> Cursor {
    Cursor(std::ptr::from_ref(at).cast())
}

fn main() {}
