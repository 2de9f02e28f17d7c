//! A bytecode interpreter in which each instruction ends with a tail call to the next one's handler,
//! found in a table of function pointers.

use tailwise::Tail;

const ROUNDS: u64 = 1_000_000;

const ADD_COUNTER: u8 = 0;
const DECREMENT: u8 = 1;
/// Followed by the address to go to.
const JUMP_UNLESS_ZERO: u8 = 2;
const HALT: u8 = 3;

struct Machine {
    code: Vec<u8>,
    counter: u64,
    total: u64,
}

type Handler = fn(&mut Machine, usize) -> Tail<'_, u64>;

/// Indexed by opcode.
static HANDLERS: [Handler; 4] = [add_counter, decrement, jump_unless_zero, halt];

fn dispatch(machine: &mut Machine, address: usize) -> Tail<'_, u64> {
    let handler: Handler = HANDLERS[usize::from(machine.code[address])];
    Tail::call(move || handler(machine, address))
}

fn add_counter(machine: &mut Machine, address: usize) -> Tail<'_, u64> {
    machine.total += machine.counter;
    dispatch(machine, address + 1)
}

fn decrement(machine: &mut Machine, address: usize) -> Tail<'_, u64> {
    machine.counter -= 1;
    dispatch(machine, address + 1)
}

fn jump_unless_zero(machine: &mut Machine, address: usize) -> Tail<'_, u64> {
    let next: usize = match machine.counter {
        0 => address + 2,
        _ => usize::from(machine.code[address + 1]),
    };
    dispatch(machine, next)
}

fn halt(machine: &mut Machine, _address: usize) -> Tail<'_, u64> {
    Tail::done(machine.total)
}

/// Runs a loop of three instructions a million times.
pub fn main() {
    let mut machine: Machine = Machine {
        code: vec![ADD_COUNTER, DECREMENT, JUMP_UNLESS_ZERO, 0, HALT],
        counter: ROUNDS,
        total: 0,
    };
    let total: u64 = dispatch(&mut machine, 0).run();
    println!("1 + 2 + … + {ROUNDS} = {total}");
    assert_eq!(total, ROUNDS * (ROUNDS + 1) / 2);
}
