//! Runs a child so that neither it nor anything that it starts outlives the command, whatever
//! signal ends that.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Seek, Write};
use std::process::{Child, ChildStdout, Command, ExitCode, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use cargo_metadata::diagnostic::Diagnostic;
#[cfg(target_os = "linux")]
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use wait_timeout::ChildExt;

use super::group::Group;
use crate::terminal;

/// What an interrupt has to end and to undo.
struct Unfinished {
    /// By the id of the child.
    groups: BTreeMap<u32, Group>,
    hooks: Vec<Box<dyn FnOnce() + Send>>,
    deferred: Option<&'static AtomicBool>,
}

fn unfinished() -> MutexGuard<'static, Unfinished> {
    static UNFINISHED: Mutex<Unfinished> = Mutex::new(Unfinished {
        groups: BTreeMap::new(),
        hooks: Vec::new(),
        deferred: None,
    });
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, Ctrl-C, `SIGTERM` and `SIGHUP` kill all children, run `hook` after the later ones,
/// and exit with a failure.
pub fn at_interrupt(hook: impl FnOnce() + Send + 'static) -> Result<()> {
    let hooks: &mut Vec<Box<dyn FnOnce() + Send>> = &mut unfinished().hooks;
    if hooks.is_empty() {
        ctrlc::set_handler(|| {
            // The lock is held to the end, so that no thread starts a child or sees one fail.
            let unfinished: &mut Unfinished = &mut unfinished();
            if let Some(flag) = unfinished.deferred.take() {
                return flag.store(true, Ordering::Relaxed);
            }
            unfinished.groups.clear();
            unfinished.hooks.drain(..).rev().for_each(|hook| hook());
            terminal::error(&anyhow!("interrupted"));
            std::process::exit(terminal::FAILURE.into());
        })?;
    }
    hooks.push(Box::new(hook));
    Ok(())
}

/// From now on, the first interrupt only sets the flag that this returns. A second one acts as before.
pub fn defer_interrupt() -> Result<&'static AtomicBool> {
    static IS_REQUESTED: AtomicBool = AtomicBool::new(false);
    at_interrupt(|| {})?;
    unfinished().deferred = Some(&IS_REQUESTED);
    Ok(&IS_REQUESTED)
}

/// A child and its descendants, which are killed when this drops.
pub struct Family(pub Child);

impl Family {
    pub fn start(command: &mut Command) -> Result<Self> {
        let unfinished: &mut Unfinished = &mut unfinished();
        let (group, child): (Group, Child) = Group::start(command)
            .with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
        unfinished.groups.insert(child.id(), group);
        Ok(Self(child))
    }

    /// Waits for the child, and returns `None` once it `is_late`.
    pub fn wait_until(&mut self, is_late: impl Fn() -> bool) -> Result<Option<ExitStatus>> {
        loop {
            let status: Option<ExitStatus> = self.0.wait_timeout(Duration::from_millis(10))?;
            if status.is_some() || is_late() {
                return Ok(status);
            }
        }
    }

    /// Lets the child's allocations fail beyond so many bytes, and has it leave no core dump. Only Linux can.
    pub fn limit_memory(&self, _bytes: u64) {
        #[cfg(target_os = "linux")]
        for (resource, limit) in [(Resource::Data, _bytes), (Resource::Core, 0)] {
            let limit: Rlimit = Rlimit {
                current: Some(limit),
                maximum: Some(limit),
            };
            _ = prlimit(Some(Pid::from_child(&self.0)), resource, limit);
        }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        unfinished().groups.remove(&self.0.id());
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The cargo that has started this program, or else the one on the path.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Has a program take this process's place. Where the system has no such call, it is waited for.
pub fn hand_over_to(command: &mut Command) -> Result<ExitCode> {
    #[cfg(unix)]
    let status: io::Result<ExitStatus> = Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    let status: io::Result<ExitStatus> = command.status();
    let status: ExitStatus =
        status.with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
    std::process::exit(status.code().unwrap_or(1))
}

pub struct Finished {
    /// `None` if it was killed at the timeout.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// What rustc has said as JSON, without its closing count of errors.
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        let all = self
            .stderr
            .lines()
            .filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
        all.filter(|it| !it.message.starts_with("aborting due to"))
    }

    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Lets `read` take a program's stdout as it comes, and returns whether the program succeeded.
pub fn stream(command: &mut Command, read: impl FnOnce(BufReader<ChildStdout>)) -> Result<bool> {
    let mut family: Family = Family::start(command.stdin(Stdio::null()).stdout(Stdio::piped()))?;
    let stdout: ChildStdout = family.0.stdout.take().context("there is no stdout")?;
    read(BufReader::new(stdout));
    Ok(family.0.wait()?.success())
}

/// Runs a program to its end, with `input` as its stdin, and keeps what it prints.
pub fn output(command: &mut Command, input: &str) -> Result<Finished> {
    command.stdin(Stdio::null());
    if !input.is_empty() {
        command.stdin(file_with(input.as_bytes())?);
    }
    output_within(command, None, u64::MAX)
}

/// A file with no name, for a child's stdin. Unlike a pipe, it needs no thread to fill it.
pub fn file_with(contents: &[u8]) -> Result<std::fs::File> {
    let mut file: std::fs::File = tempfile::tempfile()?;
    file.write_all(contents)?;
    file.rewind()?;
    Ok(file)
}

/// Runs a program for at most `timeout`, and keeps the first `most_bytes` of each of its streams.
pub fn output_within(
    command: &mut Command,
    timeout: Option<Duration>,
    most_bytes: u64,
) -> Result<Finished> {
    let mut family: Family = Family::start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let stdout: Receiver<String> = collect(family.0.stdout.take(), most_bytes);
    let stderr: Receiver<String> = collect(family.0.stderr.take(), most_bytes);
    let status: Option<ExitStatus> = match timeout {
        Some(timeout) => family.0.wait_timeout(timeout)?,
        None => Some(family.0.wait()?),
    };
    drop(family);
    // A daemon that has left the process group may hold a pipe open for good.
    let text = |stream: Receiver<String>| -> String {
        (stream.recv_timeout(Duration::from_secs(10))).unwrap_or_default()
    };
    Ok(Finished {
        status,
        stdout: text(stdout),
        stderr: text(stderr),
    })
}

fn collect(stream: Option<impl Read + Send + 'static>, most_bytes: u64) -> Receiver<String> {
    let (sender, receiver): (Sender<String>, Receiver<String>) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes: Vec<u8> = Vec::new();
        if let Some(mut stream) = stream {
            _ = stream.by_ref().take(most_bytes).read_to_end(&mut bytes);
            _ = io::copy(&mut stream, &mut io::sink());
        }
        _ = sender.send(String::from_utf8_lossy(&bytes).into_owned());
    });
    receiver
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
