#![no_main]

use tailwise_program::read::mir;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for body in mir::read(text).into_iter().flatten() {
        let _ = body.pointer_type().to_string();
        for callee in body.code().callees() {
            let _ = callee.to_string();
        }
    }
});
