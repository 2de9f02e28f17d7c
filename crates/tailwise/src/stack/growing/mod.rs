//! The back end that moves work to another stack.
//!
//! ```text
//!    thread's stack      first segment       second segment
//!   +--------------+    +--------------+    +--------------+  high addresses
//!   | room         | .->| room         | .->| room         |-.
//!   |              |-'  |              |-'  +- - - - - - - + |
//!   +--------------+    +--------------+    | room         |<'
//!   | margin       |    | margin       |    +- - - - - - - +
//!   +--------------+    +--------------+    ~      ...     ~
//!                                           +--------------+  the reach
//!                                           | margin       |
//!                                           +--------------+  low addresses
//! ```
//!
//! A guard passes while the stack pointer is in the current room. When it fails, its call gets a new
//! room until it returns: further down the same segment, or past the reach on the next one, which is
//! some times larger. Rooms are short, so that the limits are checked against what is really in use.
//!
//! The large stack of `grow` is a segment too. Guards under a `grow` go on to large segments only,
//! since code without guards may follow them.
//!
//! Nothing here may use the global allocator, since a guard can stand in that, or make a system call
//! that a service's sandbox forbids.

mod admission;
mod busy;
#[cfg(unix)]
mod faults;
#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux;
#[cfg(unix)]
mod mapping;
mod overflow;
mod pool;
mod position;
mod processor;
mod segment;
#[cfg(unix)]
mod signals;
mod spares;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod trampoline;
mod tripwire;
mod warm;

use core::fmt::Arguments;
use core::mem::ManuallyDrop;

use admission::{Admission, admit};
use position::{Count, Position};
pub(crate) use position::{has_grown, thread_size};
pub use position::{has_room, has_room_for};
use super::register::stack_pointer;
use segment::{Order, Segment};

use super::limit::{self, function_name};
use super::switch::{Request, Work};

pub(super) const GROWS: bool = true;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// What lies below every room on a segment: for one more frame, the unguarded calls that it makes,
/// and a panic's hook. Debug builds of real crates have frames of 500 KB.
const MARGIN: usize = MIB;

/// The least room, and what a stack of unknown size counts towards the limit.
const LEAST_ROOM: usize = 64 * KIB;

/// The reach of the outermost large stack, where a second one can be had. A deep run of guards then
/// has a segment to itself, whose memory goes back when the run returns, even inside a long `grow`.
const FIRST_LARGE_REACH: usize = 3 * MIB;

/// Runs `work` once, with the stack pointer in a room. Unless it is a destructor's, it may panic instead.
#[inline(never)]
pub(super) fn run(request: &Request, work: &mut dyn Work) {
    let (from, pointer): (Position, usize) = (Position::current(), stack_pointer());
    if !from.holds(pointer) || request.headroom != 0 {
        #[cfg(unix)]
        if !from.holds(pointer) && signals::run_if_on_signal_stack(request, work) {
            return;
        }
        return run_anywhere(request, work);
    }
    // A loop at a switching point comes here, so each usual case has a copy that knows its facts.
    match (from.is_segment(), from.is_large(), request.is_large) {
        (false, false, false) => enter(request, false, 0, from, pointer, work),
        (false, false, true) => enter(request, true, 0, from, pointer, work),
        (true, false, false) => enter(request, false, 0, from, pointer, work),
        (true, true, _) => enter(request, true, 0, from, pointer, work),
        _ => run_anywhere(request, work),
    }
}

