//! Takes its worst path: embassy's tasks.
#![no_std]
#![no_main]

#[embassy_executor::task]
async fn sample() {
    board::below::<6_000, _>(|| ());
    board::finish()
}

#[embassy_executor::main]
async fn main(spawner: embassy_executor::Spawner) {
    board::paint();
    _ = spawner.spawn(sample());
}

#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
