//! What Linux tells of the limits on mapping.

use alloc::string::String;
use core::ffi::c_void;
use core::ptr;
use std::fs;
use std::sync::LazyLock;

use super::system::soft_limit;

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
        let status: String = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let may_lock_all: bool = word_after(&status, "CapEff:")
            .and_then(|mask| u64::from_str_radix(mask, 16).ok())
            .is_some_and(|mask| mask & CAP_IPC_LOCK != 0);
        let locked: Option<usize> = locked.filter(|_| !may_lock_all);
        for (limit, name) in [(size, "VmSize:"), (data, "VmData:"), (locked, "VmLck:")] {
            let used: usize = bytes_after(&status, name).unwrap_or(known_use);
            unused = unused.min(limit.map_or(usize::MAX, |limit| limit.saturating_sub(used)));
        }
    }
    unused
}

/// What the machine can still commit, where it counts every writable mapping.
fn uncommitted() -> usize {
    static IS_STRICT: LazyLock<bool> = LazyLock::new(|| {
        fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2"))
    });
    let read = || -> Option<usize> {
        let info: String = fs::read_to_string("/proc/meminfo").ok()?;
        let limit: usize = bytes_after(&info, "CommitLimit:")?;
        Some(limit.saturating_sub(bytes_after(&info, "Committed_AS:")?))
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

fn word_after<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let rest: &str = text.lines().find_map(|line| line.strip_prefix(name))?;
    rest.split_whitespace().next()
}

fn bytes_after(text: &str, name: &str) -> Option<usize> {
    let kibibytes: usize = word_after(text, name)?.parse().ok()?;
    Some(kibibytes.saturating_mul(1024))
}
