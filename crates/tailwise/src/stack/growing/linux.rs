//! What Linux tells of the limits on mapping.

use core::ffi::c_void;
use core::ptr;
use std::sync::LazyLock;

use super::system::soft_limit;
use crate::stack::files;

const CAP_IPC_LOCK: u64 = 1 << 14;

/// How many more bytes the process may map under `ulimit -v` and `-d`, `mlockall` and strict
/// overcommit, and in an address space of `space` bytes.
pub(super) fn unused_addresses(space: usize, known_use: usize) -> usize {
    let size: Option<usize> =
        soft_limit!(RLIMIT_AS).or(cfg!(target_pointer_width = "32").then_some(space));
    let data: Option<usize> = soft_limit!(RLIMIT_DATA);
    let locked: Option<usize> = soft_limit!(RLIMIT_MEMLOCK).filter(|_| locks_new_pages());
    let mut unused: usize = space.saturating_sub(known_use).min(uncommitted());
    if size.or(data).or(locked).is_some() {
        let names: [&str; 4] = ["CapEff:", "VmSize:", "VmData:", "VmLck:"];
        let [capabilities, used @ ..]: [Option<u64>; 4] = fields("/proc/self/status", names);
        let may_lock_all: bool = capabilities.is_some_and(|mask| mask & CAP_IPC_LOCK != 0);
        let locked: Option<usize> = locked.filter(|_| !may_lock_all);
        for (limit, used) in [size, data, locked].into_iter().zip(used) {
            let used: usize = used.map_or(known_use, saturated);
            unused = unused.min(limit.map_or(usize::MAX, |limit| limit.saturating_sub(used)));
        }
    }
    unused
}

/// What the machine can still commit, where it counts every writable mapping.
fn uncommitted() -> usize {
    static IS_STRICT: LazyLock<bool> =
        LazyLock::new(|| files::number(&["/proc/sys/vm/overcommit_memory"]) == Some(2));
    let read = || -> Option<usize> {
        let [limit, committed]: [Option<u64>; 2] =
            fields("/proc/meminfo", ["CommitLimit:", "Committed_AS:"]);
        Some(saturated(limit?.saturating_sub(committed?)))
    };
    IS_STRICT.then(read).flatten().unwrap_or(usize::MAX)
}

/// Whether `mlockall` covers new mappings. No call tells, but a locked page cannot be discarded.
pub(super) fn locks_new_pages() -> bool {
    let flags: libc::c_int = libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: the page is new, at an address that the system picks, and nothing else knows of it.
    unsafe {
        let page: *mut c_void = libc::mmap(ptr::null_mut(), 1, libc::PROT_NONE, flags, -1, 0);
        if page == libc::MAP_FAILED {
            return false;
        }
        let is_locked: bool = libc::madvise(page, 1, libc::MADV_DONTNEED) != 0;
        libc::munmap(page, 1);
        is_locked
    }
}

/// The values after these names in a file of `/proc`: a size in bytes, or else a mask.
fn fields<const COUNT: usize>(path: &str, names: [&str; COUNT]) -> [Option<u64>; COUNT] {
    let mut values: [Option<u64>; COUNT] = [None; COUNT];
    files::for_each_line(&[path], |line| {
        for (name, value) in names.iter().zip(&mut values) {
            let Some(text) = line.strip_prefix(name).map(str::trim) else {
                continue;
            };
            *value = match text.strip_suffix(" kB") {
                Some(size) => size.parse().ok().map(|size: u64| size.saturating_mul(1024)),
                None => u64::from_str_radix(text, 16).ok(),
            };
        }
    });
    values
}

fn saturated(bytes: u64) -> usize {
    bytes.try_into().unwrap_or(usize::MAX)
}
