//! Calls, depth, stack bytes, heap bytes and time.
//!
//! Calls count on every thread. The rest is measured on the thread that runs the expression.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::allocator::{self, unwatched};
use crate::show::{self, Shown};
use crate::{SETTINGS, lock, stop};

/// Stack pointers that are further apart than this lie on different stacks.
const LARGEST_FRAME: usize = 64 << 20;

thread_local! {
    pub static IS_FOLLOWED: Cell<bool> = const { Cell::new(false) };
}

/// The part in use of one stack. `#[deep]` moves on to further ones.
struct Segment {
    top: usize,
    pointer: usize,
}

/// The state at the start of one call.
struct Sample {
    frames: usize,
    stack: usize,
    heap: isize,
    function: usize,
    arguments: Vec<String>,
}

struct Meter {
    calls: usize,
    depth: usize,
    peak_depth: usize,
    segments: Vec<Segment>,
    /// The stack in use at each call whose frame may still be there.
    frames: Vec<usize>,
    peak_frames: usize,
    peak_stack: usize,
    heap_at_start: isize,
    samples: Vec<Sample>,
}

const UNUSED: Meter = Meter {
    calls: 0,
    depth: 0,
    peak_depth: 0,
    segments: Vec::new(),
    frames: Vec::new(),
    peak_frames: 0,
    peak_stack: 0,
    heap_at_start: 0,
    samples: Vec::new(),
};

struct Clock {
    started: Option<Instant>,
    best: Duration,
    /// What the clock shows for no work at all.
    idle: Duration,
}

static METER: Mutex<Meter> = Mutex::new(UNUSED);
static CLOCK: Mutex<Clock> = Mutex::new(Clock {
    started: None,
    best: Duration::MAX,
    idle: Duration::ZERO,
});

/// Starts to measure, and forgets whatever it took to make `value`.
#[inline(always)]
pub fn start<T>(value: T) -> T {
    signal(false);
    black_box(value)
}

/// Notes a call. It takes and returns nothing, so it adds nothing to the caller's frame.
#[inline(always)]
pub fn mark() {
    signal(true);
}

/// One function for both signals, so that its own frame cancels out.
#[inline(never)]
fn signal(is_call: bool) {
    let here: u8 = 0;
    let pointer: usize = black_box(&raw const here).addr();
    if !is_call {
        IS_FOLLOWED.set(true);
        unwatched(|| lock(&METER).restart(pointer));
        lock(&CLOCK).started = Some(Instant::now());
    } else if let Some(Err(end)) = unwatched(|| lock(&METER).call(pointer)) {
        stop(end);
    }
}

/// Stops the clock, once `value` is there.
#[inline(never)]
pub fn finish<T>(value: &T) {
    black_box(value);
    stop_clock();
}

fn stop_clock() {
    let now: Instant = Instant::now();
    let clock: &mut Clock = &mut lock(&CLOCK);
    if let Some(started) = clock.started.take() {
        clock.best = clock.best.min(now - started);
    }
}

pub fn calibrate() {
    for _ in 0..200 {
        finish(&start(()));
    }
    let clock: &mut Clock = &mut lock(&CLOCK);
    clock.idle = std::mem::replace(&mut clock.best, Duration::MAX);
}

/// Names the call that was just marked.
pub fn label(function: usize, arguments: &[Shown<'_>]) {
    unwatched(|| {
        if IS_FOLLOWED.get() && lock(&METER).calls <= SETTINGS.keep {
            let arguments: Vec<String> = arguments.iter().copied().map(show::text).collect();
            if let Some(sample) = lock(&METER).samples.last_mut() {
                (sample.function, sample.arguments) = (function, arguments);
            }
        }
    });
}

/// An active call. It gives the exact depth, but makes the frame larger.
pub struct Level(());

pub fn level() -> Level {
    mark();
    change_depth(1);
    Level(())
}

impl Drop for Level {
    fn drop(&mut self) {
        change_depth(-1);
    }
}

fn change_depth(change: isize) {
    if IS_FOLLOWED.get() {
        unwatched(|| {
            let meter: &mut Meter = &mut lock(&METER);
            meter.depth = meter.depth.saturating_add_signed(change);
            meter.peak_depth = meter.peak_depth.max(meter.depth);
        });
    }
}

impl Meter {
    fn restart(&mut self, pointer: usize) {
        allocator::forget_peak();
        *self = Self {
            segments: vec![Segment {
                top: pointer,
                pointer,
            }],
            heap_at_start: allocator::live(),
            ..UNUSED
        };
    }

    fn call(&mut self, pointer: usize) -> Result<(), &'static str> {
        if self.calls >= SETTINGS.most_calls {
            return Err("cut_short");
        }
        if !IS_FOLLOWED.get() {
            self.calls += 1;
            return Ok(());
        }
        let stack: usize = self.stack_in_use(pointer);
        if self.segments.len() == 1 && stack > SETTINGS.most_stack {
            return Err("overflowed");
        }
        if stack.saturating_add_signed(allocator::live()) > SETTINGS.most_memory {
            return Err("out_of_memory");
        }
        self.calls += 1;
        while self.frames.pop_if(|earlier| *earlier >= stack).is_some() {}
        self.frames.push(stack);
        self.peak_frames = self.peak_frames.max(self.frames.len());
        self.peak_stack = self.peak_stack.max(stack);
        if self.samples.len() < SETTINGS.keep {
            self.samples.push(Sample {
                frames: self.frames.len(),
                stack,
                heap: allocator::live() - self.heap_at_start,
                function: 0,
                arguments: Vec::new(),
            });
        }
        Ok(())
    }

    fn stack_in_use(&mut self, pointer: usize) -> usize {
        let holds = |segment: &Segment| {
            let lowest: usize = segment.pointer.saturating_sub(LARGEST_FRAME);
            (lowest..=segment.top.saturating_add(LARGEST_FRAME)).contains(&pointer)
        };
        match self.segments.iter().rposition(holds) {
            Some(index) => {
                self.segments.truncate(index + 1);
                self.segments[index].pointer = pointer;
            }
            None => self.segments.push(Segment {
                top: pointer,
                pointer,
            }),
        }
        let used = |segment: &Segment| segment.top.saturating_sub(segment.pointer);
        self.segments.iter().map(used).sum()
    }
}

/// The measurements, as fields of a JSON object.
pub fn report() -> String {
    stop_clock();
    let meter: &Meter = &lock(&METER);
    let clock: &Clock = &lock(&CLOCK);
    let sample = |sample: &Sample| {
        format!(
            r#"{{"frames":{},"stack":{},"heap":{},"function":{},"arguments":{}}}"#,
            sample.frames,
            sample.stack,
            sample.heap.max(0),
            sample.function,
            show::texts(&sample.arguments),
        )
    };
    format!(
        r#""calls":{},"depth":{},"frames":{},"stack":{},"heap":{},"nanoseconds":{},"samples":{}"#,
        meter.calls,
        meter.peak_depth,
        meter.peak_frames,
        meter.peak_stack,
        allocator::peak() - meter.heap_at_start,
        u64::try_from(clock.best.saturating_sub(clock.idle).as_nanos()).unwrap_or(0),
        show::list(meter.samples.iter().map(sample)),
    )
}
