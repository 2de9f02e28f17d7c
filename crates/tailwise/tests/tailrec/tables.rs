//! Tail calls through an array of functions.

use tailwise::tailrec;

use crate::MILLION;
use crate::stacks::{drops, on_small_stack, panic_message};

fn foreign(_: &[u8], total: u64, log: &mut Vec<u64>) -> u64 {
    log.push(total);
    total + 1000
}

twins! {
    #[tailrec]
    pub mod machine {
        use crate::tables::foreign;

        type Op = fn(&[u8], u64, &mut Vec<u64>) -> u64;

        static OPS: [Op; 7] = [halt, add, double as Op, self::add, prefix, foreign, |_, total, _| total * 3];
        const EXTENDED: &[Op] = &[double, again, halt];

        pub fn run(code: &[u8], total: u64, log: &mut Vec<u64>) -> u64 {
            OPS[usize::from(code[0])](&code[1..], total, log)
        }

        fn halt(_: &[u8], total: u64, _: &mut Vec<u64>) -> u64 {
            total
        }

        fn add(code: &[u8], total: u64, log: &mut Vec<u64>) -> u64 {
            run(code, total + 1, log)
        }

        pub fn double(code: &[u8], total: u64, log: &mut Vec<u64>) -> u64 {
            self::OPS[{ log.push(1); usize::from(code[0]) }]({ log.push(2); &code[1..] }, total * 2 % 1009, log)
        }

        fn prefix(code: &[u8], total: u64, log: &mut Vec<u64>) -> u64 {
            match code.split_first() {
                Some((&op, rest)) => EXTENDED[op as usize](rest, total, log),
                None => add(&[0], total, log),
            }
        }

        fn again(code: &[u8], total: u64, log: &mut Vec<u64>) -> u64 {
            if total % 4 == 0 { run(code, total, log) } else { again(code, total + 1, log) }
        }
    }
}

#[test]
fn every_short_program_runs_as_the_plain_one() {
    for number in 0..8u32.pow(4) {
        let code = [0, 3, 6, 9].map(|shift| (number >> shift) as u8 % 8);
        let observe = |run: fn(&[u8], u64, &mut Vec<u64>) -> u64| {
            let mut log = Vec::new();
            let result =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&code, 1, &mut log)));
            (
                result.map_err(|panic| panic.downcast::<String>().unwrap()),
                log,
            )
        };
        assert_eq!(
            observe(lowered::machine::run),
            observe(plain::machine::run),
            "{code:?}"
        );
        if number < 64 {
            assert_eq!(
                observe(lowered::machine::double),
                observe(plain::machine::double),
                "{code:?}"
            );
        }
    }
}

#[test]
fn a_long_program_takes_no_stack() {
    let mut code = [1, 4, 1, 3, 4, 0].repeat(MILLION as usize / 5);
    code.push(0);
    let expected = (0..MILLION / 5).fold(0u64, |total, _| {
        ((total + 1).next_multiple_of(4) + 1) * 2 % 1009
    });
    assert_eq!(
        on_small_stack(|| lowered::machine::run(&code, 0, &mut Vec::new())),
        expected
    );
}

#[test]
fn an_index_out_of_bounds_panics_before_the_arguments() {
    let mut log = Vec::new();
    let message = panic_message(std::panic::AssertUnwindSafe(|| {
        lowered::machine::double(&[7], 0, &mut log)
    }));
    assert_eq!(
        (&*message, log),
        (
            "index out of bounds: the len is 7 but the index is 7",
            vec![1]
        )
    );
}

#[test]
fn methods_in_a_constant_of_their_impl() {
    struct Counter<T>(u64, T);
    #[tailrec]
    impl<T> Counter<T> {
        const STEPS: [fn(&mut Self, u64) -> u64; 2] = [Self::down, Self::done];

        fn next(&mut self, seen: u64) -> u64 {
            Self::STEPS[usize::from(self.0 == 0)](self, seen + self.0 % 2)
        }

        fn down(&mut self, seen: u64) -> u64 {
            self.0 -= 1;
            self.next(seen)
        }

        fn done(&mut self, seen: u64) -> u64 {
            let _ = &self.1;
            seen
        }
    }
    assert_eq!(on_small_stack(|| Counter(MILLION, ()).next(0)), MILLION / 2);
}

