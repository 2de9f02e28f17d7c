//! From an address in a file to functions and lines.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use addr2line::Loader;
use anyhow::Result;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

use crate::model::backtrace::Call;
use crate::read::demangled;

pub(super) struct Symbols {
    loader: Loader,
    file_name: String,
}

impl Symbols {
    pub fn of(path: &Path) -> Option<Self> {
        Some(Self {
            loader: Loader::new(path).ok()?,
            file_name: path.file_name()?.to_string_lossy().into_owned(),
        })
    }

    /// The function with the frame first, and then those that are inlined.
    pub fn calls(&self, address: u64) -> Vec<Call> {
        let mut calls: Vec<Call> = Vec::new();
        let mut frames = self.loader.find_frames(address).ok();
        while let Some(Ok(Some(frame))) = frames.as_mut().map(addr2line::FrameIter::next) {
            let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
            calls.push(Call {
                function: demangled(&name.unwrap_or_default()),
                place: frame
                    .location
                    .and_then(|it| Some((it.file?.into(), it.line?))),
            });
        }
        calls.reverse();
        calls.resize_with(calls.len().max(1), Call::default);
        // Line tables alone have no paths, but the symbol has.
        if let Some(symbol) = self.loader.find_symbol(address) {
            calls[0].function = demangled(symbol);
        } else if calls[0].function.is_empty() {
            calls[0].function = format!("{}+{address:#x}", self.file_name);
        }
        calls
    }
}

/// The addresses and the symbol of each function in a program, in rising order.
pub fn functions(program: &Path) -> Result<Vec<(Range<u64>, String)>> {
    let cache: ReadCache<File> = ReadCache::new(File::open(program)?);
    let file = object::File::parse(&cache)?;
    let symbols = file
        .symbols()
        .filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
    let mut functions: Vec<(Range<u64>, String)> = symbols
        .filter_map(|it| {
            Some((
                it.address()..it.address() + it.size(),
                it.name().ok()?.to_owned(),
            ))
        })
        .collect();
    functions.sort_unstable_by_key(|it| it.0.start);
    Ok(functions)
}

/// Whether a process runs std's test harness.
pub fn is_test(process: u64) -> bool {
    let is_harness = |symbol: &str| {
        symbol.contains("test_main") && demangled(symbol).starts_with("test::test_main")
    };
    functions(format!("/proc/{process}/exe").as_ref())
        .is_ok_and(|all| all.iter().any(|it| is_harness(&it.1)))
}
