//! A recursive call may stand anywhere.

use std::fmt::Write;

use crate::oracle::{Noisy, log};

same!(
    several_in_one_expression,
    {
        fn f(n: u64) -> u64 {
            log(n);
            if n < 2 {
                n
            } else {
                (f(1) + 2 * f(n - 1)) % 1009 + f(0)
            }
        }
    },
    |n| f(n)
);

same!(
    nested_in_arguments,
    {
        fn ackermann(m: u64, n: u64) -> u64 {
            match (m, n) {
                (0, _) => n + 1,
                (_, 0) => ackermann(m - 1, 1),
                _ => ackermann(m - 1, ackermann(m, n - 1)),
            }
        }
    },
    |n| (ackermann(1, n), ackermann(2, n / 8))
);

same!(
    in_loops_with_labels,
    {
        fn f(n: u64) -> u64 {
            let mut total = 1;
            'outer: for round in 0..n.min(3) {
                while f(0) > total - 1 {
                    total += 1;
                    continue;
                }
                total += loop {
                    break f(match round {
                        0 => n - 1,
                        1 => continue 'outer,
                        _ => break 'outer,
                    });
                };
            }
            total
        }
    },
    |n| f(n)
);

same!(
    in_guards_and_conditions,
    {
        fn f(n: u64) -> Option<u64> {
            match n {
                0 => Some(0),
                _ if f(0).is_none() => None,
                m if f(m - 1).is_some_and(|below| below % 2 == 0) && f(0).is_some() => Some(1),
                _ => {
                    let Some(base) = f(0) else { return f(0) };
                    if let Some(again) = f(base)
                        && again == 0
                    {
                        Some(2)
                    } else {
                        None
                    }
                }
            }
        }
    },
    |n| f(n)
);

same!(
    behind_question_marks_that_convert,
    {
        fn f(n: u64, text: &str) -> Result<u64, Box<dyn std::error::Error>> {
            let _pending = Noisy::new("pending", n);
            if n == 0 {
                return Ok(text.parse::<u64>()?);
            }
            Ok(f(n - 1, text)? + 1)
        }
    },
    |n| (f(n, "1"), f(n, "x"))
);

same!(
    at_the_start_of_a_statement,
    {
        fn f(n: u64) -> Vec<u64> {
            if n == 0 {
                return vec![0];
            }
            f(0).clear();
            f(n - 1)[..1].to_vec()
        }
    },
    |n| f(n)
);

same!(
    in_the_arguments_of_std_macros,
    {
        fn f(n: u64) -> usize {
            if n == 0 {
                return 1;
            }
            let mut text = format!("{}{n}{last}", f(0), last = f(0));
            write!(text, "{:>1$}", f(0), f(0) + 2).unwrap();
            assert!(f(0) == 1, "{}", f(0));
            assert_eq!(f(0), 1);
            assert!(matches!(f(0), 1));
            let lists = [vec![f(n - 1), f(0)], vec![f(0); f(0) + 1]];
            log(&text);
            lists.concat().iter().sum::<usize>() % 997 + text.len()
        }
    },
    |n| f(n)
);

same!(
    a_failed_assertion_has_the_plain_message,
    {
        fn f(n: u64) -> u64 {
            if n > 0 {
                assert!(f(n - 1) < 2);
            }
            n
        }
    },
    |n| f(n)
);

same!(
    arguments_borrow_the_callers_locals,
    {
        fn f(n: &u64, above: &mut Vec<u64>, chain: &dyn Fn() -> u64) {
            let mut own = vec![*n];
            if *n > 0 {
                let next = n - 1;
                f(&next, &mut own, &|| chain() + next);
            } else {
                log(chain());
            }
            above.push(own.iter().sum());
        }
    },
    |n| {
        let mut out = Vec::new();
        f(&n, &mut out, &|| 0);
        out
    }
);

same!(
    results_are_coerced,
    {
        fn f(n: u64) -> Box<dyn std::fmt::Debug> {
            match n {
                0 => return Box::new("none"),
                1 => Box::new(1),
                _ => Box::new([f(n - 1)].len()),
            }
        }
    },
    |n| f(n)
);

same!(
    items_in_the_body_exist_once,
    {
        fn f(n: u64) -> (u64, std::any::TypeId, bool) {
            use std::sync::atomic::{AtomicU64, Ordering};
            macro_rules! count {
                () => {{
                    static CALLS: AtomicU64 = AtomicU64::new(0);
                    CALLS.fetch_add(1, Ordering::Relaxed)
                }};
            }
            struct Local;
            let own = (count!(), std::any::TypeId::of::<Local>());
            let below = if n == 0 {
                (own.0, own.1, true)
            } else {
                f(n - 1)
            };
            (below.0, own.1, below.2 && below.1 == own.1)
        }
    },
    |n| {
        let (calls, _, is_one_type) = f(n);
        (calls, is_one_type)
    }
);

same!(
    a_body_may_diverge,
    {
        fn f(mut n: u64) -> u64 {
            loop {
                if n == 0 {
                    return 0;
                }
                if n % 3 != 1 {
                    return f(n - 1) + 1;
                }
                n -= 1;
            }
        }
    },
    |n| f(n)
);

same!(
    generated_names_are_not_the_users,
    {
        fn f(__frame: u64, __caller: u64, __arguments: u64) -> u64 {
            let __cps_f = |_: u64| ();
            __cps_f(0);
            let (called, output, run) = (__frame, __caller, __arguments);
            if called == 0 {
                output
            } else {
                f(called - 1, run, output) + __frame
            }
        }
    },
    |n| f(n, 1, 2)
);
