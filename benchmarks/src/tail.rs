//! `Tail` beside tailcall and tramp.

use std::hint::black_box;

use tailcall::runtime::Thunk;
use tailwise::Tail;
use tramp::BorrowRec;

use crate::harness::{Race, Report, Workload};

const CALLS: u32 = 1_000_000;

pub fn workloads() -> Vec<Workload> {
    vec![Workload::new("tail/dispatch by fn pointer", dispatch)]
}

struct Machine<'a> {
    code: &'a [u8],
    total: u64,
}

/// An interpreter whose handlers return `$step`. Its closures take two words, all that tailcall holds.
macro_rules! interpreter {
    ($name:ident, $step:ident, $done:expr, $call:expr) => {
        mod $name {
            use super::*;

            type Handler = for<'a> fn(&'a mut Machine<'_>, usize) -> $step<'a, u64>;

            static HANDLERS: [Handler; 4] = [
                |machine, at| next(machine, at, |total| total.wrapping_add(7)),
                |machine, at| next(machine, at, |total| total.wrapping_mul(3)),
                |machine, at| next(machine, at, |total| total.rotate_left(5)),
                |machine, _| $done(machine.total),
            ];

            fn next<'a>(
                machine: &'a mut Machine<'_>,
                at: usize,
                operation: impl Fn(u64) -> u64,
            ) -> $step<'a, u64> {
                machine.total = operation(machine.total);
                start(machine, at + 1)
            }

            pub fn start<'a>(machine: &'a mut Machine<'_>, at: usize) -> $step<'a, u64> {
                $call(move || HANDLERS[usize::from(machine.code[at] % 4)](machine, at))
            }
        }
    };
}

interpreter!(with_tail, Tail, Tail::done, Tail::call);
interpreter!(with_tailcall, Thunk, Thunk::value, Thunk::bounce);
interpreter!(with_tramp, BorrowRec, BorrowRec::Ret, tramp_call);

fn tramp_call<'a>(next: impl FnOnce() -> BorrowRec<'a, u64> + 'a) -> BorrowRec<'a, u64> {
    BorrowRec::Call(tramp::Thunk::new(next))
}

fn dispatch() -> Report {
    let code: Vec<u8> = (0..CALLS).map(|at| (at % 3) as u8).chain([3]).collect();
    let answer: u64 = code.iter().fold(0, |total, opcode| match opcode {
        0 => total.wrapping_add(7),
        1 => total.wrapping_mul(3),
        2 => total.rotate_left(5),
        _ => total,
    });
    let machine = || Machine {
        code: black_box(&code),
        total: 0,
    };
    Race::new(answer)
        .operations(CALLS)
        .entrant("Tail", || with_tail::start(&mut machine(), 0).run())
        .entrant("tailcall", || {
            with_tailcall::start(&mut machine(), 0).call()
        })
        .entrant("tramp", || {
            tramp::tramp(with_tramp::start(&mut machine(), 0))
        })
        .run()
        .in_release(|report| {
            report
                .at_most("Tail", 1.0, "tailcall")
                .faster("Tail", 4.0, "tramp")
        })
}
