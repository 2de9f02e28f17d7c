//! Runs the same items with and without the attribute.

use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

pub const MILLION: u64 = 1_000_000;

/// Depths that stay on the stack, and that go far onto the heap.
pub const DEPTHS: [u64; 5] = [0, 1, 2, 3, 700];

/// A test that `#[cps]` on each of the items changes neither the value of the expression, nor its
/// log, nor its panic.
macro_rules! same {
    ($test:ident, { $($item:item)* }, |$n:ident| $expression:expr) => {
        #[test]
        fn $test() {
            for $n in crate::oracle::DEPTHS {
                let plain = crate::oracle::observe(move || { $($item)* $expression });
                let lowered = crate::oracle::observe(move || { $(#[tailwise::cps] $item)* $expression });
                assert_eq!(lowered, plain, "at depth {}", $n);
            }
        }
    };
}

thread_local! {
    static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn log(event: impl Display) {
    LOG.with_borrow_mut(|log| log.push(event.to_string()));
}

pub fn observe<T: Debug>(job: impl FnOnce() -> T + Send) -> (Result<String, String>, Vec<String>) {
    on_stack(16 << 20, || {
        let outcome = catch_unwind(AssertUnwindSafe(|| format!("{:?}", job())));
        let message = |panic: Box<dyn std::any::Any + Send>| match panic.downcast::<&str>() {
            Ok(text) => format!("literal {text}"),
            Err(panic) => *panic.downcast::<String>().unwrap(),
        };
        (outcome.map_err(message), LOG.take())
    })
}

/// Logs when it is made and when it drops.
#[derive(Debug)]
pub struct Noisy(&'static str, pub u64);

impl Noisy {
    pub fn new(name: &'static str, n: u64) -> Self {
        log(format_args!("new {name} {n}"));
        Self(name, n)
    }

    pub fn get(&self) -> &u64 {
        &self.1
    }
}

impl Drop for Noisy {
    fn drop(&mut self) {
        log(format_args!(
            "drop {} {} {}",
            self.0,
            self.1,
            thread::panicking()
        ));
    }
}

/// Panics without printing.
pub fn fail() -> ! {
    resume_unwind(Box::new("failed"))
}

pub fn on_stack<T: Send>(bytes: usize, job: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(bytes);
        thread.spawn_scoped(scope, job).unwrap().join().unwrap()
    })
}

pub fn on_small_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    on_stack(64 << 10, job)
}

#[derive(Debug, Default)]
pub struct Node {
    pub value: u64,
    pub left: Option<Box<Node>>,
    pub right: Option<Box<Node>>,
}

impl Node {
    /// `n` levels down the right, each with a leaf on its left.
    pub fn leaning_right(n: u64) -> Self {
        (0..n).fold(Self::default(), |below, value| Self {
            value,
            left: Some(Box::default()),
            right: Some(Box::new(below)),
        })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        while let Some(mut next) = self.right.take() {
            self.right = next.right.take();
        }
    }
}
