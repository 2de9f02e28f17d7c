//! A panic whose handler formats the message. The bound also has a failed bounds check inside that formatting.
#![no_std]
#![no_main]

use core::fmt::Write;
use core::hint::black_box;

use board::below;

#[cortex_m_rt::entry]
fn main() -> ! {
    board::paint();
    below::<4_000, _>(|| assert!(black_box(false), "{:>9}", black_box(7u32)));
    board::finish()
}

#[panic_handler]
fn report(info: &core::panic::PanicInfo) -> ! {
    _ = below::<2_000, _>(|| write!(board::Port, "{info}"));
    board::finish()
}
