//! Recurrences.

use std::cell::RefCell;

use num_bigint::BigUint;
use proptest::prelude::*;
use tailwise::tailrec;

use crate::stacks::{on_small_stack, panic_message};
use crate::{MILLION, allocations, outcome, seeded};

thread_local! {
    static SEEN: RefCell<Vec<i64>> = const { RefCell::new(Vec::new()) };
}

fn see(argument: impl Into<i64>) {
    SEEN.with_borrow_mut(|seen| seen.push(argument.into()));
}

twins! {
    #[tailrec(tabulate)]
    pub fn fib(n: u32) -> u64 {
        see(n);
        if n < 2 { u64::from(n) } else { fib(n - 1) + fib(n - 2) }
    }

    #[tailrec(tabulate)]
    pub fn tribonacci(n: u32) -> u64 {
        see(n);
        match n {
            0 | 1 => 0,
            2 => 1,
            m => tribonacci(m - 1) + tribonacci(n - 2) + tribonacci(m - 3),
        }
    }

    #[tailrec(tabulate)]
    pub fn lucas(p: u8, n: u32, name: &str) -> u8 {
        see(n);
        if n == 0 {
            return 0;
        }
        if n == 1 {
            return name.len() as u8;
        }
        let previous = lucas(p, n - 1, name);
        p * previous + lucas(p, n - 2, name)
    }

    #[tailrec(tabulate)]
    pub fn below_zero(n: i32) -> i64 {
        see(n);
        if n > 0 { below_zero(n - 1) + below_zero(n - 3) } else { i64::from(n) - 1 }
    }

    #[tailrec(tabulate)]
    pub fn with_gaps(n: i32) -> String {
        see(n);
        match n {
            ..-2 => "low".to_owned(),
            -2..=1 => n.to_string(),
            _ => format!("({} {})", with_gaps(n - 3), with_gaps(n - 5)),
        }
    }

    #[tailrec(tabulate)]
    pub fn strided(n: i8) -> i64 {
        see(n);
        if -120 >= n { i64::from(n) } else { strided(n - 4) * 2 - strided(n - 6) }
    }
}

/// The job's result, and the arguments that the body ran for.
fn run<T>(job: impl FnOnce() -> T) -> (Option<T>, Vec<i64>) {
    SEEN.take();
    let result = outcome(job);
    let mut seen = SEEN.take();
    seen.sort();
    (result, seen)
}

proptest! {
    #![proptest_config(seeded())]
    #[test]
    fn the_body_runs_once_for_each_argument_of_the_plain_function(n in 0..16u32, p in 0..4u8) {
        macro_rules! compare {
            ($($call:tt)*) => {
                let ((expected, mut reached), (result, seen)) = (run(|| plain::$($call)*), run(|| lowered::$($call)*));
                reached.dedup();
                prop_assert_eq!(&result, &expected);
                prop_assert!(expected.is_none() || seen == reached, "{seen:?} for {reached:?}");
            };
        }
        compare!(fib(n));
        compare!(tribonacci(n));
        compare!(lucas(p, n, "x"));
        compare!(below_zero(n as i32 - 4));
        compare!(with_gaps(n as i32 * 2 - i32::from(p)));
        compare!(strided(i8::MIN + n as i8 * 3));
    }
}

#[test]
fn the_last_value_that_fits() {
    #[tailrec(tabulate)]
    fn parity(n: u8) -> bool {
        if n == 0 { true } else { !parity(n - 1) }
    }
    assert_eq!(lowered::fib(93), 12_200_160_415_121_876_738);
    assert!(!parity(u8::MAX));
}

#[test]
fn any_clone_type_and_methods() {
    trait Sequence {
        fn at(&self, n: u64) -> u64;
    }
    struct Modulo(u64);
    impl Sequence for Modulo {
        #[tailrec(tabulate)]
        fn at(&self, n: u64) -> u64 {
            if n <= 1 {
                n
            } else {
                (self.at(n - 1) + self.at(n - 2)) % self.0
            }
        }
    }
    #[tailrec(tabulate)]
    fn big(n: usize) -> BigUint {
        match n {
            0..2 => n.into(),
            _ => big(n - 1) + big(n - 2),
        }
    }
    assert_eq!(
        big(200).to_string(),
        "280571172992510140037611932413038677189525"
    );
    // Modulo 10, Fibonacci numbers repeat every 60.
    let (digit, usage) =
        on_small_stack(|| allocations::measure(|| Modulo(10).at(60 * MILLION / 100 + 7)));
    assert_eq!((digit, usage.allocations), (3, 0));
}