#[test]
fn a_value_that_may_drop_early_does_so_at_the_call() {
    #[tailrec(drop_early)]
    mod countdown {
        use crate::stacks::Noisy;

        static NEXT: [fn(u64); 2] = [tick, last];

        pub fn tick(n: u64) {
            let _held = Noisy(n);
            NEXT[usize::from(n == 1)](n - 1)
        }

        fn last(n: u64) {
            drop(Noisy(n));
        }
    }
    assert_eq!(drops(|| countdown::tick(3)), [3, 2, 1, 0]);
}

#[test]
fn many_handlers() {
    macro_rules! handlers {
        ($($name:ident $step:literal)*) => {
            twins! {
                #[tailrec]
                pub mod wide {
                    static OPS: &[fn(u64, u64) -> u64] = &[$($name),*];

                    $(pub fn $name(left: u64, sum: u64) -> u64 {
                        if left == 0 { sum } else { OPS[(sum ^ left) as usize % OPS.len()](left - 1, sum + $step) }
                    })*
                }
            }
        };
    }
    handlers!(a 1 b 2 c 3 d 4 e 5 f 6 g 7 h 8 i 9 j 10 k 11 l 12 m 13 n 14 o 15 p 16 q 17 r 18 s 19 t 20);
    assert_eq!(lowered::wide::t(2000, 0), plain::wide::t(2000, 0));
    assert!(on_small_stack(|| lowered::wide::a(MILLION, 0)) > MILLION);
}

#[test]
fn hundreds_of_calls_through_one_table() {
    macro_rules! handlers {
        ($($name:ident)*; $steps:tt) => { handlers!($($name $steps)*); };
        ($($name:ident [$($step:literal)*])*) => {
            twins! {
                #[tailrec]
                pub mod wide {
                    static OPS: &[fn(u64, u64) -> u64] = &[$($name),*];

                    $(pub fn $name(left: u64, sum: u64) -> u64 {
                        match left % 17 {
                            _ if left == 0 => sum,
                            $($step => OPS[sum as usize % OPS.len()](left - 1, sum + $step),)*
                            _ => OPS[0](left - 1, sum + stringify!($name).len() as u64),
                        }
                    })*
                }
            }
        };
    }
    handlers!(a bb c dd e ff g hh i jj k ll m nn o pp; [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]);
    assert_eq!(lowered::wide::pp(2000, 0), plain::wide::pp(2000, 0));
    assert!(on_small_stack(|| lowered::wide::a(MILLION, 0)) > MILLION);
}

#[test]
fn a_table_of_functions_that_only_compute_may_be_used_in_any_way() {
    #[tailrec]
    mod calculator {
        pub static BINARY: [fn(u64, u64) -> u64; 2] = [add, larger];
        const LIMITS: [u64; 1] = [add(1, 2)];

        pub fn run(n: u64, total: u64) -> u64 {
            let operation = BINARY.get(n as usize % 2).unwrap();
            if n < LIMITS[0] {
                total
            } else {
                run(n - 1, operation(total, 1))
            }
        }

        const fn add(left: u64, right: u64) -> u64 {
            left.wrapping_add(right)
        }

        fn larger(left: u64, right: u64) -> u64 {
            left.max(right)
        }
    }
    assert_eq!(
        on_small_stack(|| calculator::run(MILLION, 0)),
        MILLION / 2 - 1
    );
    assert_eq!(calculator::BINARY.map(|it| it(2, 3)), [5, 3]);
}

