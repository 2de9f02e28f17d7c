//! How many values each function of a wasm object can have at once, which decides its frame in the engine.

use anyhow::Result;
use wasmparser::{
    FuncValidator, FunctionBody, KnownCustom, Linking, OperatorsReader, Parser, Payload,
    SymbolInfo, ValType, ValidPayload, Validator, ValidatorResources, WasmFeatures,
};

/// Each function's symbol, and the words of 8 bytes for its parameters, its locals and its operands.
pub(crate) fn slots(object: &[u8]) -> Result<Vec<(String, u32)>> {
    let mut validator: Validator = Validator::new_with_features(WasmFeatures::all());
    // By rising index.
    let mut counts: Vec<(u32, u32)> = Vec::new();
    let mut found: Vec<(String, u32)> = Vec::new();
    for payload in Parser::new(0).parse_all(object) {
        let payload: Payload<'_> = payload?;
        if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
            counts.push((
                function.index,
                count(function.into_validator(Default::default()), &body)?,
            ));
        } else if let Payload::CustomSection(section) = payload
            && let KnownCustom::Linking(parts) = section.as_known()
        {
            for part in parts {
                let Linking::SymbolTable(symbols) = part? else {
                    continue;
                };
                for symbol in symbols {
                    if let SymbolInfo::Func {
                        index,
                        name: Some(name),
                        ..
                    } = symbol?
                        && let Ok(at) = counts.binary_search_by_key(&index, |it| it.0)
                    {
                        found.push((name.to_owned(), counts[at].1));
                    }
                }
            }
        }
    }
    Ok(found)
}

fn count(mut function: FuncValidator<ValidatorResources>, body: &FunctionBody<'_>) -> Result<u32> {
    // Those that no register holds are in the caller's frame too.
    let parameters: u32 = function.len_locals();
    let mut reader = body.get_binary_reader();
    function.read_locals(&mut reader)?;
    let has_vectors: bool =
        (0..function.len_locals()).any(|it| function.get_local_type(it) == Some(ValType::V128));
    let mut height: u32 = 0;
    for operator in OperatorsReader::new(reader).into_iter_with_offsets() {
        let (operator, offset) = operator?;
        function.op(offset, &operator)?;
        height = height.max(function.operand_stack_height());
    }
    Ok((parameters + function.len_locals() + height) * if has_vectors { 2 } else { 1 })
}
