//! The memory of another process, as `/proc` shows it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// A stack is read upwards, this much at a time.
const WINDOW: u64 = 256 << 10;
const PAGE: u64 = 4 << 10;
/// The kernel keeps this many bytes of a thread's name.
const SHORT_NAME: usize = 15;
const LONGEST_NAME: u64 = 1024;
/// What starts a thread keeps its name in its first frames.
const FIRST_FRAMES: u64 = 16 << 10;

pub struct Memory {
    file: File,
    /// In the order of their addresses.
    pub(super) mappings: Vec<Mapping>,
    window_start: u64,
    window: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Mapping {
    pub addresses: Range<u64>,
    pub is_writable: bool,
    /// The file, with the offset of the mapping in it.
    pub file: Option<(PathBuf, u64)>,
}

impl Memory {
    pub fn of_process(id: u64) -> Result<Self> {
        let open = || -> std::io::Result<(File, Vec<u8>)> {
            Ok((
                File::open(format!("/proc/{id}/mem"))?,
                fs::read(format!("/proc/{id}/maps"))?,
            ))
        };
        let (file, maps): (File, Vec<u8>) =
            open().context("the system does not let its memory be read")?;
        let mappings: Vec<Mapping> = String::from_utf8_lossy(&maps)
            .lines()
            .filter_map(mapping)
            .collect();
        Ok(Self {
            file,
            mappings,
            window_start: 0,
            window: Vec::new(),
        })
    }

    /// The writable memory at `pointer`, or above the guard that it is in. That can be several mappings.
    pub(super) fn stack_at(&self, pointer: u64) -> Option<Range<u64>> {
        let above = self
            .mappings
            .iter()
            .filter(|it| it.is_writable && it.addresses.end > pointer);
        let joined = |all: Range<u64>, next: Range<u64>| {
            if next.start == all.end {
                all.start..next.end
            } else {
                all
            }
        };
        above.map(|it| it.addresses.clone()).reduce(joined)
    }

    pub(super) fn word(&mut self, address: u64) -> Option<u64> {
        let word = |memory: &Self| -> Option<u64> {
            let offset: usize = address.checked_sub(memory.window_start)?.try_into().ok()?;
            Some(u64::from_ne_bytes(
                *memory.window.get(offset..)?.first_chunk()?,
            ))
        };
        word(self).or_else(|| {
            self.window_start = address - address % PAGE;
            self.window = self.bytes(self.window_start, WINDOW);
            word(self)
        })
    }

    /// The whole name of a thread, of which the kernel has only the `start`.
    ///
    /// No interface gives it, but the first frames hold it as a `&str`, or a pointer to what does.
    pub fn thread_name(&mut self, start: &[u8], stack_top: u64) -> String {
        let short: String = String::from_utf8_lossy(start).into_owned();
        if start.len() < SHORT_NAME {
            return short;
        }
        let own: Vec<u64> = self.words(stack_top.saturating_sub(FIRST_FRAMES), FIRST_FRAMES);
        let name: Option<String> = self.name_among(&own, start).or_else(|| {
            let behind: Vec<u64> = own.iter().flat_map(|&it| self.words(it, 64)).collect();
            self.name_among(&behind, start)
        });
        name.unwrap_or(short)
    }

    /// The last pair of `words` that is a slice of text with this `start`.
    fn name_among(&mut self, words: &[u64], start: &[u8]) -> Option<String> {
        let mut slices = words
            .windows(2)
            .rev()
            .filter(|it| (SHORT_NAME as u64..LONGEST_NAME).contains(&it[1]));
        slices.find_map(|it| {
            let text: String = String::from_utf8(self.bytes(it[0], it[1])).ok()?;
            let name: &str = text.strip_suffix('\0').unwrap_or(&text);
            (name.as_bytes().starts_with(start) && !name.contains(char::is_control))
                .then(|| name.to_owned())
        })
    }

    fn words(&mut self, address: u64, length: u64) -> Vec<u64> {
        let bytes: Vec<u8> = self.bytes(address - address % 8, length);
        bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_ne_bytes)
            .collect()
    }

    /// Fewer than `length`, if the mapping ends before.
    fn bytes(&mut self, address: u64, length: u64) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::with_capacity(length as usize);
        if self.file.seek(SeekFrom::Start(address)).is_ok() {
            _ = (&self.file).take(length).read_to_end(&mut bytes);
        }
        bytes
    }
}

/// Reads `start-end permissions offset device inode path`.
fn mapping(line: &str) -> Option<Mapping> {
    let [addresses, permissions, offset, _, _, path] =
        line.splitn(6, ' ').collect::<Vec<&str>>()[..]
    else {
        return None;
    };
    let number = |text: &str| u64::from_str_radix(text, 16).ok();
    let (start, end): (&str, &str) = addresses.split_once('-')?;
    let path: &str = path.trim_start();
    Some(Mapping {
        addresses: number(start)?..number(end)?,
        is_writable: permissions.contains('w'),
        file: path
            .starts_with('/')
            .then_some((path.into(), number(offset)?)),
    })
}
