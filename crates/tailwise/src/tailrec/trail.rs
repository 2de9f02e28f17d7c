//! Which shape each cell has. The cells cannot tell: either child of a tree's node may be the newer.

use alloc::vec::Vec;

/// A stack of numbers below `SHAPES`. It is a count for one shape, and allocates only past its first word.
pub struct Trail<const SHAPES: usize> {
    length: usize,
    full_words: Vec<u64>,
    last_word: u64,
}

impl<const SHAPES: usize> Trail<SHAPES> {
    pub const EMPTY: Self = Self {
        length: 0,
        full_words: Vec::new(),
        last_word: 0,
    };

    const BITS: usize = (SHAPES.saturating_sub(1) | 1).ilog2() as usize + 1;
    const PER_WORD: usize = u64::BITS as usize / Self::BITS;

    #[inline]
    pub fn push(&mut self, shape: usize) {
        if SHAPES > 1 {
            let position: usize = self.length % Self::PER_WORD;
            if position == 0 && self.length > 0 {
                self.full_words.push(core::mem::take(&mut self.last_word));
            }
            self.last_word |= (shape as u64) << (position * Self::BITS);
        }
        self.length += 1;
    }

    /// Nothing may be pushed after this.
    pub fn pop(&mut self) -> Option<usize> {
        self.length = self.length.checked_sub(1)?;
        Some(self.get(self.length))
    }

    /// Nothing may be pushed after this.
    #[inline]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.length).map(|index| self.get(index))
    }

    fn get(&self, index: usize) -> usize {
        let word: &u64 = (self.full_words.get(index / Self::PER_WORD)).unwrap_or(&self.last_word);
        (word >> (index % Self::PER_WORD * Self::BITS)) as usize & ((1 << Self::BITS) - 1)
    }
}
