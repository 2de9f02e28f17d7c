//! The back end that moves work to another stack.
//!
//! ```text
//!    thread's stack      first segment       second segment
//!   +--------------+    +--------------+    +--------------+  high addresses
//!   | room         | .->| room, 3 MiB  | .->| room, up to  |
//!   |              |-'  +--------------+-'  | the limit    |
//!   +--------------+    | for code     |    |              |
//!   | margin       |    | with no      |    +--------------+
//!   +--------------+    | guards       |    | margin       |
//!                       +--------------+    +--------------+  low addresses
//! ```
//!
//! A guard passes while the stack pointer is in the current room. The first segment's room is short
//! so that a deep run has a segment to itself, whose memory goes back to the system when the run
//! returns, even inside a long call of `grow`.

#[cfg(unix)]
mod mapping;
mod position;
mod processor;
mod segment;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use alloc::boxed::Box;
use std::thread;

pub(crate) use position::has_grown;
pub use position::{has_room, has_room_for};
use position::{EXEMPT, Position};
pub(crate) use processor::stack_pointer;
use segment::Segment;

use super::switch::{Request, Work};

pub(super) const GROWS: bool = true;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// What lies below every room on a segment: for one more frame, the unguarded calls that it makes,
/// and a panic's hook. Debug builds of real crates have frames of 500 KB.
const MARGIN: usize = MIB;

const FIRST_ROOM: usize = 3 * MIB;

/// The least room of a segment, and what a stack of unknown size counts towards the limit.
const LEAST_ROOM: usize = 64 * KIB;

/// Runs `work` once, with the stack pointer in a room, or panics.
pub(super) fn run(request: &Request, work: &mut dyn Work) {
    let pointer: usize = stack_pointer();
    let mut from: Position = Position::current();
    if !from.holds(pointer) {
        let own: Position = Position::of_thread();
        if own.holds(pointer) {
            own.make_current();
            from = own;
            if has_room_for(3 * request.headroom) && !request.is_large {
                return work.perform();
            }
        }
    }

    let limit: usize = super::limit();
    let is_exempt: bool = request.drops || thread::panicking();
    let used: usize = if is_exempt {
        EXEMPT
    } else {
        from.used_at(pointer)
    };
    let allowed: usize = match limit.saturating_sub(used) {
        _ if used == EXEMPT && from.is_segment() => usize::MAX,
        _ if used == EXEMPT => FIRST_ROOM,
        left if !from.is_segment() => left.clamp(LEAST_ROOM, FIRST_ROOM),
        0 => past_limit(request, limit),
        left => left.max(LEAST_ROOM),
    };
    let allowed: usize = allowed.saturating_add(3 * request.headroom);
    let Some(segment) = Segment::take(limit) else {
        if !request.drops {
            out_of_memory(request)
        }
        // A pinned value has to be dropped, so a destructor goes on where it is.
        let to: Position = Position::in_place(pointer, LEAST_ROOM + 3 * request.headroom);
        let _visit: Visit = Visit {
            segment: None,
            from,
            top: to.top(),
        };
        to.make_current();
        return work.perform();
    };
    if from.is_segment() && !from.holds(pointer) {
        // Somebody else left our stack. stacker does so whenever it finds itself below its own
        // stack, and Linux maps downwards, so we would trade places at every level. A segment that
        // is mapped before stacker's next one lies above it, and ends that.
        Segment::keep_spare(limit);
    }
    let to: Position = Position::on_segment(segment.addresses(), allowed, used);
    let mut visit: Visit = Visit {
        segment: Some(segment),
        from,
        top: to.top(),
    };
    to.make_current();
    if let Some(segment) = &mut visit.segment {
        segment.run(work);
    }
}

/// Undoes a switch, also when the work panics.
struct Visit {
    segment: Option<Box<Segment>>,
    from: Position,
    /// Tells the segment from any other stack.
    top: usize,
}

impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        // Coroutines can end visits out of order, and then `from` may be a segment that is gone.
        let is_in_order: bool = Position::current().top() == self.top;
        let back: Position = if is_in_order {
            self.from
        } else {
            Position::NOWHERE
        };
        back.make_current();
        if let Some(segment) = self.segment.take() {
            segment.give_back();
        }
    }
}

#[cold]
fn past_limit(request: &Request, limit: usize) -> ! {
    let (amount, unit): (usize, &str) = match limit {
        MIB.. if limit % MIB == 0 => (limit / MIB, "MiB"),
        _ => (limit, "bytes"),
    };
    panic!(
        "recursion in `{}` passed the stack limit of {amount} {unit}; if it is meant to go this \
         deep, raise the limit with `tailwise::set_stack_limit`",
        function_name(request)
    )
}

#[cold]
fn out_of_memory(request: &Request) -> ! {
    panic!(
        "the system refused more stack for `{}`, before the limit of `tailwise::set_stack_limit` \
         was reached",
        function_name(request)
    )
}

fn function_name(request: &Request) -> &'static str {
    request.closure.trim_end_matches("::{{closure}}")
}

/// Declares a function that calls the body with the arguments, where there is room.
///
/// It is declared inside the user's function so that it bears that name in backtraces and profiles.
/// The cold path calls it again, not the body, and it is not inlined. So the body has one caller and
/// merges into it, which gives the plain function with a check at its top, and no second copy.
/// Without the optimiser, inlining it saves a frame a level instead.
#[doc(hidden)]
#[macro_export]
macro_rules! __tailwise_guard {
    (
        $name:ident<$($generic:ident),*>($($argument:ident: $type:ty),*),
        $reenter:ident $(, unless $calls_nothing:expr)?
    ) => {
        #[cfg_attr(debug_assertions, inline(always))]
        #[cfg_attr(not(debug_assertions), inline(never))]
        fn $name<$($generic,)* Body: ::core::ops::FnOnce($($type),*) -> R, R>(
            $($argument: $type,)* __body: Body
        ) -> R {
            $crate::__stack::enter_if_large!(__body($($argument: $type),*));
            if $($calls_nothing ||)? $crate::__stack::has_room() {
                __body($($argument),*)
            } else {
                $crate::__stack::$reenter($($argument,)* __body, $name)
            }
        }
    };
}

pub use __tailwise_guard as guard;
