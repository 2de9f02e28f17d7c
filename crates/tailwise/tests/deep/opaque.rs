//! `impl Trait` results whose bodies rely on the return type.
#![deny(warnings)]

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tailwise::{deep, grow};

use crate::stacks::*;

trait Parser<T>: Fn(&str) -> Option<(&str, T)> {
    /// Rules out trait objects.
    fn all<const N: usize>(&self, text: &str) -> Option<T> {
        self(&text[N..]).map(|(_, value)| value)
    }
}

impl<T, F: Fn(&str) -> Option<(&str, T)>> Parser<T> for F {}

#[test]
fn a_result_of_its_own() {
    #[deep]
    fn last(numbers: &[u64]) -> impl Iterator<Item = u64> {
        if numbers.len() < 3 {
            numbers.iter().copied()
        } else {
            last(&numbers[1..])
        }
    }
    struct List(Vec<u8>, Option<Box<List>>);
    #[deep]
    impl List {
        fn bytes(&self) -> Result<impl Iterator<Item = &u8>, ()> {
            if let Some(next) = &self.1 {
                return next.bytes();
            }
            Ok(self.0.iter())
        }
        fn kept(&self) -> Option<impl Iterator<Item = &u8>> {
            match &self.1 {
                Some(next) => {
                    let rest = next.kept()?;
                    Some(rest)
                }
                None => Some(self.0.iter()),
            }
        }
        /// The calls of this name are another function's.
        fn iter(&self) -> impl Iterator<Item = &u8> {
            if self.1.is_some() {
                self.0[..0].iter()
            } else {
                self.0.iter()
            }
        }
    }
    #[deep]
    fn counted(bytes: &[u8]) -> Option<(usize, impl Iterator<Item = &u8>)> {
        if bytes.len() < 2 {
            return Some((0, bytes.iter()));
        }
        if bytes.len() == 2 {
            return counted(&bytes[1..]).map(|(skipped, rest)| (skipped + 1, rest));
        }
        let (skipped, rest) = counted(&bytes[1..])?;
        Some((skipped + 1, rest))
    }
    let (skipped, rest) = counted(&[1, 2, 3]).unwrap();
    assert!(skipped == 2 && rest.eq(&[3]));
    let numbers: Vec<u64> = (0..DEPTH).collect();
    assert!(on_small_stack(|| last(&numbers).eq([DEPTH - 2, DEPTH - 1])));
    let list = List(vec![1], Some(Box::new(List(vec![2], None))));
    assert!(list.bytes().unwrap().eq(&[2]) && list.kept().unwrap().eq(&[2]));
    assert_eq!(list.iter().count(), 0);
}

#[test]
fn closures_behind_a_subtrait() {
    #[deep]
    fn letter(wanted: char) -> impl Parser<char> {
        move |text: &str| text.strip_prefix(wanted).map(|rest| (rest, wanted))
    }
    #[grow]
    fn always<'a, V>(value: &'a V, _other: &u8) -> impl Parser<&'a V> + Send
    where
        V: Sync,
    {
        move |text| Some((text.trim(), value))
    }
    #[derive(Clone, Debug, PartialEq)]
    struct Token<'a, T>(&'a T);
    impl<'a, T: Clone> Token<'a, T> {
        #[deep]
        fn itself(self) -> impl Parser<Self> {
            move |text| Some((text.trim(), self.clone()))
        }
        #[deep]
        fn inner(&self) -> impl Parser<(&'a T, &Self)> {
            move |text| Some((text.trim(), (self.0, self)))
        }
    }
    assert_eq!(letter('a')("ab"), Some(("b", 'a')));
    assert_eq!(always(&1, &0).all::<0>(" "), Some(&1));
    assert_eq!(Token(&1).itself()(" a"), Some(("a", Token(&1))));
    assert_eq!(Token(&1).inner()("").unwrap().1.0, &1);
}

#[test]
fn async_closures() {
    #[deep]
    fn handler(extra: usize) -> impl AsyncFn(&str) -> usize {
        async move |text| text.len() + extra
    }
    let mut context = Context::from_waker(Waker::noop());
    assert_eq!(pin!(handler(1)("ab")).poll(&mut context), Poll::Ready(3));
}

#[test]
fn closures_in_tuples_and_branches() {
    #[deep]
    fn pair() -> (impl Fn(&str) -> &str, u32, impl Fn(&[u8]) -> usize) {
        (|text| text.trim(), 1, |bytes| bytes.len())
    }
    #[deep]
    fn early(n: u8) -> impl Fn(&str) -> &str {
        for turn in 0..3 {
            if turn == n {
                return |text| text.trim();
            }
        }
        unreachable!()
    }
    #[deep]
    fn again(n: u8) -> impl Fn(&str) -> &str {
        match n {
            0 => |text| text.trim(),
            _ => again(n - 1),
        }
    }
    assert_eq!((pair().0(" a"), pair().2(&[1])), ("a", 1));
    assert_eq!((early(1)(" b"), again(2)("c ")), ("b", "c"));
}
