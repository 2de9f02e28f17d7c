//! The attribute on an `impl`, a `trait` and a `mod`.

use std::panic::Location;

use tailwise::deep;

use crate::stacks::*;

#[deep]
trait Countdown {
    fn step(&self) -> u64;

    fn steps(&self, n: u64) -> u64 {
        if n == 0 {
            0
        } else {
            1 + self.steps(n - self.step())
        }
    }
}

impl Countdown for u8 {
    fn step(&self) -> u64 {
        u64::from(*self)
    }
}

#[deep]
mod parity {
    pub struct Walker;

    pub const fn half(n: u64) -> u64 {
        n / 2
    }

    #[track_caller]
    pub fn line() -> u32 {
        super::Location::caller().line()
    }

    pub fn is_even(n: u64) -> bool {
        n == 0 || !is_even(n - 1)
    }

    impl Walker {
        pub fn walk(n: u64) -> u64 {
            fn nested(n: u64) -> u64 {
                if n == 0 { 0 } else { 1 + nested(n - 1) }
            }
            if n == 0 {
                nested(super::DEPTH)
            } else {
                1 + Self::walk(n - 1)
            }
        }
    }

    pub mod inner {
        pub fn count(n: u64) -> u64 {
            if n == 0 { 0 } else { 1 + count(n - 1) }
        }
    }

    #[tailwise::deep(limit = 3, error = ())]
    pub fn limited(n: u64) -> Result<(), ()> {
        if n == 0 { Ok(()) } else { limited(n - 1) }
    }

    #[cfg_attr(false, tailwise::cps)]
    pub fn not_claimed(n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + not_claimed(n - 1) }
    }
}

#[test]
fn default_methods() {
    assert_eq!(
        on_usual_stack(|| (&2u8 as &dyn Countdown).steps(2 * DEPTH)),
        DEPTH
    );
}

#[test]
fn everything_written_inside_a_module() {
    on_usual_stack(|| {
        assert!(parity::is_even(DEPTH));
        assert_eq!(parity::Walker::walk(DEPTH), 2 * DEPTH);
        assert_eq!(parity::inner::count(DEPTH), DEPTH);
    });
}

#[test]
fn const_and_track_caller_members_stay_as_they_are() {
    assert_eq!(const { parity::half(8) }, 4);
    assert_eq!(parity::line(), line!());
}

#[test]
fn a_members_own_attribute_wins() {
    assert_eq!((parity::limited(2), parity::limited(3)), (Ok(()), Err(())));
}

#[test]
fn loops_and_continuations_inside_a_guarded_block() {
    struct Walker;
    #[deep]
    impl Walker {
        #[tailwise::tailrec]
        fn spin(&self, n: u64) -> u64 {
            if n == 0 {
                depth(DEPTH)
            } else {
                self.spin(n - 1)
            }
        }
        #[tailwise::cps]
        fn climb(&self, n: u64) -> u64 {
            if n == 0 { 0 } else { 1 + self.climb(n - 1) }
        }
    }
    #[deep]
    #[tailwise::tailrec]
    fn both(n: u64) -> u64 {
        if n == 0 { 7 } else { both(n - 1) }
    }
    assert_eq!(
        on_usual_stack(|| Walker.spin(DEPTH) + Walker.climb(DEPTH) + both(DEPTH)),
        2 * DEPTH + 7
    );
}

#[test]
fn a_member_whose_attribute_is_compiled_out_is_guarded() {
    assert_eq!(on_usual_stack(|| parity::not_claimed(DEPTH)), DEPTH);
}
