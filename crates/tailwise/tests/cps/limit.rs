//! `limit = N, error = E`.

use tailwise::cps;

use crate::oracle::{MILLION, on_small_stack};

#[cps(limit = most, error = format!("too deep at {n}"))]
fn levels(n: u64, most: u64) -> Result<u64, String> {
    Ok(if n == 1 {
        1
    } else {
        levels(1, most)? + levels(n - 1, most)?
    })
}

#[test]
fn it_allows_exactly_that_many_active_calls() {
    for most in [1, 2, 100, MILLION / 10] {
        on_small_stack(|| {
            assert_eq!(levels(most, most), Ok(most));
            assert_eq!(levels(most + 1, most), Err("too deep at 1".into()));
        });
    }
    assert_eq!(levels(1, 0), Err("too deep at 1".into()));
}

#[test]
fn a_tail_call_counts() {
    #[cps(limit = 5000, error = n)]
    fn forever(n: u32) -> Result<(), u32> {
        forever(n + 1)
    }
    assert_eq!(forever(0), Err(5000));
}

#[cps(limit = 1000, error = n)]
mod block {
    pub fn ping(n: u32) -> Result<(), u32> {
        pong(n + 1)
    }

    fn pong(n: u32) -> Result<(), u32> {
        uncounted(n + 1).map_or(Ok(()), Err)
    }

    fn uncounted(n: u32) -> Option<u32> {
        ping(n).err()
    }
}

#[test]
fn the_functions_of_a_cycle_that_return_a_result_share_one_count() {
    assert_eq!(block::ping(0), Err(1000));
}
