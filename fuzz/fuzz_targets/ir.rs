#![no_main]

use tailwise_program::model::types::Type;
use tailwise_program::read;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for function in read::ir(text)
        .into_iter()
        .flat_map(|module| module.functions)
    {
        Type::of_symbol(&function.symbol);
    }
});
