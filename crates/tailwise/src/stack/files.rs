//! Reads the system's small text files without allocating, since a guard may run inside the allocator.

use core::ffi::c_int;
use core::str;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::FromRawFd;

/// The longest path or line.
const LONGEST: usize = 1024;

/// Calls `visit` with each line of the file whose path is the sum of `parts`, if that can be read.
pub(super) fn for_each_line(parts: &[&str], visit: impl FnMut(&str)) {
    let mut buffer: [u8; LONGEST] = [0; LONGEST];
    let mut path = parts.iter().flat_map(|part| part.bytes());
    for (place, byte) in buffer[..LONGEST - 1].iter_mut().zip(&mut path) {
        *place = byte;
    }
    if path.next().is_some() {
        return;
    }
    // SAFETY: the buffer ends in a zero.
    let file: c_int =
        unsafe { libc::open(buffer.as_ptr().cast(), libc::O_RDONLY | libc::O_CLOEXEC) };
    if file >= 0 {
        // SAFETY: the descriptor is open, and has no other owner.
        split_lines(unsafe { File::from_raw_fd(file) }, &mut buffer, visit);
    }
}

/// The number that starts the file.
pub(super) fn number(parts: &[&str]) -> Option<u64> {
    let mut number: Option<u64> = None;
    for_each_line(parts, |line| number = number.or(line.trim().parse().ok()));
    number
}

/// Skips the lines that do not fit the buffer, or are not UTF-8.
fn split_lines(mut source: impl Read, buffer: &mut [u8], mut visit: impl FnMut(&str)) {
    let (mut length, mut is_cut): (usize, bool) = (0, false);
    loop {
        let mut lines = match source.read(&mut buffer[length..]) {
            Ok(0) => return,
            Ok(count) => buffer[..length + count].split(|&byte| byte == b'\n'),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(_) => return,
        };
        let (unfinished, mut start): (usize, usize) = (lines.next_back().map_or(0, <[u8]>::len), 0);
        for line in lines {
            if let (false, Ok(line)) = (is_cut, str::from_utf8(line)) {
                visit(line);
            }
            (start, is_cut) = (start + line.len() + 1, false);
        }
        buffer.copy_within(start..start + unfinished, 0);
        is_cut |= unfinished == buffer.len();
        length = unfinished % buffer.len();
    }
}

#[test]
fn lines_cross_the_end_of_the_buffer_and_long_ones_are_skipped() {
    let text: &[u8] = b"one\nthree\n\nfar too long for it\n\xff\nseven 7\n";
    let mut lines = alloc::vec::Vec::new();
    split_lines(text, &mut [0; 8], |line| {
        lines.push(alloc::string::String::from(line))
    });
    assert_eq!(lines, ["one", "three", "", "seven 7"]);
}