#[test]
#[allow(clippy::let_and_return)]
fn a_public_table_tells_its_length() {
    pub struct Clock;
    #[tailrec]
    impl Clock {
        /// Documented.
        pub const HANDS: [fn(u64) -> u64; 2] = [Self::tick, Self::stop];

        fn tick(n: u64) -> u64 {
            let result = Self::HANDS[usize::from(n == 1)](n - 1);
            result
        }

        fn stop(n: u64) -> u64 {
            n
        }

        fn twice(n: u64) -> u64 {
            1 + Self::HANDS[0](n) + Self::HANDS[0](n)
        }
    }
    assert_eq!(
        [on_small_stack(|| Clock::twice(MILLION)); Clock::HANDS.len()],
        [1, 1]
    );
}

/// Without debug assertions, each handler has its own copy of `advance`, `dispatch` and `skip`.
#[test]
fn dispatchers_keep_their_effects_and_their_statics() {
    twins! {
        #[tailrec(drop_early)]
        pub mod shared {
            use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

            use crate::stacks::Noisy;

            type Op = fn(&[u8], usize, u64) -> u64;

            static OPS: [Op; 5] = [halt, add, hold, count, count_again];

            pub fn dispatch(code: &[u8], at: usize, total: u64) -> u64 {
                let scale = |it: u64| it * 3 % 1009;
                assert_ne!(code[at], 6, "at {at}");
                match code[at] {
                    5 => skip(code, at, total),
                    op => OPS[usize::from(op)](code, at, scale(total)),
                }
            }

            fn advance(code: &[u8], at: usize, total: u64) -> u64 {
                dispatch(code, at + 1, total)
            }

            fn skip(code: &[u8], at: usize, total: u64) -> u64 {
                advance(code, at, total + 7)
            }

            fn counted(code: &[u8], at: usize, total: u64) -> u64 {
                static CALLS: AtomicU64 = AtomicU64::new(0);
                OPS[usize::from(code[at + 1]) % 5](code, at + 1, total + CALLS.fetch_add(1, Relaxed))
            }

            fn halt(_: &[u8], _: usize, total: u64) -> u64 {
                total
            }

            fn add(code: &[u8], at: usize, total: u64) -> u64 {
                if total % 2 == 0 { advance(code, at, total + 1) } else { dispatch(code, at + 1, total) }
            }

            fn hold(code: &[u8], at: usize, total: u64) -> u64 {
                let _held = Noisy(at as u64);
                advance(code, at, total)
            }

            fn count(code: &[u8], at: usize, total: u64) -> u64 {
                counted(code, at, total)
            }

            fn count_again(code: &[u8], at: usize, total: u64) -> u64 {
                counted(code, at, total + 1)
            }
        }
    }
    for number in 0..7u32.pow(4) {
        let code = [1, 7, 49, 343, 2401].map(|unit| (number / unit % 7) as u8);
        let [ours, theirs] = [lowered::shared::dispatch, plain::shared::dispatch].map(|run| {
            std::panic::catch_unwind(|| run(&code, 0, 1))
                .map_err(|it| it.downcast::<String>().unwrap())
        });
        assert_eq!(ours, theirs, "{code:?}");
    }
    assert_eq!(
        drops(|| _ = lowered::shared::dispatch(&[2, 5, 2, 1, 2, 0], 0, 0)),
        [0, 2, 4]
    );
    let mut code = [1, 5].repeat(MILLION as usize);
    code.push(0);
    assert!(on_small_stack(|| lowered::shared::dispatch(&code, 0, 0)) < 1009);
}

#[test]
fn an_entry_may_be_named_cfg() {
    #[tailrec]
    mod graph {
        static OPS: [fn(u64) -> u64; 2] = [cfg, done];

        pub fn cfg(left: u64) -> u64 {
            OPS[usize::from(left == 1)](left - 1)
        }

        fn done(left: u64) -> u64 {
            left + 7
        }
    }
    assert_eq!(on_small_stack(|| graph::cfg(MILLION)), 7);
}
