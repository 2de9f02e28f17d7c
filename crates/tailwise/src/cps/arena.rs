//! A stack of bytes, in chunks that never move.

use alloc::vec::Vec;
use core::mem::{self, MaybeUninit};
use core::ops::Range;
use core::ptr;

use super::block::{Block, HAS_HUGE_PAGES, HUGE_BLOCK};
use crate::stack::limit::{self, FrameClaim};

/// Every size is a multiple of this, and so is every address.
pub(super) const UNIT: usize = 8;

const FIRST_CHUNK: usize = 2 << 10;
/// Chunks double up to this size. Only huge pages make them larger.
const LARGEST_CHUNK: usize = 1 << 20;

/// Moves a value out of an address that is a multiple of [`UNIT`], or is aligned for it.
///
/// # Safety
///
/// As for [`ptr::read_unaligned`], which costs a debug build several calls.
#[inline(always)]
pub(super) unsafe fn read<T>(address: *mut u8) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        if const { align_of::<T>() <= UNIT } {
            mem::transmute::<*mut u8, &MaybeUninit<T>>(address).assume_init_read()
        } else {
            ptr::read_unaligned(address.cast())
        }
    }
}

/// The opposite of [`read`].
///
/// # Safety
///
/// As for [`ptr::write_unaligned`].
#[inline(always)]
pub(super) unsafe fn write<T>(address: *mut u8, value: T) {
    // SAFETY: the caller's promise.
    unsafe {
        if const { align_of::<T>() <= UNIT } {
            ptr::write(address.cast(), value)
        } else {
            ptr::write_unaligned(address.cast(), value)
        }
    }
}

pub(super) struct Arena {
    /// The current chunk lies from here to `end`, and is free from `top` on.
    base: *mut u8,
    /// The end of the latest push that has not been undone. To push, move it into the room that was found.
    pub top: *mut u8,
    end: *mut u8,
    /// How many chunks are in use, the current one included. The others wait to be used again.
    chunks_in_use: usize,
    chunks: Vec<Chunk>,
    /// The size of all chunks.
    bytes: usize,
}

struct Chunk {
    memory: Block,
    /// Where the chunk before this one was left.
    previous_top: *mut u8,
    _claim: FrameClaim,
}

impl Arena {
    pub fn new() -> Self {
        Self {
            base: ptr::null_mut(),
            top: ptr::null_mut(),
            end: ptr::null_mut(),
            chunks_in_use: 0,
            chunks: Vec::new(),
            bytes: 0,
        }
    }

    /// The start of `room` free bytes: `top`, which is the arena's, or else that of a new chunk. They can be
    /// used until the next push, also once they are popped.
    ///
    /// Panics, in the name of `function`, where the limit or the memory ends.
    #[inline(always)]
    pub fn find_room(&mut self, top: *mut u8, room: usize, function: &str) -> *mut u8 {
        if (self.end as usize - top as usize) < room {
            self.enter_next_chunk(room, function);
            return self.top;
        }
        top
    }

    /// Undoes the latest push, which has this start. Returns whether the one before it ends there.
    #[inline(always)]
    pub fn pop(&mut self, start: *mut u8) -> bool {
        self.top = start;
        if start == self.base {
            self.leave_empty_chunks();
            return false;
        }
        true
    }

    /// Frees what a deep recursion left behind, as the rest of the run may be long and shallow.
    pub fn trim(&mut self) {
        let mut kept: usize = 0;
        let surplus: Option<usize> = self.chunks.iter().position(|chunk| {
            let is_enough: bool = kept > 2 * LARGEST_CHUNK;
            kept += chunk.memory.size();
            is_enough
        });
        if let Some(first) = surplus {
            self.free(first.max(self.chunks_in_use)..self.chunks.len());
        }
    }

    #[cold]
    fn enter_next_chunk(&mut self, room: usize, function: &str) {
        let next: usize = self.chunks_in_use;
        let spare = self.chunks[next..].iter();
        let too_small: usize = spare.take_while(|chunk| chunk.memory.size() < room).count();
        self.free(next..next + too_small);
        if next == self.chunks.len() {
            self.allocate(room, function);
        }
        self.chunks[next].previous_top = self.top;
        self.enter(next);
        self.top = self.base;
    }

    #[cold]
    fn leave_empty_chunks(&mut self) {
        while self.top == self.base && self.chunks_in_use > 1 {
            self.top = self.chunks[self.chunks_in_use - 1].previous_top;
            self.enter(self.chunks_in_use - 2);
        }
    }

    fn enter(&mut self, index: usize) {
        let chunk: &Chunk = &self.chunks[index];
        self.base = chunk.memory.start;
        // SAFETY: that is the end of its allocation.
        self.end = unsafe { self.base.add(chunk.memory.size()) };
        self.chunks_in_use = index + 1;
    }

    fn allocate(&mut self, room: usize, function: &str) {
        let used: usize = self.bytes.max(FrameClaim::on_thread());
        let allowed: usize = limit::left(used, room, function);
        let usual: usize = match HAS_HUGE_PAGES && self.bytes >= HUGE_BLOCK {
            true => HUGE_BLOCK,
            false => self.bytes.clamp(FIRST_CHUNK, LARGEST_CHUNK),
        };
        // A whole number of frames like this one, so that large ones leave no gap.
        let size: usize = usual.next_multiple_of(room).min(allowed);
        let _claim: FrameClaim = FrameClaim::new(size, function);
        let (Ok(()), Some(memory)) = (self.chunks.try_reserve(1), Block::new(size)) else {
            limit::stop(format_args!(
                "recursion in `{function}` has run out of memory, at {used} bytes of frames"
            ))
        };
        self.bytes += memory.size();
        self.chunks.push(Chunk {
            memory,
            previous_top: self.top,
            _claim,
        });
    }

    fn free(&mut self, chunks: Range<usize>) {
        self.bytes -= self
            .chunks
            .drain(chunks)
            .map(|chunk| chunk.memory.size())
            .sum::<usize>();
    }
}
