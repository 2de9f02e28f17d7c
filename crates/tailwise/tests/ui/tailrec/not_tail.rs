use tailwise::tailrec;

#[tailrec]
fn factorial(n: u64) -> u64 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[tailrec]
fn fib(n: u64) -> u64 {
    if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
}

#[tailrec]
fn many(n: u64) -> u64 {
    if n > 0 && many(0) > 1 {
        many(1);
    }
    for step in 0..n {
        many(step);
    }
    if n == 0 {
        return 0;
    }
    println!("{}", many(2));
    let later = |n| many(n);
    let sum: u64 = (0..n).map(many).sum();
    dbg!(many(3));
    many(many(later(sum)))
}

#[tailrec]
const fn in_const(n: f32) -> f32 {
    if n < 1.0 { n } else { -in_const(n - 1.0) }
}

#[tailrec]
fn no_call(n: u64) -> u64 {
    let no_call = |n| n;
    no_call(n)
}

#[tailrec]
fn swapped<A, B>(n: u64) -> usize {
    if n == 0 { size_of::<A>() } else { swapped::<B, A>(n - 1) }
}

#[tailrec]
mod parity {
    pub fn even(n: u64) -> bool {
        n == 0 || odd(n - 1)
    }

    fn odd(n: u64) -> bool {
        !even(n)
    }
}

#[tailrec]
mod no_cycle {
    pub fn one() {}
}

#[tailrec]
mod unlike {
    pub fn first<T>(item: T) {
        second(item)
    }

    fn second<U>(item: U) {
        first(item)
    }

    pub fn always(n: u8) {
        sometimes(n)
    }

    #[cfg(unix)]
    fn sometimes(n: u8) {
        always(n)
    }

    #[cfg(not(unix))]
    fn sometimes(_: u8) {}
}

#[tailrec(limit = 3)]
fn unknown_option() {}

#[tailrec(drop_early(nobody))]
fn unknown_name(n: u64) {
    if n > 0 {
        unknown_name(n - 1)
    }
}

#[tailrec]
struct NoFunction;

fn main() {}
