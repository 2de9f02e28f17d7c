#![no_main]

use cargo_tailwise::read::mir;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for call in mir::read(text)
        .into_iter()
        .flatten()
        .flat_map(|body| body.calls)
    {
        let _ = call.callee.to_string();
    }
});
