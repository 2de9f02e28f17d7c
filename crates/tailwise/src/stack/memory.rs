//! How much memory the process may use.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

static USABLE: AtomicUsize = AtomicUsize::new(0);

pub(super) fn is_known() -> bool {
    USABLE.load(Relaxed) != 0
}

/// The machine's memory, or the container's if that is less. The system is asked once.
pub(super) fn usable() -> usize {
    if !is_known() {
        // Miri has none of these calls.
        let bytes: Option<u64> = if cfg!(miri) {
            None
        } else {
            (system::physical().into_iter())
                .chain(system::of_container())
                .min()
        };
        let bytes: Option<usize> = bytes.and_then(|bytes| bytes.try_into().ok());
        USABLE.store(bytes.unwrap_or(usize::MAX), Relaxed);
    }
    USABLE.load(Relaxed)
}

#[cfg(any(
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_os = "netbsd",
    target_vendor = "apple"
))]
mod system {
    use crate::stack::files;

    pub fn physical() -> Option<u64> {
        let [pages, page_size]: [Option<u64>; 2] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE]
            // SAFETY: it only reads a setting.
            .map(|name| unsafe { libc::sysconf(name) }.try_into().ok());
        pages?.checked_mul(page_size?).filter(|&bytes| bytes != 0)
    }

    pub fn of_container() -> Option<u64> {
        if !cfg!(any(target_os = "linux", target_os = "android")) {
            return None;
        }
        let mut least: Option<u64> = None;
        files::for_each_line(&["/proc/self/cgroup"], |line| {
            least = least
                .into_iter()
                .chain(least_limit(line, files::number))
                .min();
        });
        least
    }

    /// The least limit of one of the process's cgroups and those above it. A container may see its own
    /// group at the root of the mount, whatever the path says, and the root is above every path.
    fn least_limit(line: &str, read: impl Fn(&[&str]) -> Option<u64>) -> Option<u64> {
        let (controllers, group): (&str, &str) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file): (&str, &str) = if controllers.is_empty() {
            ("/sys/fs/cgroup", "/memory.max")
        } else if controllers.split(',').any(|name| name == "memory") {
            ("/sys/fs/cgroup/memory", "/memory.limit_in_bytes")
        } else {
            return None;
        };
        let above = group.match_indices('/').map(|(end, _)| &group[..end]);
        (above.chain([group.trim_end_matches('/')]))
            .filter_map(|group| read(&[mount, group, file]))
            .min()
    }

    #[test]
    fn the_least_limit_on_the_way_to_the_root_counts() {
        let limit = |groups: &str, files: &[(&str, &str)]| {
            let read = |parts: &[&str]| {
                let path = parts.concat();
                let name = path.strip_prefix("/sys/fs/cgroup/").unwrap();
                files
                    .iter()
                    .find(|(file, _)| *file == name)?
                    .1
                    .trim()
                    .parse()
                    .ok()
            };
            groups
                .lines()
                .filter_map(|line| least_limit(line, read))
                .min()
        };
        let nested = [
            ("a/b:c/memory.max", "max\n"),
            ("a/memory.max", "500\n"),
            ("memory.max", "900\n"),
            ("other/memory.max", "1\n"),
        ];
        assert_eq!(limit("0::/a/b:c\n", &nested), Some(500));
        assert_eq!(limit("0::/\n", &nested), Some(900));
        assert_eq!(limit("0::/\n", &[("memory.max", "max\n")]), None);
        let version_1 = "5:cpu,cpuacct:/other\n4:memory:/docker/1f\n0::/\n";
        let files = [("memory/memory.limit_in_bytes", "700\n")];
        assert_eq!(limit(version_1, &files), Some(700));
        assert_eq!(limit("nonsense", &files), None);
    }
}

#[cfg(windows)]
mod system {
    use core::ffi::c_void;
    use core::{mem, ptr};

    /// `MEMORYSTATUSEX`.
    #[repr(C)]
    struct MemoryStatus {
        length: u32,
        load: u32,
        physical: u64,
        others: [u64; 6],
    }

    /// `JOBOBJECT_BASIC_LIMIT_INFORMATION`.
    #[repr(C)]
    struct BasicLimits {
        times: [i64; 2],
        flags: u32,
        working_set: [usize; 2],
        processes: u32,
        affinity: usize,
        classes: [u32; 2],
    }

    /// `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`.
    #[repr(C)]
    struct JobLimits {
        basic: BasicLimits,
        io_counters: [u64; 6],
        process_memory: usize,
        job_memory: usize,
        peaks: [usize; 2],
    }

    const EXTENDED_LIMIT_INFORMATION: i32 = 9;
    const LIMITS_PROCESS_MEMORY: u32 = 0x100;
    const LIMITS_JOB_MEMORY: u32 = 0x200;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GlobalMemoryStatusEx(status: *mut MemoryStatus) -> i32;
        fn QueryInformationJobObject(
            job: *mut c_void,
            class: i32,
            limits: *mut JobLimits,
            length: u32,
            written: *mut u32,
        ) -> i32;
    }

    pub fn physical() -> Option<u64> {
        // SAFETY: the record is all integers, and tells the function its own length.
        unsafe {
            let mut status: MemoryStatus = mem::zeroed();
            status.length = size_of::<MemoryStatus>() as u32;
            (GlobalMemoryStatusEx(&mut status) != 0).then_some(status.physical)
        }
    }

    /// The limit of the process's job, which is what a Windows container sets.
    pub fn of_container() -> Option<u64> {
        // SAFETY: the record is all integers, and has the length that is passed. If the process is
        // in no job, it stays zero.
        let limits: JobLimits = unsafe {
            let mut limits: JobLimits = mem::zeroed();
            QueryInformationJobObject(
                ptr::null_mut(),
                EXTENDED_LIMIT_INFORMATION,
                &mut limits,
                size_of::<JobLimits>() as u32,
                ptr::null_mut(),
            );
            limits
        };
        [
            (LIMITS_PROCESS_MEMORY, limits.process_memory),
            (LIMITS_JOB_MEMORY, limits.job_memory),
        ]
        .into_iter()
        .filter(|(flag, _)| limits.basic.flags & flag != 0)
        .map(|(_, bytes)| bytes as u64)
        .min()
    }
}

#[cfg(not(any(
    windows,
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_os = "netbsd",
    target_vendor = "apple"
)))]
mod system {
    pub fn physical() -> Option<u64> {
        None
    }

    pub fn of_container() -> Option<u64> {
        None
    }
}
