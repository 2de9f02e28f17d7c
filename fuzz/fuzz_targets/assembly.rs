#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for routine in cargo_tailwise::inspect::assembly::read(text).routines {
        routine.loops();
    }
});
