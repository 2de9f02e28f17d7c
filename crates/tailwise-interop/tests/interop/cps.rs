//! `#[cps]` beside other attribute macros, and in crates unlike this one.

use tailwise::cps;
use tracing::instrument;

use crate::attributes::assert_traced;
use crate::consumers::{With, assert_prints, run};

#[test]
fn every_edition_without_std() {
    for edition in ["2015", "2018", "2021", "2024"] {
        assert_prints(&run("cps", edition, With::Alloc), "same");
    }
}

#[test]
fn instrument_acts_at_each_level_in_either_order() {
    #[cps]
    #[instrument]
    fn above(n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + above(n - 1) }
    }
    #[instrument]
    #[cps]
    fn below(n: u64) -> u64 {
        if n == 0 { 0 } else { 1 + below(n - 1) }
    }
    assert_traced(above);
    assert_traced(below);
}

#[test]
fn a_span_stays_entered_across_a_tail_call() {
    struct Counter;
    impl Counter {
        #[cps(limit = 1_000_000, error = ())]
        #[instrument(skip(self))]
        fn count(&self, n: u64, total: u64) -> Result<u64, ()> {
            if n == 0 {
                Ok(total)
            } else {
                self.count(n - 1, total + 1)
            }
        }
    }
    assert_traced(|n| Counter.count(n, 0).unwrap());
}

#[test]
fn inside_and_around_stacker() {
    #[cps]
    fn count(n: u64) -> u64 {
        match n {
            0 => 0,
            _ if n.is_multiple_of(10_000) => 1 + elsewhere(n - 1),
            _ => 1 + count(n - 1),
        }
    }
    fn elsewhere(n: u64) -> u64 {
        stacker::grow(64 << 10, || count(n))
    }
    assert_eq!(elsewhere(100_000), 100_000);
}
