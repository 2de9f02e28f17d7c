#![no_main]

use cargo_tailwise::read::ir;
use cargo_tailwise::read::types::Type;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for function in ir::read(text)
        .into_iter()
        .flat_map(|module| module.functions)
    {
        Type::of_symbol(&function.symbol);
    }
});
