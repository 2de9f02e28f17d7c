//! Beside other attributes.

use crate::oracle::{MILLION, on_small_stack};

/// Documented.
#[cfg_attr(test, tailwise::cps)]
#[inline(always)]
#[must_use]
#[expect(unused_variables)]
fn count(n: u64) -> u64 {
    let unused = 0;
    if n == 0 { 0 } else { count(n - 1) + 1 }
}

#[tailwise::cps]
mod gated {
    #[cfg_attr(test, inline(never))]
    #[deprecated]
    pub fn ping(n: u64) -> u64 {
        if n == 0 { 0 } else { pong(n - 1) + 1 }
    }

    #[cfg(true)]
    #[allow(deprecated)]
    fn pong(n: u64) -> u64 {
        ping(n)
    }

    #[cfg(false)]
    fn pong(n: u64) -> Missing {
        ping(n)
    }
}

mod renamed {
    use tailwise as other;

    #[other::cps(crate = other)]
    pub fn count(n: u64) -> u64 {
        #![allow(non_snake_case)]
        let Below = if n == 0 { return 0 } else { count(n - 1) };
        Below + 1
    }
}

#[test]
#[expect(deprecated)]
fn they_keep_their_meaning() {
    for function in [count, gated::ping, renamed::count] {
        assert_eq!(on_small_stack(|| function(MILLION / 10)), MILLION / 10);
    }
}
