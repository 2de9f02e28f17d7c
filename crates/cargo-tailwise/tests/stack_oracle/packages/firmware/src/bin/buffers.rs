//! Takes its worst path: two buffers.
#![no_std]
#![no_main]

use board::below;

board::program!(below::<2_000, _>(|| below::<3_000, _>(|| ())));
