//! What Unix systems tell about stacks and memory.

use core::ops::Range;

pub(super) use super::mapping::Mapping;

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
    is_known.then(|| bottom.addr()..bottom.addr() + size)
}

/// How many bytes the process may map.
pub(super) fn address_space() -> usize {
    let mut limit: libc::rlimit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: it writes only to `limit`, and leaves that as it is on failure.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    usize::try_from(limit.rlim_cur)
        .unwrap_or(usize::MAX)
        .min(isize::MAX as usize)
}