#[inline(never)]
fn run_anywhere(request: &Request, work: &mut dyn Work) {
    let pointer: usize = stack_pointer();
    // Enough for the way back to the guard, and for a few levels after it.
    let headroom: usize = request.headroom.saturating_mul(3).min(usize::MAX / 4);
    let is_lost: bool = !Position::current().holds(pointer) && Position::current().is_settled();
    if is_lost && Position::of_thread().holds(pointer) {
        Position::of_thread().make_current();
        if has_room_for(headroom) && !request.is_large {
            return work.perform();
        }
    }
    let from: Position = Position::current();
    let is_large: bool = request.is_large || from.is_large() && from.holds(pointer);
    enter(request, is_large, headroom, from, pointer, work);
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn enter(
    request: &Request,
    is_large: bool,
    headroom: usize,
    from: Position,
    pointer: usize,
    work: &mut dyn Work,
) {
    let is_in_grow: bool = from.is_large() && from.holds(pointer);
    let is_first: bool = !from.is_segment() || is_large && !is_in_grow;
    let Admission {
        room,
        count,
        _claim,
    } = admit(request, is_first, from, pointer);
    let order: Order<'_> = Order {
        request,
        is_large,
        least_reach: LEAST_ROOM + headroom,
        last_reach: from.reach_under(pointer),
    };
    if !is_first && from.reaches(pointer, order.least_reach) {
        return visit(
            from,
            from.further(pointer, room + headroom, count),
            None,
            work,
        );
    }

    let segment: Segment = match spares::take(order) {
        Some(segment) if segment.size >= from.left_on_thread(pointer) => segment,
        smaller => {
            let to: Position =
                without_segment(smaller, &{ order }, pointer, room + headroom, count);
            return visit(from, to, None, work);
        }
    };
    system::keep_watching();
    if from.is_segment() && !from.holds(pointer) {
        // Somebody else left our stack. stacker does so whenever it finds itself below its own
        // stack, and Linux maps downwards, so we would trade places at every level. A segment that
        // is mapped before stacker's next one lies above it, and ends that.
        spares::keep_one(order);
    }
    let reach: usize = if is_large && !is_in_grow && !segment.is_shared {
        FIRST_LARGE_REACH + headroom
    } else {
        usize::MAX
    };
    let closure: &'static str = if is_in_grow && from.is_segment() {
        from.closure()
    } else {
        request.closure
    };
    let to: Position = Position::on_segment(&segment, reach, room + headroom, count, closure);
    visit(from, to, Some(segment), work);
}

/// The room for a call that got no segment, or a `smaller` one than the rest of the thread's own stack.
///
/// It goes on there, as the plain call would. When that is spent too, a destructor gets a room in the
/// margin, since a pinned value has to be dropped. Other calls panic.
#[cold]
#[inline(never)]
fn without_segment(
    smaller: Option<Segment>,
    order: &Order<'_>,
    pointer: usize,
    room: usize,
    count: Count,
) -> Position {
    if let Some(segment) = smaller {
        spares::give_back(segment);
    }
    let from: Position = Position::current();
    let left: usize = from.left_on_thread(pointer);
    let most_room: usize = left - MARGIN.min(left / 2);
    if most_room >= order.least_reach {
        return from.below(pointer, room.min(most_room), order.is_large, count);
    }
    let function: &str = function_name(order.request.closure);
    let refuse = |stop: fn(Arguments<'_>) -> !| -> ! {
        stop(format_args!(
            "the system refused more stack for `{function}`, before the limit of \
             `tailwise::set_stack_limit` was reached"
        ))
    };
    if !order.request.drops {
        refuse(limit::stop)
    }
    // On a thread's own stack, std names an overflow.
    if from.is_segment() && from.holds(pointer) && from.left_under(pointer) < 2 * LEAST_ROOM {
        refuse(limit::abort)
    }
    from.below(pointer, order.least_reach, order.is_large, Count::ZERO)
}

/// Runs `work` in the room `to`, which is on `segment` or on the current stack.
#[cfg_attr(not(debug_assertions), inline(always))]
fn visit(from: Position, to: Position, segment: Option<Segment>, work: &mut dyn Work) {
    let mut visit: Visit = Visit {
        segment,
        from,
        floor: to.floor(),
    };
    to.make_current();
    match &mut visit.segment {
        Some(segment) => segment.run(work),
        None => work.perform(),
    }
    // The optimiser does not inline drop glue that unwinding needs too.
    ManuallyDrop::new(visit).end();
}

/// Ends a [`visit`], also when the work unwinds.
struct Visit {
    segment: Option<Segment>,
    from: Position,
    /// Tells the room from any other.
    floor: usize,
}

impl Visit {
    #[inline(always)]
    fn end(&mut self) {
        // Coroutines can end visits out of order, and then `from` may be a segment that is gone.
        if Position::current().floor() == self.floor {
            self.from.make_current();
        } else {
            Position::NOWHERE.make_current();
        }
        if let Some(segment) = self.segment.take() {
            spares::give_back(segment);
        }
    }
}

impl Drop for Visit {
    /// Unwinding is slow, and other threads may take what it no longer claims. So the memory goes back
    /// room by room, except for the part by which the segment is known to have been used deeply.
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(unused) = self.from.unused_under(stack_pointer(), segment::KEPT_DEPTH) {
            // SAFETY: this code runs on that segment, above the range.
            unsafe { mapping::discard(unused) };
        }
        self.end();
    }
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
            $crate::__stack::lend!(ENTER, __body: Body $(, $argument: $type)*);
            if $($calls_nothing ||)? $crate::__stack::has_room() {
                __body($($argument),*)
            } else {
                $crate::__stack::$reenter($($argument,)* __body, $name)
            }
        }
    };
}

pub use __tailwise_guard as guard;
