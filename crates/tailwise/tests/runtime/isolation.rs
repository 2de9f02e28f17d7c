//! Runs a test in a process of its own, for those that measure or set something for all of it.

use std::hint::black_box;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::stacks::on_usual_stack;

pub const MIB: usize = 1 << 20;
pub const GIB: usize = 1 << 30;
pub const FRAME: usize = 64 << 10;

/// Uses about `frames` times `FRAME` bytes of stack, and counts the frames.
#[tailwise::deep]
pub fn fill(frames: usize, reached: &mut usize) {
    let mut frame = [1u8; FRAME];
    *reached += 1;
    if frames > 1 {
        fill(frames - 1, reached);
    }
    black_box(&mut frame);
}

/// Uses about that much stack with no guard, and little memory for the rest of a frame.
pub fn unguarded(bytes: usize) {
    let mut frame = std::mem::MaybeUninit::<[u8; FRAME]>::uninit();
    if bytes > FRAME {
        unguarded(bytes - FRAME);
    }
    black_box(&mut frame);
}

/// Calls `then` below about that much guarded stack.
#[tailwise::deep]
pub fn at_depth(bytes: usize, then: &dyn Fn()) {
    let mut frame = [1u8; FRAME];
    match bytes.checked_sub(FRAME) {
        Some(rest) => at_depth(rest, then),
        None => then(),
    }
    black_box(&mut frame);
}

pub fn is_isolated() -> bool {
    env::var_os("TAILWISE_ISOLATED").is_some()
}

/// Runs the calling test again in a new process, in which it must pass. Returns its stderr.
pub fn isolate(test: impl FnOnce() + Send) -> Option<String> {
    let output = isolate_behind(&[], test)?;
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
        "{output:?}"
    );
    Some(String::from_utf8_lossy(&output.stderr).into_owned())
}

/// Runs the calling test again as the arguments of `prefix`, and kills it if it runs away. In that
/// process it runs `test` and returns nothing. `TAILWISE_RUNNER` names an emulator.
pub fn isolate_behind(prefix: &[&str], test: impl FnOnce() + Send) -> Option<Output> {
    if is_isolated() {
        on_usual_stack(test);
        return None;
    }
    let runner = env::var("TAILWISE_RUNNER").unwrap_or_default();
    let program = env::current_exe().unwrap();
    let mut words = (prefix.iter().copied())
        .chain(runner.split_whitespace())
        .chain(program.to_str());
    let mut child = Command::new(words.next().unwrap())
        .args(words)
        .args(["--exact", "--include-ignored", "--nocapture"])
        .arg(thread::current().name().unwrap())
        .env("TAILWISE_ISOLATED", "1")
        .env("RUST_BACKTRACE", "0")
        // glibc would reserve 64 MiB for each thread's heap.
        .env("MALLOC_ARENA_MAX", "1")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() {
        let resident = status_of(&child.id().to_string(), "VmRSS").unwrap_or(0);
        if resident > 3 * GIB / 2 || start.elapsed() > Duration::from_secs(300) {
            child.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(20));
    }
    Some(child.wait_with_output().unwrap())
}

fn status_of(process: &str, field: &str) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    Some(line.split_whitespace().nth(1)?.parse::<usize>().ok()? << 10)
}

/// A field of `/proc/self/status`, in bytes.
#[cfg(target_os = "linux")]
pub fn memory(field: &str) -> usize {
    status_of("self", field).unwrap()
}

/// Repeats `meanwhile` until that field is less than `bytes`.
#[cfg(target_os = "linux")]
pub fn assert_falls_below(field: &str, bytes: usize, meanwhile: impl Fn()) {
    let start = Instant::now();
    while memory(field) >= bytes {
        assert!(start.elapsed() < Duration::from_secs(20));
        meanwhile();
        thread::sleep(Duration::from_millis(1));
    }
}

/// Lets `VmSize` or `VmData` grow by `bytes` and no more, as `ulimit -v` and `ulimit -d` do.
#[cfg(target_os = "linux")]
pub fn allow_only(field: &str, bytes: usize) {
    let resource = match field {
        "VmSize" => libc::RLIMIT_AS,
        "VmData" => libc::RLIMIT_DATA,
        _ => panic!("no limit for {field}"),
    };
    let limit = libc::rlimit {
        rlim_cur: (memory(field) + bytes) as libc::rlim_t,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: it only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}
