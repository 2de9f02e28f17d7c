//! `limit = N, error = E`.

use tailwise::deep;

use crate::stacks::*;

#[derive(Debug, PartialEq)]
struct TooDeep(u64);

/// Makes `calls` nested calls, and runs `bottom` in the last.
#[deep(limit = 100, error = TooDeep(calls))]
fn nest(calls: u64, bottom: &dyn Fn()) -> Result<(), TooDeep> {
    if calls == 1 {
        bottom();
        return Ok(());
    }
    nest(calls - 1, bottom)
}

#[test]
fn allows_exactly_that_many_calls() {
    for _ in 0..2 {
        assert_eq!(nest(100, &|| ()), Ok(()));
        assert_eq!(nest(101, &|| ()), Err(TooDeep(1)));
    }
}

#[test]
fn the_count_survives_panics() {
    assert_eq!(panic_message(|| nest(60, &|| panic!("stop"))), "stop");
    assert_eq!(nest(100, &|| ()), Ok(()));
    assert_eq!(nest(101, &|| ()), Err(TooDeep(1)));
}

#[test]
fn each_thread_has_its_own_count() {
    let elsewhere = || assert_eq!(on_small_stack(|| nest(100, &|| ())), Ok(()));
    assert_eq!(nest(100, &elsewhere), Ok(()));
}

#[test]
fn the_limit_is_any_integer_expression() {
    struct Parser {
        most: u8,
    }
    impl Parser {
        #[deep(limit = self.most, error = format!("past {}", self.most))]
        fn parse(&mut self, n: u64) -> Result<u64, String> {
            if n == 0 {
                Ok(0)
            } else {
                Ok(1 + self.parse(n - 1)?)
            }
        }
    }
    #[deep(limit = most, error = ())]
    fn count(n: u64, most: i64) -> Result<u64, ()> {
        if n == 0 {
            Ok(0)
        } else {
            Ok(1 + count(n - 1, most)?)
        }
    }
    assert_eq!(Parser { most: 255 }.parse(254), Ok(254));
    assert_eq!(Parser { most: 255 }.parse(255), Err("past 255".into()));
    assert_eq!((count(0, 0), count(0, -1)), (Err(()), Err(())));
    assert_eq!(on_usual_stack(|| count(DEPTH, i64::MAX)), Ok(DEPTH));
}

#[test]
fn an_impl_shares_one_count() {
    struct Parser<T>(T);
    #[deep(limit = 10, error = TooDeep(n))]
    impl<T> Parser<T> {
        fn new(value: T) -> Self {
            Self(value)
        }
        fn ping(&self, n: u64) -> Result<(), TooDeep> {
            if n == 1 { Ok(()) } else { self.pong(n - 1) }
        }
        fn pong(&self, n: u64) -> Result<(), TooDeep> {
            if n == 1 { Ok(()) } else { self.ping(n - 1) }
        }
    }
    assert_eq!(Parser::new(()).ping(10), Ok(()));
    assert_eq!(Parser::new(()).ping(11), Err(TooDeep(1)));
}

#[test]
fn so_do_a_module_and_a_trait() {
    #[deep(limit = 4, error = ())]
    mod outer {
        pub type WalkResult = Result<(), ()>;
        pub fn walk(n: u64) -> WalkResult {
            if n == 1 { Ok(()) } else { inner::walk(n - 1) }
        }
        mod inner {
            pub fn walk(n: u64) -> super::WalkResult {
                if n == 1 { Ok(()) } else { super::walk(n - 1) }
            }
        }
    }
    #[deep(limit = 4, error = ())]
    trait Walk {
        fn walk(n: u64) -> Result<(), ()> {
            if n == 1 { Ok(()) } else { Self::walk(n - 1) }
        }
    }
    impl Walk for () {}
    assert_eq!((outer::walk(4), outer::walk(5)), (Ok(()), Err(())));
    assert_eq!((<()>::walk(4), <()>::walk(5)), (Ok(()), Err(())));
}
