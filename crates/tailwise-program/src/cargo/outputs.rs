//! The flags that make rustc leave IR and frame sizes behind, and where those are kept.
//!
//! An incremental build has a file of IR for each codegen unit, and reports the frames of only those
//! that it has compiled again. So the frames of the last build are kept, and added to.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::process::Finished;
use crate::model::not_understood;
use crate::read;

/// That of the [`Frames`].
pub(crate) const FRAMES_EXTENSION: &str = "sizes.json";

/// By symbol. Where several codegen units have a copy of a function, the largest counts.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Frames {
    pub bytes: FxHashMap<String, u32>,
    pub wasm_slots: FxHashMap<String, u32>,
}

/// LLVM then reports each frame. On x86 it would otherwise push arguments at a call, and not count them.
pub(crate) const FRAME_FLAGS: [&str; 2] = [
    "-Cremark=prologepilog",
    "-Cllvm-args=-no-x86-call-frame-opt",
];

pub(crate) const IR_FLAGS: [&str; 4] = [
    "--emit=obj,llvm-ir",
    "-Cdebuginfo=2",
    "-Zdebug-info-type-line-numbers=yes",
    "-Csymbol-mangling-version=v0",
];

/// One run of rustc.
pub(crate) struct Outputs {
    /// Their path without an extension.
    stem: PathBuf,
    last_frames: Frames,
    frames: FxHashMap<String, u32>,
    is_incremental: bool,
}

impl Outputs {
    pub fn start(stem: &Path, is_incremental: bool) -> Self {
        let last: PathBuf = stem.with_added_extension(FRAMES_EXTENSION);
        let frames = fs::read(&last)
            .ok()
            .and_then(|it| serde_json::from_slice(&it).ok());
        // If this run is killed, the next cannot know which frames it has changed, and starts afresh.
        _ = fs::remove_file(last);
        let frames: Option<Frames> = frames.filter(|_| is_incremental);
        if frames.is_none() {
            _ = fs::remove_dir_all(stem.with_added_extension("incremental"));
        }
        Self {
            stem: stem.to_owned(),
            last_frames: frames.unwrap_or_default(),
            frames: FxHashMap::default(),
            is_incremental,
        }
    }

    pub fn flags(&self, is_one_unit: bool) -> Vec<String> {
        let units: u32 = if self.is_incremental && !is_one_unit {
            256
        } else {
            1
        };
        let folder: PathBuf = self.stem.with_added_extension("incremental");
        let incremental: Option<String> = self
            .is_incremental
            .then(|| format!("-Cincremental={}", folder.display()));
        [format!("-Ccodegen-units={units}")]
            .into_iter()
            .chain(incremental)
            .collect()
    }

    /// Takes a line of stderr, if it is `prologepilog (analysis): 88 stack bytes in function 'symbol'`.
    pub fn take_remark(&mut self, line: &str) -> Option<()> {
        let remark: &str = line.split_once("prologepilog (analysis): ")?.1;
        let (bytes, symbol): (&str, &str) = remark.split_once(" stack bytes in function '")?;
        let bytes: u32 = bytes.parse::<u64>().ok()?.try_into().unwrap_or(u32::MAX);
        raise(
            &mut self.frames,
            symbol.split_once('\'')?.0.to_owned(),
            bytes,
        );
        Some(())
    }

    /// For a run whose stderr is all there.
    pub fn finish_with(mut self, run: &Finished) -> Result<()> {
        run.stderr
            .lines()
            .for_each(|line| _ = self.take_remark(line));
        self.finish(run.succeeded())
    }

    /// Moves each `stem.UNIT.RANDOM.rcgu.ll` to `stem.ir/UNIT.ll`. Object files were only made for the
    /// sizes, and go.
    pub fn finish(mut self, succeeded: bool) -> Result<()> {
        // rustc keeps nothing of a build that fails.
        self.last_frames.wasm_slots.clear();
        self.last_frames
            .bytes
            .extend(self.frames.into_iter().filter(|_| succeeded));
        let folder: PathBuf = self.stem.with_added_extension("ir");
        fs::create_dir_all(&folder)?;
        ir_files(&self.stem)?
            .into_iter()
            .try_for_each(fs::remove_file)?;
        let start: String = format!("{}.", self.stem.file_name().unwrap_or_default().display());
        for entry in fs::read_dir(self.stem.parent().unwrap_or(&self.stem))? {
            let path: PathBuf = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            match name
                .strip_prefix(&start)
                .map(|it| it.split('.').collect::<Vec<&str>>())
                .as_deref()
            {
                Some([.., "o"]) => {
                    for (symbol, count) in
                        wasm_slots(&path).with_context(|| not_understood(&path))?
                    {
                        raise(&mut self.last_frames.wasm_slots, symbol, count);
                    }
                    fs::remove_file(&path)?
                }
                Some(["ll"]) => fs::rename(&path, folder.join("all.ll"))?,
                Some([unit, .., "ll"]) if self.is_incremental => {
                    fs::rename(&path, folder.join(format!("{unit}.ll")))?
                }
                Some(names @ [.., "ll"]) => fs::rename(&path, folder.join(names.join(".")))?,
                _ => {}
            }
        }
        Ok(fs::write(
            self.stem.with_added_extension(FRAMES_EXTENSION),
            serde_json::to_vec(&self.last_frames)?,
        )?)
    }
}

fn raise(sizes: &mut FxHashMap<String, u32>, symbol: String, size: u32) {
    let known: &mut u32 = sizes.entry(symbol).or_default();
    *known = size.max(*known);
}

/// None for an object of any other format.
fn wasm_slots(object: &Path) -> Result<Vec<(String, u32)>> {
    let mut magic: [u8; 4] = [0; 4];
    match File::open(object)?.read_exact(&mut magic) {
        Ok(()) if magic == *b"\0asm" => read::wasm::slots(&fs::read(object)?),
        _ => Ok(Vec::new()),
    }
}

/// In the order of their names.
pub(crate) fn ir_files(stem: &Path) -> Result<Vec<PathBuf>> {
    let folder: PathBuf = stem.with_added_extension("ir");
    let entries = fs::read_dir(&folder).with_context(|| not_understood(&folder))?;
    let mut files: Vec<PathBuf> = entries.map(|it| Ok(it?.path())).collect::<Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == "ll"));
    files.sort_unstable();
    Ok(files)
}
