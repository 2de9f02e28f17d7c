//! Two libraries that switch stacks, neither of which knows of the other.

use std::hint::black_box;

use tailwise::{deep, grow};

use crate::stacks::*;

fn by_stacker(n: u64) -> u64 {
    stacker::maybe_grow(128 << 10, 2 << 20, || {
        if n == 0 {
            0
        } else {
            1 + black_box(by_stacker(n - 1))
        }
    })
}

#[test]
fn inside_stacker() {
    on_usual_stack(|| {
        assert_eq!(stacker::grow(64 << 10, || depth(DEPTH)), DEPTH);
        assert_eq!(
            stacker::grow(64 << 10, || grow(|| unguarded_depth(DEPTH))),
            DEPTH
        );
        assert_eq!(depth(DEPTH), DEPTH);
    });
}

#[test]
fn around_stacker() {
    #[deep]
    fn descend(n: u64) -> u64 {
        if n == 0 {
            by_stacker(DEPTH)
        } else {
            1 + descend(n - 1)
        }
    }
    assert_eq!(on_usual_stack(|| descend(DEPTH)), 2 * DEPTH);
    assert_eq!(on_usual_stack(|| grow(|| by_stacker(DEPTH))), DEPTH);
}

#[test]
fn taking_turns_at_every_level() {
    #[deep]
    fn both(n: u64, segment: usize) -> u64 {
        stacker::maybe_grow(32 << 10, segment, || {
            if n == 0 { 0 } else { 1 + both(n - 1, segment) }
        })
    }
    for segment in [1 << 20, 2 << 20, 128 << 10, 2 << 20] {
        assert_eq!(
            on_usual_stack(|| both(DEPTH, segment) + both(DEPTH, segment)),
            2 * DEPTH
        );
    }
}
