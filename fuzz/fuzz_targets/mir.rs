#![no_main]

use cargo_tailwise::read::{mir, outline};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for each in outline::read(text).into_iter().flatten() {
        let _ = each.pointer_type().to_string();
    }
    for call in mir::read(text)
        .into_iter()
        .flatten()
        .flat_map(|body| body.calls)
    {
        let _ = call.callee.to_string();
    }
});
