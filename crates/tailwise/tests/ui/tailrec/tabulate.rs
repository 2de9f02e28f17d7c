use tailwise::tailrec;

#[tailrec(tabulate)]
fn conditional(n: u64) -> u64 {
    match n {
        0 | 1 => n,
        _ => if n % 2 == 0 { conditional(n - 1) } else { conditional(n - 2) },
    }
}

#[tailrec(tabulate)]
fn capped(n: u64) -> u64 {
    if n < 2 || n > 90 {
        return 1;
    }
    capped(n - 1) + capped(n - 2)
}

#[tailrec(tabulate)]
fn passes_over(n: u64) -> u64 {
    if n < 2 { n } else { passes_over(n - 1) + passes_over(n - 3) }
}

#[tailrec(tabulate)]
fn halves(n: u64) -> u64 {
    if n < 2 { n } else { halves(n - 1) + halves(n / 2) }
}

#[tailrec(tabulate)]
fn two_change(n: u64, k: u64) -> u64 {
    if n == 0 { k } else { two_change(n - 1, k) + two_change(n - 1, k + 1) }
}

#[tailrec(tabulate)]
fn mutates(n: u64, calls: &mut u64) -> u64 {
    *calls += 1;
    if n < 2 { n } else { mutates(n - 1, calls) + mutates(n - 2, calls) }
}

#[tailrec(tabulate)]
fn shares(n: u64, total: &std::cell::Cell<u64>) -> u64 {
    if n < 2 { total.replace(n) } else { shares(n - 1, total) + shares(n - 2, total) }
}

#[tailrec(tabulate)]
fn leaves_between(n: u64) -> Option<u64> {
    if n < 2 { Some(n) } else { leaves_between(n - 1)?.checked_add(leaves_between(n - 2)?) }
}

#[tailrec(tabulate)]
fn shadowed(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let n = n / 2 + 1;
    shadowed(n - 1) + shadowed(n - 2)
}

#[tailrec(tabulate)]
fn no_base(n: i64) -> i64 {
    if n * n < 4 { n } else { no_base(n - 1) + 1 }
}

fn main() {}
