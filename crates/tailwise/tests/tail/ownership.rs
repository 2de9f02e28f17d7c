//! Each captured value drops exactly once.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use tailwise::Tail;

use crate::{MILLION, on_small_stack};

type Log = RefCell<Vec<u64>>;

struct Noisy<'a>(u64, &'a Log);

const PANICS_ON_DROP: u64 = u64::MAX;

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push(self.0);
        if self.0 == PANICS_ON_DROP {
            fail();
        }
    }
}

fn fail() -> ! {
    resume_unwind(Box::new("failed"))
}

fn panics(job: impl FnOnce()) {
    assert!(catch_unwind(AssertUnwindSafe(job)).is_err());
}

fn holding<'a>(tail: Tail<'a, ()>, value: Noisy<'a>) -> Tail<'a, ()> {
    tail.map(move |()| drop(value))
}

#[test]
fn in_place_or_boxed_run_or_not() {
    fn check<const WORDS: usize>() {
        let log = Log::default();
        let make = |id| {
            let captures = (Noisy(id, &log), [0usize; WORDS]);
            Tail::call(move || Tail::done(captures))
        };
        drop(make(1));
        let result = make(2).run();
        assert_eq!(*log.borrow(), [1]);
        drop(result);
        assert_eq!(*log.borrow(), [1, 2]);
    }
    check::<0>();
    check::<3>();
    check::<40>();
}

#[test]
fn an_unused_result_drops() {
    let log = Log::default();
    drop(Tail::done(Noisy(1, &log)));
    drop(Tail::done(Noisy(2, &log)).map(|_| ()));
    assert_eq!(log.take(), [1, 2]);
}

#[test]
fn a_panic_drops_a_million_continuations_innermost_first() {
    on_small_stack(|| {
        let log = Log::default();
        let own = Noisy(0, &log);
        let failing = Tail::call(move || {
            let _own = own;
            fail()
        });
        let tail = (1..MILLION).fold(failing, |tail, id| holding(tail, Noisy(id, &log)));
        panics(|| tail.run());
        assert!(log.take().into_iter().eq(0..MILLION));
    });
}

#[test]
fn a_panic_in_a_continuation_drops_its_argument() {
    let log = Log::default();
    let failing = Tail::call(|| Tail::done(Noisy(1, &log))).map(|_argument| fail());
    panics(|| holding(failing, Noisy(2, &log)).run());
    assert_eq!(log.take(), [1, 2]);
}

#[test]
fn a_panic_in_a_destructor_drops_the_rest() {
    let log = Log::default();
    let ids = [1, 2, PANICS_ON_DROP, 3];
    let hold = |tail, id| holding(tail, Noisy(id, &log));
    panics(|| drop(ids.into_iter().fold(Tail::done(()), hold)));
    assert_eq!(log.take(), [3, PANICS_ON_DROP, 2, 1]);
}
