//! Functions whose bodies would not compile in a careless closure.
#![deny(warnings)]

use std::cell::RefCell;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::pin::Pin;
use std::rc::Rc;

use tailwise::deep;

use crate::stacks::*;

struct List {
    value: u64,
    next: Option<Box<List>>,
}

#[deep]
impl List {
    fn last(&self) -> &u64 {
        self.next.as_ref().map_or(&self.value, |next| next.last())
    }
    fn last_mut(&mut self) -> &mut u64 {
        match &mut self.next {
            Some(next) => next.last_mut(),
            None => &mut self.value,
        }
    }
    fn push(mut self, value: u64) -> Self {
        self = Self {
            value,
            next: Some(Box::new(self)),
        };
        self
    }
    fn shared(self: Rc<Self>) -> u64 {
        self.value
    }
    fn pinned(self: Pin<&mut Self>) -> &mut u64 {
        &mut self.get_mut().value
    }
    fn values(&self) -> impl Iterator<Item = &u64> {
        std::iter::successors(Some(self), |list| list.next.as_deref()).map(|list| &list.value)
    }
}

#[test]
fn receivers_and_returned_borrows() {
    on_small_stack(|| {
        let mut list = List {
            value: 1,
            next: None,
        }
        .push(2);
        *list.last_mut() += 10;
        *Pin::new(&mut list).pinned() += 20;
        assert_eq!(*list.last(), 11);
        assert!(list.values().eq(&[22, 11]));
        assert_eq!(Rc::new(list).shared(), 22);
    });
}

#[test]
fn borrows_of_parameters() {
    #[deep]
    fn first<'a, T>(items: &'a mut [T], _unrelated: &mut String) -> Option<&'a mut T> {
        items.first_mut()
    }
    #[deep]
    fn word(text: &str) -> &str {
        text.split(' ').next().unwrap_or(text)
    }
    #[deep]
    fn length(cell: RefCell<String>) -> usize {
        cell.borrow().len()
    }
    assert_eq!(first(&mut [4, 5], &mut String::new()), Some(&mut 4));
    assert_eq!(word("a b"), "a");
    assert_eq!(length(RefCell::new("abc".into())), 3);
}

#[test]
fn coercions_and_conversions() {
    #[deep]
    fn shown(text: &str) -> Result<Box<dyn Display + '_>, Box<dyn Error>> {
        if text.is_empty() {
            return Ok(Box::new('-'));
        }
        Ok(if text.parse::<u8>()? == 0 {
            Box::new(0.5)
        } else {
            Box::new(text)
        })
    }
    #[deep]
    fn slice(is_short: bool) -> &'static [u8] {
        if is_short {
            return &[1];
        }
        &[1, 2]
    }
    assert_eq!(shown("0").unwrap().to_string(), "0.5");
    assert!(shown("x").is_err());
    assert_eq!(slice(true), [1]);
}

#[test]
fn impl_trait_in_and_out() {
    #[deep]
    fn evens<const N: usize>(
        text: impl AsRef<str>,
    ) -> Result<(impl Iterator<Item = u32>, impl Debug), Box<dyn Error>> {
        Ok(((0..text.as_ref().parse()?).step_by(N), N))
    }
    #[deep]
    fn skip(count: usize) -> impl Fn(&str) -> &str {
        let start = count;
        move |text| text[start..].trim()
    }
    #[deep]
    fn once<T>(value: T) -> Option<impl FnOnce(&[u8]) -> (usize, T)> {
        Some(move |bytes| (bytes.len(), value))
    }
    #[deep]
    fn boxed() -> Box<dyn Fn(&str) -> &str> {
        Box::new(|text| text.trim())
    }
    assert!(evens::<2>("5").unwrap().0.eq([0, 2, 4]));
    assert_eq!(skip(1)("a b "), "b");
    assert_eq!(once('x').unwrap()(&[1, 2]), (2, 'x'));
    assert_eq!(boxed()(" a"), "a");
}

#[test]
fn never_returning() {
    #[deep]
    fn fail(n: u64) -> ! {
        if n == 0 { panic!("done") } else { fail(n - 1) }
    }
    assert_eq!(on_small_stack(|| panic_message(|| fail(20_000))), "done");
}

#[test]
fn unsafe_and_foreign() {
    #[deep]
    unsafe fn read(pointer: *const u64) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { *pointer }
    }
    #[deep]
    extern "C" fn count(n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + count(n - 1) }
    }
    // SAFETY: a reference is valid.
    assert_eq!(unsafe { read(&3) }, 3);
    assert_eq!(on_usual_stack(|| count(DEPTH)), DEPTH);
}

#[test]
fn attributes_stay_in_force() {
    #[must_use]
    #[inline(always)]
    #[cfg_attr(true, deep)]
    fn outer(#[expect(unused_variables)] unused: u8, #[allow(non_snake_case)] camelCase: u8) -> u8 {
        #![expect(unused_mut)]
        let mut result = camelCase;
        result + 1
    }
    #[deep]
    #[inline(never)]
    #[must_use]
    #[cfg_attr(true, cold)]
    fn inner(n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + inner(n - 1) }
    }
    assert_eq!(outer(1, 2), 3);
    assert_eq!(on_usual_stack(|| inner(DEPTH)), DEPTH);
}

#[test]
fn shapes_that_lints_look_for() {
    #[derive(PartialEq, Eq)]
    struct Number(u8);
    impl Copy for Number {}
    #[deep]
    impl Clone for Number {
        fn clone(&self) -> Self {
            *self
        }
    }
    #[deep]
    impl PartialOrd for Number {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    impl Ord for Number {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            self.0.cmp(&other.0)
        }
    }
    struct Renumbered(u64);
    impl Drop for Renumbered {
        fn drop(&mut self) {
            drop(Noisy(self.0));
        }
    }
    impl Renumbered {
        #[deep]
        fn finish(mut self) {
            self.0 = 2;
        }
    }
    assert!(Number(1) < Clone::clone(&Number(2)));
    assert_eq!(drops(|| Renumbered(1).finish()), [2]);
}

#[test]
fn functions_made_by_macros() {
    macro_rules! method {
        ($name:ident(&$this:ident, $pattern:pat) -> $output:ty $body:block) => {
            #[deep]
            fn $name(&$this, $pattern: u64) -> $output $body
        };
    }
    struct Step(u64);
    impl Step {
        method!(count(&self, n) -> u64 { if n == 0 { 0 } else { self.0 + self.count(n - 1) } });
    }
    assert_eq!(on_usual_stack(|| Step(2).count(DEPTH)), 2 * DEPTH);
}

#[test]
fn the_users_names_do_not_clash_with_generated_ones() {
    #![expect(non_upper_case_globals)]
    const b: u8 = 1;
    const body: u8 = 0;
    type R = u8;
    struct Body;
    #[deep]
    fn f<A: Into<R>>(a: A, (argument_1, second): (R, R), _: Body) -> R {
        a.into() + argument_1 + second + body + b
    }
    assert_eq!(f(1u8, (2, 3), Body), 7);
}