#[test]
fn an_inherent_namesake_is_called_as_written() {
    trait Sequence {
        fn at(&self, n: u64) -> u64;
    }
    struct Squares;
    impl Squares {
        fn at(&self, n: u64) -> u64 {
            n * n
        }
    }
    impl Sequence for Squares {
        #[tailrec(tabulate)]
        fn at(&self, n: u64) -> u64 {
            if n < 2 {
                n
            } else {
                self.at(n - 1) + self.at(n - 2)
            }
        }
    }
    assert_eq!(Sequence::at(&Squares, 5), 25);
}

#[test]
fn below_the_base_cases_it_panics_and_does_not_hang() {
    #[tailrec(tabulate)]
    fn fib(n: i32) -> i32 {
        if n == 0 || n == 1 {
            n
        } else {
            fib(n - 1) + fib(n - 2)
        }
    }
    assert_eq!(fib(10), 55);
    assert!(panic_message(|| fib(-1)).contains("would never end"));
}

#[test]
fn large_results_and_wide_windows_on_a_usual_stack() {
    macro_rules! values {
        ($(#[$attribute:meta])?) => {{
            $(#[$attribute])?
            fn page(n: usize) -> [u8; 100_000] {
                if n < 2 {
                    return [n as u8; 100_000];
                }
                let mut next = page(n - 1);
                next[n] = page(n - 2)[n - 1] + 1;
                next
            }
            $(#[$attribute])?
            fn wide(n: i32) -> [u8; 50_000] {
                if n < 1 { [n as u8; 50_000] } else { [wide(n - 1)[7] ^ wide(n - 128)[9]; 50_000] }
            }
            crate::stacks::on_usual_stack(|| (page(3)[..5].to_vec(), wide(3)[0]))
        }};
    }
    assert_eq!(values!(#[tailrec(tabulate)]), values!());
}

mod unchanging {
    use std::collections::BTreeMap;
    use std::fmt::Write;
    use std::panic::RefUnwindSafe;
    use std::rc::Rc;
    use std::sync::{Arc, LazyLock};

    use tailwise::tailrec;

    #[derive(Debug, PartialEq)]
    pub struct Node(Vec<Arc<Node>>, Option<Rc<str>>);

    pub struct Rules {
        step: u64,
        #[expect(dead_code)]
        unrelated: std::cell::Cell<u8>,
    }

    pub struct Limits {
        most: u64,
    }

    static WEIGHTS: [u64; 3] = [1, 2, 3];
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| vec!["a".to_owned()]);
    static LIMITS: Limits = Limits { most: 1000 };

    twins! {
        #[tailrec(tabulate)]
        #[allow(clippy::arc_with_non_send_sync)]
        pub fn tree(n: u8) -> Arc<Node> {
            if n == 0 { Arc::new(Node(vec![], None)) } else { Arc::new(Node(vec![tree(n - 1), tree(n - 1)], None)) }
        }

        #[tailrec(tabulate)]
        pub fn weighed(n: usize, rules: &Rules, f: impl Fn(u64) -> u64 + Copy) -> u64 {
            const FIRST: u64 = 4;
            match n {
                0 => FIRST + NAMES.len() as u64,
                _ => {
                    #[cfg(any())]
                    MISSING.get();
                    f(weighed(n - 1, rules, f) * WEIGHTS[n % 3] + rules.step).min(u64::MAX - 1) % LIMITS.most
                }
            }
        }

        #[tailrec(tabulate)]
        pub fn text(n: u8) -> (String, BTreeMap<u8, Vec<u8>>) {
            if n == 0 {
                return Default::default();
            }
            let (before, mut seen) = text(n - 1);
            seen.insert(n, before.clone().into_bytes());
            let text = match before {
                mut text if n > 2 => write!(text, "{n}").map(|()| text).unwrap(),
                text => format!("{text}."),
            };
            (text, seen)
        }

        #[tailrec(tabulate)]
        pub fn doubled<T: Clone + RefUnwindSafe>(n: u8, item: &T) -> Vec<T> {
            if n == 0 { vec![item.clone()] } else { [doubled(n - 1, item), doubled(n - 1, item)].concat() }
        }
    }

    #[test]
    fn what_cannot_change_is_taken() {
        let rules = Rules {
            step: 3,
            unrelated: 0.into(),
        };
        assert_eq!(lowered::tree(4), plain::tree(4));
        assert_eq!(
            lowered::weighed(9, &rules, |v| v + 1),
            plain::weighed(9, &rules, |v| v + 1)
        );
        assert_eq!(lowered::text(5), plain::text(5));
        assert_eq!(lowered::doubled(3, &'x'), plain::doubled(3, &'x'));
    }
}
