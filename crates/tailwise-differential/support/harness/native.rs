//! The runs in a process that has threads, and whose panics unwind.

use std::hint::black_box;
use std::io::{BufWriter, Write};

use super::{Case, DEPTHS, line, note_panic, start};
use crate::effects::{RUN, Run, stack_address};

/// The first inputs, which go down three levels at most.
const FEW_LEVELS: u32 = 5;

/// How far above the point where `#[deep]` switches stacks a run may start.
const HEADROOM: usize = 4096;

/// Arguments: the first slot to run, then `edge` to run where `#[deep]` is about to switch stacks,
/// `events` to print the log in words, and `SLOT=BYTES` to give that case's first inputs so small a stack.
pub fn main(cases: &'static [Case]) {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let first: usize = arguments[0].parse().unwrap();
    let [at_edge, in_words] = ["edge", "events"].map(|flag| arguments.iter().any(|it| it == flag));
    std::panic::set_hook(Box::new(note_panic));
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
        let first: Run = start(input, in_words);
        let seed: u64 = first.seed;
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
        out.write_all(line(slot, run, top).as_bytes()).unwrap();
    }
    out.flush().unwrap();
}
