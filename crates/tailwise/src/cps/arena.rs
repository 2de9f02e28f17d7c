//! A stack of bytes, in chunks that never move.

use alloc::vec::Vec;
use core::mem::MaybeUninit;
use core::ptr;

use crate::stack::limit::{self, FrameClaim};

/// Every size is a multiple of this, and so is every address.
pub(super) const UNIT: usize = size_of::<Unit>();

#[repr(align(8))]
struct Unit(#[expect(dead_code, reason = "only its size counts")] MaybeUninit<u64>);

const FIRST_CHUNK: usize = 2 << 10;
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
            ptr::read(address.cast())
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
    /// The bounds of the current chunk, and the first free byte in it.
    base: *mut u8,
    top: *mut u8,
    end: *mut u8,
    /// How many chunks are in use, the current one included. The others wait to be used again.
    chunks_in_use: usize,
    chunks: Vec<Chunk>,
    /// The size of all chunks.
    bytes: usize,
}

struct Chunk {
    /// Only its spare capacity is used.
    memory: Vec<Unit>,
    /// Where the chunk before this one was left.
    previous_top: *mut u8,
    _claim: FrameClaim,
}

impl Chunk {
    fn bytes(&self) -> usize {
        self.memory.capacity() * UNIT
    }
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

    /// Pushes `size` bytes and returns their start. The `room` bytes from there, which are no fewer, can
    /// be used until the next push, also once they are popped.
    ///
    /// Panics, in the name of `function`, where the limit or the memory ends.
    #[inline(always)]
    pub fn push(&mut self, size: usize, room: usize, function: &str) -> *mut u8 {
        if self.end.addr() - self.top.addr() < room {
            self.enter_next_chunk(room, function);
        }
        let start: *mut u8 = self.top;
        // SAFETY: the chunk has that room.
        self.top = unsafe { start.add(size) };
        start
    }

    /// The end of the latest push, or null if all have been popped.
    #[inline(always)]
    pub fn top(&mut self) -> *mut u8 {
        if self.top == self.base {
            return self.leave_empty_chunks();
        }
        self.top
    }

    /// Undoes the latest push.
    ///
    /// # Safety
    ///
    /// `start` is what that push returned, and [`top`](Self::top) has been called since the pop before.
    #[inline(always)]
    pub unsafe fn pop(&mut self, start: *mut u8) {
        self.top = start;
    }

    /// Frees what a deep recursion left behind, as the rest of the run may be long and shallow.
    pub fn trim(&mut self) {
        let mut kept: usize = 0;
        let surplus: Option<usize> = self.chunks.iter().position(|chunk| {
            let is_enough: bool = kept > 2 * LARGEST_CHUNK;
            kept += chunk.bytes();
            is_enough
        });
        if let Some(first) = surplus {
            self.free_from(first.max(self.chunks_in_use));
        }
    }

    #[cold]
    fn enter_next_chunk(&mut self, room: usize, function: &str) {
        let next: usize = self.chunks_in_use;
        if self
            .chunks
            .get(next)
            .is_none_or(|chunk| chunk.bytes() < room)
        {
            self.free_from(next);
            self.allocate(room, function);
        }
        self.chunks[next].previous_top = self.top;
        self.enter(next);
        self.top = self.base;
    }

    #[cold]
    fn leave_empty_chunks(&mut self) -> *mut u8 {
        while self.top == self.base {
            let Some(previous) = self.chunks_in_use.checked_sub(2) else {
                return ptr::null_mut();
            };
            self.top = self.chunks[previous + 1].previous_top;
            self.enter(previous);
        }
        self.top
    }

    fn enter(&mut self, index: usize) {
        let chunk: &mut Chunk = &mut self.chunks[index];
        self.base = chunk.memory.as_mut_ptr().cast();
        // SAFETY: the capacity of a `Vec` lies within its allocation.
        self.end = unsafe { self.base.add(chunk.bytes()) };
        self.chunks_in_use = index + 1;
    }

    fn allocate(&mut self, room: usize, function: &str) {
        let used: usize = self.bytes.max(FrameClaim::on_thread());
        let allowed: usize = limit::left(used, room, function);
        let usual: usize = self.bytes.clamp(FIRST_CHUNK, LARGEST_CHUNK);
        // A whole number of frames like this one, so that large ones leave no gap.
        let size: usize = usual.next_multiple_of(room).min(allowed);
        let _claim: FrameClaim = FrameClaim::new(size, function);
        let mut memory: Vec<Unit> = Vec::new();
        if memory.try_reserve_exact(size.div_ceil(UNIT)).is_err()
            || self.chunks.try_reserve(1).is_err()
        {
            limit::stop(format_args!(
                "recursion in `{function}` has run out of memory, at {used} bytes of frames"
            ))
        }
        self.bytes += memory.capacity() * UNIT;
        self.chunks.push(Chunk {
            memory,
            previous_top: self.top,
            _claim,
        });
    }

    fn free_from(&mut self, first: usize) {
        self.bytes -= self
            .chunks
            .drain(first..)
            .map(|chunk| chunk.bytes())
            .sum::<usize>();
    }
}
