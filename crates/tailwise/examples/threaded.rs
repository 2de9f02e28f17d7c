//! A direct-threaded machine: each instruction holds the function that runs it, and each of those ends in a jump to the next.
//!
//! It takes a million steps on a stack of 64 KiB, in a debug build too.

use tailwise::{Landing, Next, handler, jump};

/// `at` is the instruction that it is to run, and `total` the one register.
type Handler = for<'a, 'code> fn(&'a mut Machine<'code>, at: usize, total: u64) -> Next<'a, u64>;

struct Instruction {
    handler: Handler,
    operand: u64,
}

struct Machine<'code> {
    code: &'code [Instruction],
    rounds_left: u64,
    landing: Landing,
}

macro_rules! dispatch {
    ($machine:ident, $at:expr, $total:expr) => {{
        let at: usize = $at;
        jump!(($machine.code[at].handler)($machine, at, $total))
    }};
}

macro_rules! arithmetic {
    ($($name:ident => $operation:path),*) => {$(
        #[handler(machine.landing)]
        fn $name<'a>(machine: &'a mut Machine<'_>, at: usize, total: u64) -> Next<'a, u64> {
            dispatch!(machine, at + 1, $operation(total, machine.code[at].operand))
        }
    )*};
}

arithmetic!(add => u64::wrapping_add, multiply => u64::wrapping_mul, remainder => u64::wrapping_rem);

/// Goes back to the instruction in its operand, until no round is left.
#[handler(machine.landing)]
fn repeat<'a>(machine: &'a mut Machine<'_>, at: usize, total: u64) -> Next<'a, u64> {
    machine.rounds_left -= 1;
    match machine.rounds_left {
        0 => dispatch!(machine, at + 1, total),
        _ => dispatch!(machine, machine.code[at].operand as usize, total),
    }
}

/// It makes no jump, and so needs no attribute.
fn halt<'a>(_: &'a mut Machine<'_>, _: usize, total: u64) -> Next<'a, u64> {
    Next::done(total)
}

fn run(rounds: u64) -> u64 {
    let program: [(Handler, u64); 5] = [
        (multiply, 31),
        (add, 7),
        (remainder, 1_000_003),
        (repeat, 0),
        (halt, 0),
    ];
    let code: [Instruction; 5] = program.map(|(handler, operand)| Instruction { handler, operand });
    let mut machine: Machine<'_> = Machine {
        code: &code,
        rounds_left: rounds,
        landing: Landing::new(),
    };
    (code[0].handler)(&mut machine, 0, 1).run()
}

/// Runs the machine, and compares it with a loop.
pub fn main() {
    let thread = std::thread::Builder::new()
        .stack_size(64 << 10)
        .spawn(|| run(250_000));
    let total: u64 = thread
        .expect("the system gives a thread")
        .join()
        .expect("the machine does not panic");
    assert_eq!(
        total,
        (0..250_000).fold(1, |total, _| (total * 31 + 7) % 1_000_003)
    );
    println!("{total}, after a million steps");
}
