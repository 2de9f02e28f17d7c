//! A thread goes at least as deep as plain code does on it.

use std::hint::black_box;

use tailwise::{deep, grow};

use crate::isolation::*;
use crate::stacks::*;

/// More than the default limit and the usual large stack.
const HUGE: usize = GIB + 64 * MIB;
const MOST_OF_HUGE: usize = HUGE - 16 * MIB;

#[cfg(target_pointer_width = "64")]
#[test]
fn a_huge_thread_raises_the_limit_and_the_large_stack() {
    isolate(|| {
        on_thread(HUGE, || {
            at_depth(MOST_OF_HUGE, &|| ());
            at_depth(8 * MIB, &|| grow(|| unguarded(MOST_OF_HUGE)));
        });
    });
}

#[test]
fn below_a_deep_guard_all_of_the_threads_stack_is_left() {
    isolate(|| {
        for size in [2 * MIB, 8 * MIB, 300 * MIB] {
            for bytes in [7 * MIB + FRAME, 8 * MIB, 14 * MIB] {
                on_thread(size, || at_depth(bytes, &|| unguarded(size - 2 * FRAME)));
            }
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn with_few_addresses_it_goes_on_in_its_own_stack() {
    isolate(|| {
        for spare in [MIB / 2, 20 * MIB] {
            on_thread(64 * MIB, || {
                allow_only("VmSize", spare);
                at_depth(62 * MIB, &|| ());
                at_depth(20 * MIB, &|| grow(|| unguarded(42 * MIB)));
                grow(|| at_depth(30 * MIB, &|| grow(|| unguarded(32 * MIB))));
                assert!(
                    panic_message(|| fill(usize::MAX, &mut 0)).starts_with("the system refused")
                );
                allow_only("VmSize", GIB);
            });
        }
    });
}

/// The limit allows for frames that are 16 times as large.
#[test]
fn no_attribute_makes_a_frame_larger_than_the_limit_allows_for() {
    type Probe<'a> = &'a mut dyn FnMut() -> bool;

    fn bytes_a_level(run: fn(Probe<'_>)) -> usize {
        let mut addresses = Vec::new();
        run(&mut || {
            let local = 0u8;
            addresses.push(black_box(&raw const local).addr());
            addresses.len() < 4
        });
        addresses[1] - addresses[2]
    }
    macro_rules! shapes {
        ($(#[$attribute:meta])?) => {{
            $(#[$attribute])?
            fn pass<T>(value: T, probe: Probe<'_>) {
                if probe() {
                    pass(value, probe);
                    black_box(());
                } else {
                    black_box(&value);
                }
            }
            $(#[$attribute])?
            fn make<const N: usize>(probe: Probe<'_>) -> [u8; N] {
                if probe() { black_box(make(probe)) } else { [0; N] }
            }
            [
                bytes_a_level(|probe| pass((), probe)),
                bytes_a_level(|probe| pass([0u8; 1000], probe)),
                bytes_a_level(|probe| pass((String::new(), [0u8; 20_000]), probe)),
                bytes_a_level(|probe| _ = make::<1000>(probe)),
                bytes_a_level(|probe| _ = make::<20_000>(probe)),
            ]
        }};
    }
    on_huge_stack(|| {
        let plain = shapes!();
        for protected in [shapes!(#[deep]), shapes!(#[grow])] {
            let is_within = protected
                .iter()
                .zip(plain)
                .all(|(&bytes, plain)| bytes <= 16 * plain);
            assert!(is_within, "{protected:?} against {plain:?}");
        }
    });
}
