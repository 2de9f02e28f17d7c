#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for routine in cargo_tailwise::read::assembly::read(text).routines {
        routine.loops();
    }
});
