//! Takes its worst path: the heavier of two interrupts with one priority.
#![no_std]
#![no_main]

use board::below;

board::program! {
    below::<3_000, _>(|| {
        cortex_m::peripheral::SCB::set_pendsv();
        cortex_m::asm::isb();
    })
}

#[cortex_m_rt::exception]
fn PendSV() {
    below::<2_500, _>(|| ())
}

#[cortex_m_rt::exception]
fn SVCall() {
    below::<2_000, _>(|| ())
}
