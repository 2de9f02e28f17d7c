//! A bytecode interpreter in which each instruction ends with a tail call to the next one's handler,
//! found in a table of function pointers.

const ROUNDS: u64 = 1_000_000;

const ADD_COUNTER: u8 = 0;
const DECREMENT: u8 = 1;
/// Followed by the address to go to.
const JUMP_UNLESS_ZERO: u8 = 2;
const HALT: u8 = 3;

/// Each handler takes the code, the address after its opcode, and the two registers.
#[tailwise::tailrec]
mod machine {
    type Handler = fn(&[u8], usize, u64, u64) -> u64;

    /// Indexed by opcode.
    static HANDLERS: [Handler; 4] = [add_counter, decrement, jump_unless_zero, halt];

    pub fn run(code: &[u8], counter: u64) -> u64 {
        HANDLERS[usize::from(code[0])](code, 1, counter, 0)
    }

    fn add_counter(code: &[u8], at: usize, counter: u64, total: u64) -> u64 {
        HANDLERS[usize::from(code[at])](code, at + 1, counter, total + counter)
    }

    fn decrement(code: &[u8], at: usize, counter: u64, total: u64) -> u64 {
        HANDLERS[usize::from(code[at])](code, at + 1, counter - 1, total)
    }

    fn jump_unless_zero(code: &[u8], at: usize, counter: u64, total: u64) -> u64 {
        let next: usize = if counter == 0 {
            at + 1
        } else {
            usize::from(code[at])
        };
        HANDLERS[usize::from(code[next])](code, next + 1, counter, total)
    }

    fn halt(_code: &[u8], _at: usize, _counter: u64, total: u64) -> u64 {
        total
    }
}

/// Runs a loop of three instructions a million times.
pub fn main() {
    let code: [u8; 5] = [ADD_COUNTER, DECREMENT, JUMP_UNLESS_ZERO, 0, HALT];
    let total: u64 = machine::run(std::hint::black_box(&code[..]), ROUNDS);
    println!("1 + 2 + … + {ROUNDS} = {total}");
    assert_eq!(total, ROUNDS * (ROUNDS + 1) / 2);
}
