//! `#[handler]` and `jump!`. Generated programs compare the order of drops with a boxed trampoline's.
#![forbid(unsafe_op_in_unsafe_fn)]
#![deny(warnings)]

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use tailwise::{Landing, Next, handler, jump};

use crate::{MILLION, on_small_stack};

#[derive(Clone, Debug, Default)]
struct Counter {
    landing: Landing,
    steps: u64,
}

#[handler(counter.landing)]
fn count<T: Into<u64> + Copy + 'static, const STEP: u64>(
    counter: &mut Counter,
    last: T,
) -> Next<'_, u64> {
    counter.steps += STEP;
    if counter.steps >= last.into() {
        return Next::done(counter.steps);
    }
    jump!(black_box([
        count::<T, 1> as fn(&mut Counter, T) -> Next<'_, u64>,
        count::<T, 2>
    ])[counter.steps as usize % 2](counter, last))
}

#[test]
fn generic_handlers_take_a_million_steps_on_a_small_stack() {
    assert_eq!(
        on_small_stack(|| count::<u32, 1>(&mut Counter::default(), 2_000_001).run()),
        2_000_001
    );
}

#[test]
fn an_unsafe_extern_handler_passes_eight_arguments() {
    type Wide = for<'a> unsafe extern "C" fn(
        *const u64,
        f64,
        u8,
        &'a mut Landing,
        f32,
        u64,
        i16,
        f64,
    ) -> Next<'a, f64>;

    #[handler(landing)]
    unsafe extern "C" fn wide(
        last: *const u64,
        a: f64,
        b: u8,
        landing: &mut Landing,
        c: f32,
        n: u64,
        d: i16,
        e: f64,
    ) -> Next<'_, f64> {
        // SAFETY: `last` outlives the run.
        if n == unsafe { *last } {
            return Next::done(a + f64::from(b) + f64::from(c) + f64::from(d) + e);
        }
        // SAFETY: the same.
        unsafe {
            jump!(black_box(wide as Wide)(
                last,
                e + 1.0,
                b,
                landing,
                c,
                n + 1,
                -d,
                a
            ))
        }
    }
    // SAFETY: the same.
    let sum = on_small_stack(|| unsafe {
        wide(&MILLION, 0.0, 1, &mut Landing::new(), 0.5, 0, 3, 0.0).run()
    });
    assert_eq!(sum, 1_000_004.5);
}

#[test]
fn the_state_may_be_a_raw_pointer_or_a_box() {
    #[handler(counter.landing)]
    unsafe fn raw(counter: *mut Counter, left: u64) -> Next<'static, u64> {
        // SAFETY: the counter outlives the run.
        unsafe {
            (*counter).steps += 1;
            match left {
                0 => Next::done((*counter).steps),
                _ => jump!(raw(counter, left - 1)),
            }
        }
    }

    #[handler(counter.landing)]
    fn owned(mut counter: Box<Counter>, left: u64) -> Next<'static, u64> {
        counter.steps += 1;
        match left {
            0 => Next::done(counter.steps),
            _ => jump!(owned(counter, left - 1)),
        }
    }
    // SAFETY: the same.
    let steps = on_small_stack(|| unsafe { raw(&mut Counter::default(), MILLION).run() });
    assert_eq!(steps, MILLION + 1);
    assert_eq!(
        on_small_stack(|| owned(Box::default(), MILLION).run()),
        steps
    );
}

#[test]
fn a_body_on_one_line_or_with_an_inner_attribute_raises_no_warning() {
    #[rustfmt::skip]
    #[handler(landing)]
    fn first(landing: &mut Landing) -> Next<'_, u8> { jump!(last(landing)) }

    #[handler(_landing)]
    fn last(_landing: &mut Landing) -> Next<'_, u8> {
        #![allow(unused_variables)]
        let spare = 1;
        Next::done(7)
    }
    assert_eq!(first(&mut Landing::new()).run(), 7);
}

impl Counter {
    #[handler(self.landing)]
    fn down(&mut self, left: u64) -> Next<'_, String> {
        self.steps += 1;
        let _large_frame = black_box([0u8; 9_000]);
        match left {
            0 => Next::done(self.steps.to_string()),
            _ => jump!(Self::down(self, left - u64::from(self.steps > 0))),
        }
    }

    /// Each level starts a run of its own on the same landing.
    #[handler(self.landing)]
    fn nest(&mut self, levels: u32, left: u32) -> Next<'_> {
        if left == 50 && levels > 0 {
            self.nest(levels - 1, 100).run();
        }
        self.steps += 1;
        if left == 1 {
            Next::done(())
        } else {
            jump!(Self::nest(self, levels, left - 1))
        }
    }
}

#[test]
fn a_method_with_a_frame_larger_than_the_window_returns_a_large_result() {
    assert_eq!(
        on_small_stack(|| Counter::default().down(9_999).run()),
        "10000"
    );
}

#[test]
fn a_landing_serves_runs_inside_one_another_and_on_other_threads() {
    let mut counter = Counter::default();
    counter.nest(3, 100).run();
    assert_eq!(counter.steps, 400);
    for round in 1..4 {
        assert_eq!(
            on_small_stack(|| count::<u32, 1>(&mut counter, round * 100_000 + 1).run()),
            u64::from(round) * 100_000 + 1
        );
    }
}

#[handler(landing)]
fn share(landing: &mut Landing, shared: Rc<()>, left: u32) -> Next<'_, Rc<()>> {
    let _held = Rc::clone(&shared);
    assert_eq!(
        Rc::strong_count(&shared),
        3,
        "the handler before still holds its copy"
    );
    assert_ne!(left, 1_000, "it panics");
    if left == 0 {
        Next::done(shared)
    } else {
        jump!(share(landing, shared, left - 1))
    }
}

#[test]
fn each_value_drops_once_whether_the_run_ends_panics_or_never_starts() {
    let (mut landing, shared) = (Landing::new(), Rc::new(()));
    drop(share(&mut landing, shared.clone(), 999).run());
    assert!(
        catch_unwind(AssertUnwindSafe(|| share(
            &mut landing,
            shared.clone(),
            2_000
        )
        .run()))
        .is_err()
    );
    for left in [0, 999] {
        drop(share(&mut Landing::new(), shared.clone(), left));
    }
    assert_eq!(Rc::strong_count(&shared), 1);
}
