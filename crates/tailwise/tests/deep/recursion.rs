//! Every way in which a function can come back to itself.

use std::backtrace::Backtrace;
use std::fmt;
use std::hint::black_box;
use std::sync::Mutex;

use tailwise::{GROWS, deep, grow};

use crate::stacks::*;

#[test]
fn direct() {
    assert!(black_box(GROWS));
    assert_eq!(on_small_stack(|| depth(1_000_000)), 1_000_000);
    assert_eq!(on_usual_stack(|| depth(1_000_000)), 1_000_000);
}

#[test]
fn through_closures_macros_and_unguarded_functions() {
    macro_rules! again {
        ($n:expr) => {
            helper($n)
        };
    }
    fn helper(n: u64) -> u64 {
        (n..=n).map(walk).sum()
    }
    #[deep]
    fn walk(n: u64) -> u64 {
        n.checked_sub(1).map_or(0, |n| 1 + again!(n))
    }
    assert_eq!(on_usual_stack(|| walk(DEPTH)), DEPTH);
}

#[test]
fn through_trait_objects_and_formatting() {
    struct Nest(u64);
    impl fmt::Debug for Nest {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Err(fmt::Error)
        }
    }
    impl fmt::Display for Nest {
        #[deep]
        fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            match self.0 {
                0 => Ok(()),
                n => write!(out, "({})", &Nest(n - 1) as &dyn fmt::Display),
            }
        }
    }
    let expected = "(".repeat(50_000) + &")".repeat(50_000);
    assert!(on_usual_stack(|| Nest(50_000).to_string()) == expected);
}

#[test]
fn only_base_cases_that_call_nothing_skip_the_check() {
    #[deep]
    fn ackermann(m: u64, n: u64) -> u64 {
        if m == 0 {
            n + 1
        } else if n == 0 {
            ackermann(m - 1, 1)
        } else {
            ackermann(m - 1, ackermann(m, n - 1))
        }
    }
    #[deep]
    fn falls_through(n: u64, text: &str) -> Option<u64> {
        if n == 0 {
            return None;
        }
        match n {
            1.. => (),
            _ => return Some(0),
        }
        Some(1 + falls_through(n - 1, text).unwrap_or(text.len() as u64))
    }
    struct Again(u64);
    impl Drop for Again {
        fn drop(&mut self) {
            if self.0 > 0 {
                through_a_destructor(0, Again(self.0 - 1));
            }
        }
    }
    #[deep]
    fn through_a_destructor(n: u64, _again: Again) -> u64 {
        if n == 0 { 0 } else { 1 }
    }
    on_usual_stack(|| {
        assert_eq!(ackermann(1, DEPTH), DEPTH + 2);
        assert_eq!(falls_through(DEPTH, ""), Some(DEPTH));
        assert_eq!(through_a_destructor(0, Again(DEPTH)), 0);
    });
}

#[test]
fn grow_protects_code_without_guards() {
    assert_eq!(
        on_small_stack(|| grow(|| unguarded_depth(1_000_000))),
        1_000_000
    );
    assert_eq!(
        on_usual_stack(|| grow(|| grow(|| depth(DEPTH) + unguarded_depth(DEPTH)))),
        2 * DEPTH
    );
}

#[test]
fn grow_leaves_a_stack_that_guards_have_partly_used() {
    #[deep]
    fn descend(n: u64) -> u64 {
        if n == 0 {
            grow(|| unguarded_depth(DEPTH))
        } else {
            black_box(descend(n - 1))
        }
    }
    for n in [0, 1_000, DEPTH] {
        assert_eq!(on_usual_stack(|| descend(n)), DEPTH);
    }
}

#[test]
fn a_panic_keeps_its_payload_and_poisons_locks() {
    #[deep]
    fn fail(n: u64, lock: &Mutex<()>) -> u64 {
        let _held = (n == 30_000).then(|| lock.lock());
        if n == 0 {
            panic!("at the bottom")
        } else {
            black_box(fail(n - 1, lock))
        }
    }
    let lock = Mutex::new(());
    on_usual_stack(|| {
        assert_eq!(panic_message(|| fail(30_000, &lock)), "at the bottom");
        assert_eq!(depth(DEPTH), DEPTH);
    });
    assert!(lock.is_poisoned());
}

#[test]
fn a_backtrace_crosses_the_switch() {
    #[deep]
    fn inner_marker(n: u64) -> String {
        black_box(if n == 0 {
            Backtrace::force_capture().to_string()
        } else {
            inner_marker(n - 1)
        })
    }
    #[inline(never)]
    fn outer_marker() -> String {
        black_box(inner_marker(2))
    }
    let trace = on_small_stack(outer_marker);
    let switch = trace.find("stack_call_trampoline").expect(&trace);
    assert!(
        trace[..switch].matches("inner_marker").count() >= 3,
        "{trace}"
    );
    assert!(trace[switch..].contains("outer_marker"), "{trace}");
}
