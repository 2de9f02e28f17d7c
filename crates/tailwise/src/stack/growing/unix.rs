//! What the back end needs of Unix systems.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr;

pub(super) use super::faults::{keep_watching, watch};
pub(super) use super::mapping::Mapping;
use super::signals::Blocked;
use super::{KIB, warm};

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
    #[cfg(target_os = "freebsd")]
    use libc::pthread_attr_get_np as read_attributes;
    #[cfg(not(target_os = "freebsd"))]
    use libc::pthread_getattr_np as read_attributes;

    let mut storage: MaybeUninit<libc::pthread_attr_t> = MaybeUninit::uninit();
    let attributes: *mut libc::pthread_attr_t = storage.as_mut_ptr();
    let mut bottom: *mut c_void = ptr::null_mut();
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

/// Starts a thread that runs [`warm::unmap_when_due`] and takes no signals, and says whether it could.
/// A thread of std's would allocate.
pub(super) fn start_helper() -> bool {
    extern "C" fn help(nothing: *mut c_void) -> *mut c_void {
        // SAFETY: the name is a C string, of less than 16 bytes.
        #[cfg(any(target_os = "linux", target_os = "android"))]
        unsafe {
            libc::prctl(libc::PR_SET_NAME, c"tailwise-unmap".as_ptr())
        };
        warm::unmap_when_due();
        nothing
    }

    stay_loaded();
    let _inherited: Blocked = Blocked::all();
    let mut storage: MaybeUninit<libc::pthread_attr_t> = MaybeUninit::uninit();
    let attributes: *mut libc::pthread_attr_t = storage.as_mut_ptr();
    let mut thread: MaybeUninit<libc::pthread_t> = MaybeUninit::uninit();
    // SAFETY: the attributes are initialised before they are used, and destroyed once. The thread
    // borrows nothing, and its code stays loaded.
    unsafe {
        if libc::pthread_attr_init(attributes) != 0 {
            return false;
        }
        libc::pthread_attr_setstacksize(attributes, 256 * KIB);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        let has_started: bool =
            libc::pthread_create(thread.as_mut_ptr(), attributes, help, ptr::null_mut()) == 0;
        libc::pthread_attr_destroy(attributes);
        has_started
    }
}

/// Keeps `dlclose` from unmapping this code, if it is in a shared library.
pub(super) fn stay_loaded() {
    #[cfg(not(target_feature = "crt-static"))]
    {
        let object_at = |address: *const c_void| -> Option<libc::Dl_info> {
            let mut object: MaybeUninit<libc::Dl_info> = MaybeUninit::zeroed();
            // SAFETY: it only writes to the record, for which zero is valid too.
            unsafe {
                (libc::dladdr(address, object.as_mut_ptr()) != 0).then(|| object.assume_init())
            }
        };
        static IN_THIS_OBJECT: u8 = 0;
        let Some(ours) = object_at((&raw const IN_THIS_OBJECT).cast()) else {
            return;
        };
        // `dlopen` would search the library path for the program's own name.
        #[cfg(target_os = "linux")]
        {
            // SAFETY: it only reads a fact about the process.
            let entry: usize = unsafe { libc::getauxval(libc::AT_ENTRY) } as usize;
            if object_at(ptr::without_provenance(entry))
                .is_some_and(|program| program.dli_fbase == ours.dli_fbase)
            {
                return;
            }
        }
        // SAFETY: the name is a C string, and nothing is loaded. The handle is never closed.
        unsafe { libc::dlopen(ours.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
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
