#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    cargo_tailwise::inspect::assembly::read(text);
});
