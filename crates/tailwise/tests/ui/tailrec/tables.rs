use tailwise::tailrec;

#[tailrec]
mod not_in_tail_position {
    static OPS: [fn(u64) -> u64; 1] = [count];

    fn count(n: u64) -> u64 {
        1 + OPS[0](n - 1)
    }
}

#[tailrec]
mod computed {
    const OPS: [fn(u64) -> u64; 256] = [count; 256];

    fn count(n: u64) -> u64 {
        OPS[0](n - 1)
    }
}

#[tailrec]
mod changing {
    static mut OPS: [fn(u64) -> u64; 1] = [count];

    fn count(n: u64) -> u64 {
        unsafe { OPS[0](n - 1) }
    }
}

#[tailrec]
mod unlike {
    type Count = u64;

    static OPS: [fn(u64) -> u64; 2] = [first, second];

    fn first(n: u64) -> u64 {
        OPS[1](n)
    }

    fn second(n: Count) -> u64 {
        OPS[0](n)
    }
}

#[tailrec]
mod holding {
    use std::sync::Mutex;

    static OPS: [fn(&Mutex<usize>); 1] = [step];

    fn step(next: &Mutex<usize>) {
        OPS[*next.lock().unwrap()](next)
    }
}

fn main() {}
