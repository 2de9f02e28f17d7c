//! Takes its worst path: one interrupt on top of another.
#![no_std]
#![no_main]

use board::below;
use cortex_m::peripheral::{SCB, scb::SystemHandler};

board::program! {
    unsafe { cortex_m::Peripherals::steal().SCB.set_priority(SystemHandler::PendSV, 0xE0) };
    below::<3_000, _>(|| {
        SCB::set_pendsv();
        cortex_m::asm::isb();
    })
}

#[cortex_m_rt::exception]
fn PendSV() {
    below::<2_000, _>(|| {
        SCB::set_pendst();
        cortex_m::asm::isb();
    })
}

#[cortex_m_rt::exception]
fn SysTick() {
    below::<2_500, _>(|| ())
}
