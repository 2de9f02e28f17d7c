fn fact(n: u64) -> u64 {
    if n <= 1 { 1 } else { n * fact(n - 1) }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn fib(n: u32) -> u64 {
    if n < 2 { n as u64 } else { fib(n - 1) + fib(n - 2) }
}

fn sum(n: u64) -> u64 {
    if n == 0 { 0 } else { sum(n - 1) + n }
}

fn ack(m: u64, n: u64) -> u64 {
    match (m, n) {
        (0, _) => n + 1,
        (_, 0) => ack(m - 1, 1),
        _ => ack(m - 1, ack(m, n - 1)),
    }
}

fn is_even(n: u64) -> bool {
    n == 0 || is_odd(n - 1)
}

fn is_odd(n: u64) -> bool {
    n != 0 && is_even(n - 1)
}

fn harmonic(n: u32) -> f64 {
    if n == 0 { 0.0 } else { 1.0 / f64::from(n) + harmonic(n - 1) }
}

pub fn power(base: u64, exponent: u32) -> u64 {
    fn go(base: u64, exponent: u32, result: u64) -> u64 {
        match exponent {
            0 => result,
            _ if exponent % 2 == 0 => go(base.wrapping_mul(base), exponent / 2, result),
            _ => go(base, exponent - 1, result.wrapping_mul(base)),
        }
    }
    go(base, exponent, 1)
}

const fn triangle(n: usize) -> usize {
    if n == 0 { 0 } else { n + triangle(n - 1) }
}

static TABLE: [u8; triangle(3)] = [0; triangle(3)];

fn main() {
    println!("{}", fact(2));
}
