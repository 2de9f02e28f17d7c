//! The program and the shared libraries that a process has mapped.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::{Architecture, Object, ObjectSection, ObjectSegment, ReadCache};
use rustc_hash::FxHashMap;

use super::memory::Mapping;
use super::rules::{Rule, Tables};
use super::symbols::Symbols;
use crate::model::backtrace::Call;

pub struct Modules {
    mappings: Vec<Mapping>,
    /// `None` for a file that cannot be read.
    files: FxHashMap<PathBuf, Option<Module>>,
}

struct Module {
    /// The bytes of the file that each segment has, and the address that it was linked for.
    segments: Vec<(Range<u64>, u64)>,
    tables: Option<Tables>,
    symbols: Symbols,
}

impl Modules {
    pub fn new(mappings: Vec<Mapping>) -> Self {
        Self {
            mappings,
            files: FxHashMap::default(),
        }
    }

    pub fn rule(&mut self, address: u64) -> Option<Rule> {
        let (module, address): (&Module, u64) = self.find(address)?;
        module.tables.as_ref()?.rule(address)
    }

    pub fn calls(&mut self, address: u64) -> Vec<Call> {
        match self.find(address) {
            Some((module, address)) => module.symbols.calls(address),
            None => vec![Call {
                function: format!("{address:#x}"),
                place: None,
            }],
        }
    }

    /// The module that has this address, and the address as it was linked.
    fn find(&mut self, address: u64) -> Option<(&Module, u64)> {
        let mapping: &Mapping = self
            .mappings
            .iter()
            .find(|it| it.addresses.contains(&address))?;
        let (path, start): &(PathBuf, u64) = mapping.file.as_ref()?;
        let offset: u64 = start + (address - mapping.addresses.start);
        let module: &Module = self
            .files
            .entry(path.clone())
            .or_insert_with(|| Module::read(path))
            .as_ref()?;
        let (bytes, linked): &(Range<u64>, u64) =
            module.segments.iter().find(|it| it.0.contains(&offset))?;
        Some((module, linked + (offset - bytes.start)))
    }
}

impl Module {
    fn read(path: &Path) -> Option<Self> {
        let cache: ReadCache<File> = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let section = |name: &str| -> Option<(u64, Vec<u8>)> {
            let section = file.section_by_name(name)?;
            Some((section.address(), section.data().ok()?.to_vec()))
        };
        let segments = file.segments().map(|it| (it.file_range(), it.address()));
        Some(Self {
            segments: segments
                .map(|((start, length), address)| (start..start + length, address))
                .collect(),
            tables: (section(".eh_frame_hdr").zip(section(".eh_frame")))
                .map(|(index, frames)| Tables { index, frames }),
            symbols: Symbols::of(path)?,
        })
    }
}

/// Whether the loader of `program` is glibc's for this processor, and so takes a library from `LD_PRELOAD`.
pub fn can_preload(program: &Path) -> bool {
    let own: Architecture = if cfg!(target_arch = "x86_64") {
        Architecture::X86_64
    } else {
        Architecture::Aarch64
    };
    let read = || -> Option<bool> {
        let cache: ReadCache<File> = ReadCache::new(File::open(program).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let loader: &str = str::from_utf8(file.section_by_name(".interp")?.data().ok()?).ok()?;
        Some(file.architecture() == own && loader.contains("/ld-linux"))
    };
    read().unwrap_or(false)
}
