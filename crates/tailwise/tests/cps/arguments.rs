//! What drops first when a recursive call's own argument returns or panics.

use crate::oracle::{Noisy, fail, log};

fn owned(n: u64) -> Noisy {
    Noisy::new("owned", n)
}

fn lent(n: u64) -> Noisy {
    Noisy::new("lent", n)
}

same!(
    at_the_end_of_a_block,
    {
        fn f(_a: Noisy, _b: &Noisy, _c: Noisy, n: u64) -> Option<u64> {
            f(owned(n), &lent(n), owned(n + 1), n.checked_sub(1)?)
        }
    },
    |n| f(owned(0), &lent(0), owned(1), n)
);

same!(
    in_a_statement_or_an_arm,
    {
        fn f(_a: Noisy, _b: &Noisy, n: u64) -> Option<u64> {
            match n {
                2 => f(owned(n), &lent(n), None?),
                3 => return f(owned(n), &lent(n), None?),
                _ => Some(1 + f(owned(n), &lent(n), n.checked_sub(1)?)?),
            }
        }
    },
    |n| f(owned(0), &lent(0), n)
);

same!(
    in_a_condition_or_a_lazy_operand,
    {
        fn f(_a: Noisy, _b: &Noisy, n: u64, place: u8) -> bool {
            let lower = || n.checked_sub(1).unwrap_or_else(|| fail());
            match place {
                0 => n < u64::MAX && f(owned(n), &lent(n), lower(), place),
                1 => (f(owned(n), &lent(n), lower(), place)) || n == 0,
                2 if f(owned(n), &lent(n), lower(), place) => true,
                3 => {
                    while f(owned(n), &lent(n), lower(), place) {}
                    false
                }
                _ => false,
            }
        }
    },
    |n| [0, 1, 2, 3].map(|place| std::panic::catch_unwind(|| f(owned(0), &lent(0), n, place)).ok())
);

same!(
    with_a_constant_for_a_temporary,
    {
        fn f(_a: Noisy, size: usize, n: u64) -> Option<usize> {
            struct Loud;
            impl Drop for Loud {
                fn drop(&mut self) {
                    log("loud");
                }
            }
            const LOUD: Option<Loud> = Some(Loud);
            log(size);
            f(owned(n), LOUD.iter().len(), n.checked_sub(1)?)
        }
    },
    |n| f(owned(0), 0, n)
);

same!(
    the_arguments_coerce_and_reborrow_as_before,
    {
        fn f<T: Default>(
            seen: &mut Vec<u64>,
            shown: Box<dyn std::fmt::Debug>,
            next: fn(u64) -> Option<u64>,
            also: &mut Vec<u64>,
            text: &str,
            n: u64,
        ) -> Option<T> {
            log(format_args!(
                "{shown:?} {text} {} {}",
                seen.len(),
                also.len()
            ));
            seen.push(n);
            also.push(n);
            f(
                seen,
                if n < 2 {
                    Box::new(owned(n))
                } else {
                    Box::new(n)
                },
                |n| n.checked_sub(1),
                also,
                &lent((seen.len() + also.len()) as u64).1.to_string(),
                next(n)?,
            )
        }
    },
    |n| f::<u8>(&mut Vec::new(), Box::new(()), Some, &mut Vec::new(), "", n)
);

#[derive(Debug)]
struct Owner(Noisy);

macro_rules! methods {
    ($(#[$attribute:meta])? $name:ident) => {
        trait $name {
            fn consume(self, lent: &Noisy, n: u64) -> Option<u64>;
        }

        $(#[$attribute])?
        impl $name for Owner {
            fn consume(self, _lent: &Noisy, n: u64) -> Option<u64> {
                if n == 2 {
                    return Namesake(owned(n)).consume(&lent(n), None?);
                }
                log(self.0.1);
                Owner(owned(n)).consume(&lent(n), n.checked_sub(1)?)
            }
        }
    };
}

struct Namesake(Noisy);

impl Namesake {
    fn consume(self, _: &Noisy, n: u64) -> Option<u64> {
        Some(self.0.1 + n)
    }
}

#[test]
fn a_receiver_is_an_argument_too_and_so_is_a_namesakes() {
    for n in [1, 2, 700] {
        let plain = crate::oracle::observe(move || {
            methods!(Plain);
            Owner(owned(0)).consume(&lent(0), n)
        });
        let lowered = crate::oracle::observe(move || {
            methods!(
                #[tailwise::cps]
                Lowered
            );
            Owner(owned(0)).consume(&lent(0), n)
        });
        assert_eq!(lowered, plain, "at depth {n}");
    }
}

same!(
    an_ordinary_call_in_an_arm_keeps_its_order_too,
    {
        fn f(next: Option<u64>) -> Option<u64> {
            fn other(_: Noisy, _: &Noisy, n: u64) -> Option<u64> {
                Some(n)
            }
            match next? {
                n @ 0..=1 => other(owned(n), &lent(n), None?),
                n => f(Some(n - 1)),
            }
        }
    },
    |n| f(Some(n))
);
