use std::cell::RefCell;
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tailwise::Tail;

use crate::allocations::measure;
use crate::{MILLION, on_small_stack};

fn nested_left(token: &Rc<()>) -> Tail<'static, u64> {
    (0..MILLION).fold(Tail::done(0), |tail, _| {
        let token = token.clone();
        tail.and_then(move |n| Tail::done(n + u64::from(Rc::strong_count(&token) > 1)))
    })
}

/// Each continuation owns all the later ones.
fn nested_right(token: &Rc<()>) -> Tail<'static, u64> {
    (0..MILLION).fold(Tail::done(MILLION), |rest, level| {
        let token = token.clone();
        let first = match level % 2 {
            0 => Tail::done(()),
            _ => Tail::call(|| Tail::done(())),
        };
        first.and_then(move |()| {
            drop(token);
            rest
        })
    })
}

#[test]
fn a_million_links_run() {
    for build in [nested_left, nested_right] {
        on_small_stack(|| {
            let token = Rc::new(());
            assert_eq!(build(&token).run(), MILLION);
            assert_eq!(Rc::strong_count(&token), 1);
        });
    }
}

#[test]
fn a_million_links_drop_unrun() {
    for build in [nested_left, nested_right] {
        on_small_stack(|| {
            let token = Rc::new(());
            drop(build(&token));
            assert_eq!(Rc::strong_count(&token), 1);
        });
    }
}

#[test]
fn a_loop_of_links_takes_constant_heap() {
    fn count(n: u64) -> Tail<'static, u64> {
        match n {
            MILLION => Tail::done(n),
            _ => Tail::call(move || Tail::done(n + 1)).and_then(count),
        }
    }
    let (text, usage) = on_small_stack(|| measure(|| count(0).map(|n| n.to_string()).run()));
    assert_eq!(text, "1000000");
    assert!(usage.peak_bytes < 1024, "{usage:?}");
}

#[test]
fn nothing_runs_before_run() {
    let log = RefCell::new(Vec::new());
    let tail = Tail::done(1).map(|n| log.borrow_mut().push(n));
    assert!(log.borrow().is_empty());
    tail.run();
    assert_eq!(*log.borrow(), [1]);
}

#[derive(Clone, Debug)]
enum Plan {
    Done(u8),
    Call(Box<Plan>),
    Then(Box<Plan>, Box<Plan>),
}

fn plain(plan: &Plan, log: &RefCell<Vec<u8>>) -> u8 {
    match plan {
        Plan::Done(n) => *n,
        Plan::Call(inner) => plain(inner, log),
        Plan::Then(first, second) => {
            let first = plain(first, log);
            log.borrow_mut().push(first);
            plain(second, log).wrapping_sub(first)
        }
    }
}

fn trampolined<'a>(plan: &'a Plan, log: &'a RefCell<Vec<u8>>) -> Tail<'a, u8> {
    match plan {
        Plan::Done(n) => Tail::done(*n),
        Plan::Call(inner) => Tail::call(|| trampolined(inner, log)),
        Plan::Then(first, second) => trampolined(first, log)
            .map(|first| first.to_string())
            .and_then(move |text| {
                let first: u8 = text.parse().unwrap();
                log.borrow_mut().push(first);
                trampolined(second, log).map(move |second| second.wrapping_sub(first))
            }),
    }
}

fn plans() -> impl Strategy<Value = Plan> {
    let done = any::<u8>().prop_map(Plan::Done);
    done.prop_recursive(8, 64, 2, |inner| {
        let inner = inner.prop_map(Box::new);
        prop_oneof![
            inner.clone().prop_map(Plan::Call),
            (inner.clone(), inner).prop_map(|(a, b)| Plan::Then(a, b)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_nesting_matches_plain_calls(plan in plans()) {
        let (expected, log) = Default::default();
        prop_assert_eq!(trampolined(&plan, &log).run(), plain(&plan, &expected));
        prop_assert_eq!(log, expected);
    }
}
