use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use tailwise::tailrec;

#[tailrec(tabulate)]
fn prints(n: u32) -> u64 {
    if n == 0 { 0 } else { prints(n - 1) + { print!("{n}"); prints(n - 1) } }
}

#[tailrec(tabulate)]
fn writes(n: u32) -> u64 {
    std::io::stdout().write_all(b".").ok();
    if n == 0 { 0 } else { writes(n - 1) + writes(n - 1) }
}

fn log() -> std::io::Stderr {
    std::io::stderr()
}

#[tailrec(tabulate)]
fn logs(n: u32) -> u64 {
    writeln!(log(), "{n}").ok();
    if n == 0 { 0 } else { logs(n - 1) + logs(n - 1) }
}

macro_rules! note {
    () => { 1 };
}

#[tailrec(tabulate)]
fn unknown(n: u32) -> u64 {
    if n == 0 { note!() } else { unknown(n - 1) + unknown(n - 1) }
}

static mut RAW: u64 = 0;

#[tailrec(tabulate)]
fn raw(n: u32) -> u64 {
    unsafe { RAW += 1 };
    if n == 0 { 0 } else { raw(n - 1) + raw(n - 1) }
}

static CALLS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

#[tailrec(tabulate)]
fn counts(n: u32) -> u64 {
    if n == 0 { CALLS.fetch_add(1, Relaxed) } else { counts(n - 1) + counts(n - 1) }
}

thread_local!(static DEPTH: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });

#[tailrec(tabulate)]
fn local(n: u32) -> String {
    if n == 0 { format!("{}", DEPTH.replace(1)) } else { local(n - 1) + &local(n - 1) }
}

struct Stats {
    calls: std::cell::Cell<u64>,
}

impl Stats {
    #[tailrec(tabulate)]
    fn field(&self, n: u32) -> u64 {
        self.calls.set(self.calls.get() + 1);
        if n == 0 { 0 } else { self.field(n - 1) + self.field(n - 1) }
    }
}

fn main() {}
