#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for routine in tailwise_program::read::assembly::read(text).routines {
        routine.loops();
    }
});
