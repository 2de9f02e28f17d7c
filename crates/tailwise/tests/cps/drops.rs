//! Destructors and panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use crate::oracle::{Noisy, fail, log};

same!(
    locals_and_parameters_drop_in_order,
    {
        fn f(
            first: Noisy,
            _: Noisy,
            (_kept, _): (Noisy, Noisy),
            ref _last: Noisy,
            fails: bool,
        ) -> u64 {
            let n = first.1;
            let _local = Noisy::new("local", n);
            if n == 0 {
                return if fails { fail() } else { 0 };
            }
            let new = |name| Noisy::new(name, n - 1);
            f(new("a"), new("b"), (new("c"), new("d")), new("e"), fails)
                + Noisy::new("tail", n).get()
        }
    },
    |n| [false, true].map(|fails| {
        let new = |name| Noisy::new(name, n);
        catch_unwind(|| f(new("a"), new("b"), (new("c"), new("d")), new("e"), fails)).ok()
    })
);

same!(
    temporaries_in_arguments_outlast_the_statement,
    {
        fn f(n: &u64) -> &u64 {
            if *n > 0 {
                log(f(Noisy::new("argument", n - 1).get()) + Noisy::new("after", *n).get());
            }
            n
        }
    },
    |n| *f(&n)
);

same!(
    a_panic_between_arguments_drops_the_earlier_ones,
    {
        fn f(_first: Noisy, n: u64) -> u64 {
            f(Noisy::new("first", n), if n == 0 { fail() } else { n - 1 }) + 1
        }
    },
    |n| f(Noisy::new("start", n), n)
);

same!(
    a_panic_in_a_destructor_unwinds_the_rest,
    {
        fn f(n: u64) -> Vec<Noisy> {
            struct Bomb(u64);
            impl Drop for Bomb {
                fn drop(&mut self) {
                    if self.0 == 2 {
                        fail();
                    }
                }
            }
            let _before = Noisy::new("before", n);
            let _bomb = Bomb(n);
            if n > 0 {
                f(n - 1);
            }
            Vec::new()
        }
    },
    |n| f(n)
);

same!(
    children_drop_before_the_parents_that_they_borrow,
    {
        fn f(parent: &Noisy) {
            struct Reads<'a>(&'a Noisy);
            impl Drop for Reads<'_> {
                fn drop(&mut self) {
                    log(self.0.1);
                }
            }
            let _reads = Reads(parent);
            let own = Box::new(Noisy::new(
                "own",
                parent.1.checked_sub(1).unwrap_or_else(|| fail()),
            ));
            if own.1 != u64::MAX {
                f(&own);
            }
        }
    },
    |n| f(&Noisy::new("root", n))
);

same!(
    a_panic_poisons_every_held_mutex,
    {
        fn f(locks: &[Mutex<()>]) {
            let [first, rest @ ..] = locks else { fail() };
            let _guard = first.lock().unwrap();
            if locks.len() < usize::MAX {
                f(rest);
            }
        }
    },
    |n| {
        let locks: Vec<_> = (0..n).map(|_| Mutex::new(())).collect();
        assert!(catch_unwind(|| f(&locks)).is_err());
        locks.iter().filter(|lock| lock.is_poisoned()).count()
    }
);

same!(
    it_is_reentered_from_a_destructor_during_a_panic,
    {
        fn f(n: u64, again: &dyn Fn()) -> u64 {
            struct Again<'a>(&'a dyn Fn());
            impl Drop for Again<'_> {
                fn drop(&mut self) {
                    self.0();
                }
            }
            let _again = (n == 1).then(|| Again(again));
            let _own = Noisy::new("own", n);
            if n == 0 { fail() } else { f(n - 1, again) + 1 }
        }
    },
    |n| f(n, &|| log(
        catch_unwind(AssertUnwindSafe(|| f(n, &|| ()))).is_err()
    ))
);

#[test]
fn a_panic_around_a_call_has_the_users_location() {
    struct Line(u32);
    impl std::ops::Index<u64> for Line {
        type Output = str;

        #[track_caller]
        fn index(&self, _: u64) -> &str {
            assert_eq!(std::panic::Location::caller().line(), self.0);
            ""
        }
    }
    impl Line {
        #[tailwise::cps]
        fn below(&self, n: u64) -> Line {
            if n > 0 {
                let other = Line(0);
                let _ = (&self.below(n - 1)[n], &other.below(0)[n]);
            }
            Line(line!() - 2)
        }
    }
    Line(0).below(700);
}
