//! What Unix systems tell about stacks and memory.

use core::ops::Range;

pub(super) use super::mapping::Mapping;

/// A limit that `ulimit` sets, unless there is none. Its type differs among systems.
macro_rules! soft_limit {
    ($resource:ident) => {{
        let mut limit: libc::rlimit = libc::rlimit {
            rlim_cur: libc::RLIM_INFINITY,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: it writes only to `limit`, and leaves that as it is on failure.
        unsafe { libc::getrlimit(libc::$resource, &mut limit) };
        (usize::try_from(limit.rlim_cur).ok()).filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
    }};
}
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(super) use soft_limit;

/// The addresses of the calling thread's own stack.
#[cfg(target_vendor = "apple")]
pub(super) fn thread_stack() -> Option<Range<usize>> {
    // SAFETY: both only read the record of the calling thread, which is alive.
    let (top, size): (usize, usize) = unsafe {
        let thread: libc::pthread_t = libc::pthread_self();
        (
            libc::pthread_get_stackaddr_np(thread).addr(),
            libc::pthread_get_stacksize_np(thread),
        )
    };
    Some(top.checked_sub(size)?..top)
}

/// The addresses of the calling thread's own stack.
#[cfg(not(target_vendor = "apple"))]
pub(super) fn thread_stack() -> Option<Range<usize>> {
    use core::mem::MaybeUninit;

    #[cfg(target_os = "freebsd")]
    use libc::pthread_attr_get_np as read_attributes;
    #[cfg(not(target_os = "freebsd"))]
    use libc::pthread_getattr_np as read_attributes;

    let mut storage: MaybeUninit<libc::pthread_attr_t> = MaybeUninit::uninit();
    let attributes: *mut libc::pthread_attr_t = storage.as_mut_ptr();
    let mut bottom: *mut libc::c_void = core::ptr::null_mut();
    let mut size: usize = 0;
    // SAFETY: the attributes are initialised before they are used, and destroyed once. The other
    // pointers are to locals, and the thread is the calling one.
    let is_known: bool = unsafe {
        if libc::pthread_attr_init(attributes) != 0 {
            return None;
        }
        let is_known: bool = read_attributes(libc::pthread_self(), attributes) == 0
            && libc::pthread_attr_getstack(attributes, &mut bottom, &mut size) == 0;
        libc::pthread_attr_destroy(attributes);
        is_known
    };
    let stack: Range<usize> = is_known.then(|| bottom.addr()..bottom.addr() + size)?;
    #[cfg(all(target_os = "linux", any(target_env = "musl", target_env = "ohos")))]
    let stack: Range<usize> = with_unmapped_part(stack);
    Some(stack)
}

/// musl reports only the part of the main thread's stack that is mapped so far.
#[cfg(all(target_os = "linux", any(target_env = "musl", target_env = "ohos")))]
fn with_unmapped_part(stack: Range<usize>) -> Range<usize> {
    // SAFETY: all three only read facts about the process.
    let (is_first_thread, name): (bool, usize) = unsafe {
        (
            libc::syscall(libc::SYS_gettid) == libc::getpid().into(),
            libc::getauxval(libc::AT_EXECFN) as usize,
        )
    };
    // The limit counts from the very top, where the program's name ends, above the environment.
    let size: usize = soft_limit!(RLIMIT_STACK).unwrap_or(8 * super::MIB);
    let bottom: usize = (name + libc::PATH_MAX as usize).saturating_sub(size);
    // The only thread after a `fork` may have any stack.
    if is_first_thread && (bottom..name).contains(&stack.start) {
        bottom..stack.end
    } else {
        stack
    }
}

/// How many more bytes the process may map. `known_use` stands in where the system does not tell
/// what is mapped.
pub(super) fn unused_addresses(known_use: usize) -> usize {
    let space: u64 = if cfg!(target_pointer_width = "32") {
        3 << 30
    } else if cfg!(all(target_vendor = "apple", not(target_os = "macos"))) {
        // iOS gives a process only a few GiB.
        2 << 30
    } else if cfg!(target_arch = "x86_64") {
        1 << 47
    } else {
        // Other processors have 39 bits or more, and Linux puts stacks near the top.
        (super::stack_pointer() as u64)
            .next_power_of_two()
            .max(1 << 39)
    };
    #[cfg(any(target_os = "linux", target_os = "android"))]
    return super::linux::unused_addresses(space as usize, known_use);
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    (soft_limit!(RLIMIT_AS).unwrap_or(usize::MAX))
        .min(space as usize)
        .saturating_sub(known_use)
}
