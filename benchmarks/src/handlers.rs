//! A direct-threaded machine, in which each instruction holds its handler.

use std::hint::black_box;

use crate::harness::{DEBUG, Race, Report, Workload};

const ROUNDS: u64 = if DEBUG { 20_000 } else { 300_000 };
const LENGTH: u64 = 40;

pub fn workloads() -> Vec<Workload> {
    vec![Workload::new("handlers/direct threading", direct_threading)]
}

fn opcode(index: u64) -> usize {
    (index * index / 3 % 3) as usize
}

fn by_hand(code: &[(usize, u64)], mut rounds: u64) -> u64 {
    let (mut a, mut b, mut c, mut at): (u64, u64, u64, usize) = (1, 2, 3, 0);
    loop {
        // SAFETY: the last instruction goes back to the first.
        let &(opcode, operand): &(usize, u64) = unsafe { code.get_unchecked(at) };
        at += 1;
        match opcode {
            0 => a = a.wrapping_add(operand),
            1 => b ^= a,
            2 => c = c.rotate_left(5) ^ b,
            _ if rounds == 0 => return a ^ b ^ c,
            _ => (at, rounds) = (0, rounds - 1),
        }
    }
}

/// `$attribute` is on each handler, `$go` makes a tail call, and `$end` takes what the first handler returns.
macro_rules! machine {
    ($name:ident, $machine:ident, #[$attribute:meta], $output:ty, $done:expr, $go:path, $end:expr) => {
        machine! {
            $name, $machine, #[$attribute], $output, $done, $go, $end, operand a b c;
            add => (a.wrapping_add(operand), b, c), xor => (a, b ^ a, c), rotate => (a, b, c.rotate_left(5) ^ b)
        }
    };
    (
        $name:ident, $machine:ident, #[$attribute:meta], $output:ty, $done:expr, $go:path, $end:expr,
        $operand:ident $a:ident $b:ident $c:ident; $($handler:ident => $registers:expr),*
    ) => {
        #[allow(unused, clippy::needless_lifetimes)]
        #[allow(clippy::undocumented_unsafe_blocks, reason = "each pointer stays within the code, whose last instruction goes back")]
        mod $name {
            use super::{LENGTH, ROUNDS, black_box, opcode};

            #[derive(Default)]
            struct Machine {
                result: u64,
                landing: tailwise::Landing,
            }

            struct Instruction {
                handler: for<'a> unsafe fn(*const Instruction, &'a mut Machine, u64, u64, u64, u64) -> $output,
                operand: u64,
            }

            $(#[$attribute]
            unsafe fn $handler<'a>(at: *const Instruction, $machine: &'a mut Machine, $a: u64, $b: u64, $c: u64, rounds: u64) -> $output {
                unsafe {
                    let $operand: u64 = (*at).operand;
                    let ((a, b, c), at): ((u64, u64, u64), *const Instruction) = ($registers, at.add(1));
                    $go!(((*at).handler)(at, $machine, a, b, c, rounds))
                }
            })*

            #[$attribute]
            unsafe fn repeat<'a>(at: *const Instruction, $machine: &'a mut Machine, a: u64, b: u64, c: u64, rounds: u64) -> $output {
                if rounds == 0 {
                    $machine.result = a ^ b ^ c;
                    return $done;
                }
                unsafe {
                    let at: *const Instruction = at.sub((*at).operand as usize);
                    $go!(((*at).handler)(at, $machine, a, b, c, rounds - 1))
                }
            }

            pub fn run() -> u64 {
                let instruction = |operand: u64| Instruction { handler: [$($handler),*][opcode(operand)], operand };
                let code: Vec<Instruction> = (0..LENGTH).map(instruction).chain([Instruction { handler: repeat, operand: LENGTH }]).collect();
                let mut machine: Machine = Machine::default();
                $end(unsafe { (black_box(&code)[0].handler)(code.as_ptr(), &mut machine, 1, 2, 3, black_box(ROUNDS)) });
                machine.result
            }
        }
    };
}

#[cfg(has_become)]
macro_rules! guaranteed_jump {
    ($($call:tt)*) => { become $($call)* };
}

machine!(jumping, machine, #[tailwise::handler(machine.landing)], tailwise::Next<'a>, tailwise::Next::done(()), tailwise::jump, tailwise::Next::run);
#[cfg(has_become)]
machine!(guaranteed, machine, #[allow(dead_code)], (), (), guaranteed_jump, std::convert::identity);

fn direct_threading() -> Report {
    let code: Vec<(usize, u64)> = (0..LENGTH)
        .map(|it| (opcode(it), it))
        .chain([(3, 0)])
        .collect();
    let by_match = || by_hand(black_box(&code), black_box(ROUNDS));
    let race: Race<'_, u64> = Race::new(by_match())
        .entrant("loop", by_match)
        .entrant("handler", jumping::run);
    #[cfg(has_become)]
    return race.entrant("become", guaranteed::run).run().at_most(
        "handler",
        if DEBUG { 2.0 } else { 1.1 },
        "become",
    );
    #[cfg(not(has_become))]
    race.run()
}
