//! The number of locals of each function in a wasm object, which decides its frame in the engine.

use anyhow::Result;
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolInfo, TypeRef};

/// Each function's symbol, and how many locals it has besides its parameters.
pub(crate) fn locals(object: &[u8]) -> Result<Vec<(String, u32)>> {
    // Imported functions are numbered first.
    let mut counts: Vec<u32> = Vec::new();
    let mut found: Vec<(String, u32)> = Vec::new();
    for payload in Parser::new(0).parse_all(object) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    counts.extend(matches!(import?.ty, TypeRef::Func(_)).then_some(0));
                }
            }
            Payload::CodeSectionEntry(body) => {
                let groups = body.get_locals_reader()?.into_iter();
                counts.push(groups.map(|it| Ok(it?.0)).sum::<Result<u32>>()?);
            }
            Payload::CustomSection(section) => {
                let KnownCustom::Linking(parts) = section.as_known() else {
                    continue;
                };
                for part in parts {
                    let Linking::SymbolTable(symbols) = part? else {
                        continue;
                    };
                    for symbol in symbols {
                        if let SymbolInfo::Func { index, name: Some(name), .. } = symbol? {
                            found.extend(counts.get(index as usize).map(|&it| (name.to_owned(), it)));
                        }
                    }
                }
            }
            _ => {}
        }
    }
    Ok(found)
}
