//! What the cases have in common: a log, and values and calls whose effects go to it.

use std::cell::Cell;
pub use std::collections::BTreeMap;
use std::fmt::Display;
pub use std::panic::Location;
pub use std::rc::Rc;
use std::task::{Context, Poll, Waker};

/// So small that a guard switches stacks at once, and `deep::Drop` takes its slow path.
const STACK_SIZE: usize = 512 << 10;

thread_local! {
    static SHARED: Rc<str> = "shared".into();
    static MARK: Cell<usize> = const { Cell::new(0) };
}

/// Prints one line: all that `case` logs, and the message of its panic.
pub fn observe(seed: u64, case: impl FnOnce() + Send + 'static) {
    std::panic::set_hook(Box::new(|panic| log(panic.payload_as_str().unwrap_or("panic"))));
    print!("{seed}:");
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
    let is_ok = thread.spawn(case).unwrap().join().is_ok();
    println!(" {is_ok}");
}

pub fn log(event: impl Display) {
    print!(" {event}");
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Noisy(String);

impl From<&str> for Noisy {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl Drop for Noisy {
    fn drop(&mut self) {
        log(format_args!("dropped {}", self.0));
    }
}

/// It knows an address in its own node, and logs whether it is dropped there.
#[derive(Default)]
pub struct Hook(Option<*const u64>);

impl Hook {
    pub fn on(neighbour: &u64) -> Self {
        Self(Some(neighbour))
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        let own = std::ptr::from_mut(self).addr();
        log(self.0.is_some_and(|it| it.addr().abs_diff(own) < 64));
    }
}

pub fn shared() -> Rc<str> {
    SHARED.with(Rc::clone)
}

pub fn shared_count() -> usize {
    SHARED.with(Rc::strong_count)
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("no case waits"),
    }
}

pub trait Rule {
    #[track_caller]
    fn origin(&self, n: u32) -> &'static Location<'static>;
}

fn stack_pointer() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

pub fn mark_stack() {
    MARK.set(stack_pointer());
}

/// The test that a runtime makes of its own stack.
pub fn is_near_mark() -> bool {
    MARK.get().wrapping_sub(stack_pointer()) < 64 << 10
}

/// Has the C library call `callback` once, with `n`.
pub fn through_c(callback: extern "C" fn(&u8, &u8) -> i32, n: u8) {
    type Compare = extern "C" fn(&u8, &u8) -> i32;
    unsafe extern "C" {
        fn bsearch(key: &u8, base: &u8, count: usize, size: usize, compare: Compare) -> *const u8;
    }
    // SAFETY: it searches one byte, and passes the key and that byte on.
    unsafe { bsearch(&n, &0, 1, 1, callback) };
}
