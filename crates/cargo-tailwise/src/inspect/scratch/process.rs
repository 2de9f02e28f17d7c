//! Runs a child so that neither it nor anything that it starts outlives the command.

use std::io::Read;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait_timeout::ChildExt;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns Ctrl-C into an error from [`run`], so that the scratch files are removed on the way out.
pub fn catch_interrupts() -> Result<()> {
    Ok(ctrlc::set_handler(|| {
        INTERRUPTED.store(true, Ordering::Relaxed)
    })?)
}

pub fn ensure_not_interrupted() -> Result<()> {
    ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

pub struct Finished {
    /// `None` if it was killed at the timeout.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs one of the toolchain's programs to its end.
pub fn run(command: &mut Command) -> Result<Finished> {
    run_within(command, Duration::MAX, u64::MAX)
}

/// Runs a program for at most `timeout`, and keeps the first `most_bytes` of each of its streams.
pub fn run_within(command: &mut Command, timeout: Duration, most_bytes: u64) -> Result<Finished> {
    const POLL: Duration = Duration::from_millis(50);
    ensure_not_interrupted()?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let name: String = command.get_program().display().to_string();
    let mut family: Family = Family(
        command
            .spawn()
            .with_context(|| format!("cannot run `{name}`"))?,
    );
    let stdout: Receiver<String> = read(family.0.stdout.take(), most_bytes);
    let stderr: Receiver<String> = read(family.0.stderr.take(), most_bytes);
    let started: Instant = Instant::now();
    let mut status: Option<ExitStatus> = None;
    while status.is_none() && started.elapsed() < timeout {
        status = family.0.wait_timeout(POLL)?;
        ensure_not_interrupted()?;
    }
    drop(family);
    // A daemon that has left the process group may hold a pipe open for good.
    let text = |stream: Receiver<String>| {
        stream
            .recv_timeout(Duration::from_secs(10))
            .unwrap_or_default()
    };
    Ok(Finished {
        status,
        stdout: text(stdout),
        stderr: text(stderr),
    })
}

fn read(stream: Option<impl Read + Send + 'static>, most_bytes: u64) -> Receiver<String> {
    let (sender, receiver): (Sender<String>, Receiver<String>) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes: Vec<u8> = Vec::new();
        if let Some(mut stream) = stream {
            _ = stream.by_ref().take(most_bytes).read_to_end(&mut bytes);
            _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
        _ = sender.send(String::from_utf8_lossy(&bytes).into_owned());
    });
    receiver
}

/// A child and its descendants, which are killed when this drops.
struct Family(Child);

impl Drop for Family {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        }
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// `work` on each item, on as many threads as there are processors.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads: usize = thread::available_parallelism().map_or(1, usize::from);
    let share: usize = items.len().div_ceil(threads).max(1);
    thread::scope(|scope| {
        let work: &_ = &work;
        let start =
            |share| scope.spawn(move || <[T]>::iter(share).map(work).collect::<Vec<Result<R>>>());
        let workers: Vec<thread::ScopedJoinHandle<'_, _>> =
            items.chunks(share).map(start).collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
