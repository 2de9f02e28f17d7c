//! Formats a float in a panic. Its worst case is a second panic in there.
#![no_std]
#![no_main]

use core::fmt::Write;
use core::hint::black_box;

use board::below;

#[cortex_m_rt::entry]
fn main() -> ! {
    board::paint();
    below::<4_000, _>(|| assert!(black_box(false), "{:.30}", black_box(1e300f64)));
    board::finish()
}

#[panic_handler]
fn report(info: &core::panic::PanicInfo) -> ! {
    _ = below::<2_000, _>(|| write!(board::Port, "{info}"));
    board::finish()
}
