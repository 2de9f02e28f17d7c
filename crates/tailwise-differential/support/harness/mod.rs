//! Runs each case of a program on every input, and prints one line for each run.

#[cfg_attr(target_family = "wasm", path = "wasm.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
mod platform;

use std::panic::PanicHookInfo;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::effects::{RUN, Run, input, report, scramble};

pub use platform::main;

/// The depth that each input allows.
const DEPTHS: [u32; 22] = [
    0, 1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 24, 24, 24, 160, 160, 160, 160, 160, 700, 700,
];

/// A case's slot in its batch, and the function that calls it.
type Case = (usize, fn(u32));

/// The run of `input`, before its call.
fn start(input: u32, in_words: bool) -> Run {
    let (depth, seed): (u32, u64) = (DEPTHS[input as usize], scramble(1, input.into()));
    Run {
        input,
        seed,
        fuel: depth + 40,
        steady: depth.saturating_sub(8),
        panic_at_tick: (input % 3 == 1).then(|| 1 + seed as u32 % (2 * depth + 1)),
        events: in_words.then(String::new),
        ..Run::default()
    }
}

fn note_panic(panic: &PanicHookInfo<'_>) {
    let message: &str = panic.payload_as_str().unwrap_or_default();
    let text: String = format!(
        "panic {message:?} on line {}",
        panic.location().unwrap().line()
    );
    RUN.with_borrow_mut(|run| run.result = text);
}

/// The line for a run that started at the stack address `top`.
fn line(slot: usize, run: Run, top: usize) -> String {
    let result: String = match run.result.len() {
        0..=160 => run.result,
        _ => format!(
            "{:.80}… {:x}",
            run.result,
            run.result.bytes().map(u64::from).fold(0, scramble)
        ),
    };
    let stack: usize = run.stack.map_or(0, |(low, high)| high - low);
    let reach: usize = run.stack.map_or(0, |(low, _)| top.abs_diff(low));
    format!(
        "{slot}\t{stack}\t{reach}\t{}\t{}\t{}\t{}\t{}\t{result}\t{}\n",
        run.log,
        run.log_without_drops,
        run.dropped,
        run.visited,
        run.revisited,
        run.events.unwrap_or_default(),
    )
}

/// Reports the future's output, or on some inputs cancels it at its third pause.
pub fn block_on<T: std::fmt::Debug>(mut future: Pin<Box<dyn Future<Output = T> + '_>>) {
    for _ in 0..if input() % 4 == 2 { 3 } else { 40 } {
        if let Poll::Ready(output) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return report(&output);
        }
    }
}

/// A future that is pending once if `pending`.
pub fn pause(mut pending: bool) -> impl Future<Output = ()> {
    std::future::poll_fn(move |_| {
        if std::mem::take(&mut pending) {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    })
}
