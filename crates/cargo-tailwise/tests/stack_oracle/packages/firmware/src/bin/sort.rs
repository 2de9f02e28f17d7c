//! Sorts as many items as the manifest states.
#![no_std]
#![no_main]

static mut SAMPLES: [u32; 2_000] = [0; 2_000];

board::program! {
    let samples = unsafe { &mut *&raw mut SAMPLES };
    (0u32..).zip(&mut *samples).for_each(|(at, it)| *it = at.wrapping_mul(2_654_435_761));
    core::hint::black_box(samples).sort_unstable()
}
