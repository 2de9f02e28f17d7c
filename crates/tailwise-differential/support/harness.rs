//! Runs each case of a program on every input, and prints one line for each run.

use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::effects::{RUN, Run, input, report, scramble, stack_address};

/// The depth that each input allows.
const DEPTHS: [u32; 22] = [
    0, 1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 24, 24, 24, 160, 160, 160, 160, 160, 700, 700,
];

/// The first inputs, which go down three levels at most.
const FEW_LEVELS: u32 = 5;

/// How far above the point where `#[deep]` switches stacks a run may start.
const HEADROOM: usize = 4096;

/// A case's slot in its batch, and the function that calls it.
type Case = (usize, fn(u32));

/// Arguments: the first slot to run, then `edge` to run where `#[deep]` is about to switch stacks,
/// `events` to print the log in words, and `SLOT=BYTES` to give that case's first inputs so small a stack.
pub fn main(cases: &'static [Case]) {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let first: usize = arguments[0].parse().unwrap();
    let [at_edge, in_words] = ["edge", "events"].map(|flag| arguments.iter().any(|it| it == flag));
    std::panic::set_hook(Box::new(|panic| {
        let place: &std::panic::Location<'_> = panic.location().unwrap();
        let message: &str = panic.payload_as_str().unwrap_or_default();
        let text: String = format!("panic {message:?} on line {}", place.line());
        RUN.with_borrow_mut(|run| run.result = text);
    }));
    let run_all = move || {
        let edge: Option<usize> = (at_edge && tailwise::GROWS).then(|| find_edge(stack_address()));
        descend(edge.map(|edge| edge + HEADROOM), &mut || {
            for &case in cases.iter().filter(|(slot, _)| *slot >= first) {
                let prefix: String = format!("{}=", case.0);
                let room = arguments
                    .iter()
                    .find_map(|it| it.strip_prefix(&prefix)?.parse().ok());
                run_case(case, edge, room, in_words);
            }
        });
    };
    let thread: std::thread::Builder = std::thread::Builder::new().stack_size(256 << 20);
    thread.spawn(run_all).unwrap().join().unwrap();
}

/// The last address on this stack at which a guarded function runs.
#[tailwise::deep]
fn find_edge(above: usize) -> usize {
    let here: usize = stack_address();
    if above.abs_diff(here) > 1 << 16 {
        above
    } else {
        black_box(find_edge(here))
    }
}

#[inline(never)]
fn descend(address: Option<usize>, then: &mut dyn FnMut()) {
    if address.is_some_and(|address| stack_address() > address) {
        descend(address, then);
        black_box(());
    } else {
        then();
    }
}

fn run_case((slot, call): Case, edge: Option<usize>, room: Option<usize>, in_words: bool) {
    let mut out: BufWriter<_> = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    for (input, depth) in (0..).zip(DEPTHS) {
        let seed: u64 = scramble(1, input.into());
        let first: Run = Run {
            input,
            seed,
            fuel: depth + 40,
            steady: depth.saturating_sub(8),
            panic_at_tick: (input % 3 == 1).then(|| 1 + seed as u32 % (2 * depth + 1)),
            events: in_words.then(String::new),
            ..Run::default()
        };
        let run_here = move || -> (Run, usize) {
            RUN.set(first);
            let top: usize = stack_address();
            descend(
                edge.map(|edge| edge + (seed >> 32) as usize % HEADROOM),
                &mut || {
                    drop(std::panic::catch_unwind(|| call(depth)));
                },
            );
            (RUN.take(), top)
        };
        let (run, top): (Run, usize) = match room.filter(|_| input < FEW_LEVELS) {
            Some(room) => std::thread::Builder::new()
                .stack_size(room)
                .spawn(run_here)
                .unwrap()
                .join()
                .unwrap(),
            None => run_here(),
        };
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
        writeln!(
            out,
            "{slot}\t{stack}\t{reach}\t{}\t{}\t{}\t{}\t{}\t{result}\t{}",
            run.log,
            run.log_without_drops,
            run.dropped,
            run.visited,
            run.revisited,
            run.events.unwrap_or_default(),
        )
        .unwrap();
    }
    out.flush().unwrap();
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
