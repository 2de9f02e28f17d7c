//! Every tail position.
#![allow(clippy::needless_question_mark, clippy::needless_return)]

use tailwise::tailrec;

use crate::stacks::on_small_stack;
use crate::{MILLION, allocations};

twins! {
    #[tailrec]
    pub fn branches(n: u64, sum: u64) -> u64 {
        let Some(rest) = n.checked_sub(1) else { return sum };
        if n % 5 == 0 {
            branches(rest, sum + 5)
        } else if let 1 | 2 = n % 5 {
            let next = sum + 1;
            {
                let rest = rest.min(n);
                branches(rest, next)
            }
        } else {
            match n % 5 {
                3 if sum > 10 => branches(rest, sum - 3),
                _ => branches(rest, sum + 7),
            }
        }
    }

    #[tailrec]
    pub fn let_else(n: u64, sum: u64) -> u64 {
        let 0 = n else { return let_else(n - 1, sum + n) };
        sum
    }

    #[tailrec]
    pub fn from_loops(n: u64, sum: u64) -> u64 {
        for step in 1..4 {
            let mut left = n;
            while left > 0 {
                if n % 3 == step - 1 {
                    return from_loops(n - 1, sum + step);
                }
                left = 0;
            }
        }
        sum
    }

    #[tailrec]
    pub fn from_breaks(n: u64, sum: u64) -> u64 {
        'outer: {
            if n % 2 == 1 {
                break 'outer from_breaks(n - 1, sum + 1);
            }
            let mut spins = 0;
            loop {
                spins += 1;
                if spins == 2 {
                    break if n == 0 { sum } else { from_breaks(n - 1, sum + spins) };
                }
            }
        }
    }

    #[tailrec]
    pub fn lazy(n: u64, stop: u64) -> bool {
        n == 0 || (n != stop && lazy(n - 1, stop))
    }

    #[tailrec]
    pub fn wrapped(n: u64, bad: u64) -> Result<u64, String> {
        match n {
            0 => Ok(bad),
            _ if n == bad => Err(format!("at {n}")),
            _ => Ok(wrapped(n.checked_sub(1).ok_or("underflow")?, bad)?),
        }
    }

    #[tailrec]
    pub fn optional(n: u64, bad: u64) -> Option<u64> {
        if n == 0 { Some(1) } else { Some(optional((n != bad).then(|| n - 1)?, bad)?) }
    }

    #[tailrec]
    pub fn last_statement(n: u64, sum: &mut u64) {
        if n == 0 {
            return;
        }
        *sum += n;
        if n % 2 == 0 {
            last_statement(n - 1, sum);
            return;
        }
        last_statement(n - 1, sum);
    }

    #[tailrec]
    pub fn no_else(n: u64, sum: &mut u64) {
        *sum ^= n;
        if n > 0 {
            no_else(n - 1, sum);
        }
    }

    #[tailrec]
    pub fn then_success(n: u64, bad: u64) -> Result<(), u64> {
        if n == bad {
            return Err(n);
        }
        if n > 0 {
            then_success(n - 1, bad)?;
        }
        Ok(())
    }

    #[tailrec]
    #[allow(clippy::let_and_return)]
    pub fn named_result(n: u64, sum: u64) -> u64 {
        if n == 0 {
            return sum;
        }
        let result = named_result(n - 1, sum + 2);
        result
    }

    #[tailrec]
    pub fn always_returns(n: u64, sum: u64) -> u64 {
        #[cfg(any())]
        return always_returns(n, sum + undefined);
        loop {
            match n {
                0 => return sum,
                _ if sum == u64::MAX => continue,
                _ => return always_returns(n - 1, sum + 1),
            }
        }
    }
}

macro_rules! results {
    ($version:ident, $n:expr) => {{
        use $version::*;
        let (n, mut sums) = ($n, [0, 0]);
        last_statement(n, &mut sums[0]);
        no_else(n, &mut sums[1]);
        let numbers = [
            branches,
            let_else,
            from_loops,
            from_breaks,
            named_result,
            always_returns,
        ]
        .map(|f| f(n, 0));
        let fallible = [3, u64::MAX].map(|bad| {
            (
                lazy(n, bad),
                wrapped(n, bad),
                optional(n, bad),
                then_success(n, bad),
            )
        });
        (sums, numbers, fallible)
    }};
}

#[test]

fn each_gives_the_plain_result() {
    for n in 0..40 {
        assert_eq!(results!(lowered, n), results!(plain, n));
    }
}

#[test]
fn each_runs_in_constant_stack() {
    let (sums, numbers, fallible) = on_small_stack(|| results!(lowered, MILLION));
    assert_eq!(sums[0], MILLION * (MILLION + 1) / 2);
    assert_eq!(numbers[5], MILLION);
    assert_eq!(fallible[0], (false, Err("at 3".into()), None, Err(3)));
    assert_eq!(fallible[1], (true, Ok(u64::MAX), Some(1), Ok(())));
}

#[test]
fn a_loop_allocates_nothing() {
    let (sum, usage) = allocations::measure(|| lowered::let_else(1000, 0));
    assert_eq!((sum, usage.allocations), (500_500, 0));
}
