//! The two ends of a watched program: its start, and the report that takes its place after an overflow.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow};
use rustix::io::FdFlags;
use rustix::process::{self as system, Pid, Resource, Rlimit, WaitOptions, WaitStatus};
use tailwise_program::cargo::{CargoOptions, Workspace, process, wrapper};
use tailwise_program::{crash, terminal};
use tailwise_watch::{COMMAND_VARIABLE, DOC_TESTS_VARIABLE, Fault};

use super::{JSON_VARIABLE, warn_unwatched};
use crate::overflow::{Crash, Owners};

const PRELOAD: &str = "LD_PRELOAD";

pub fn start(watcher: &Path, program: &Path, arguments: &[OsString]) -> Result<ExitCode> {
    let mut command: Command = Command::new(program);
    command.args(arguments);
    // rustdoc leaves this out for a runner, and its tests would then share one process.
    if is_merged_doc_tests(program) {
        command.env(DOC_TESTS_VARIABLE, program);
    }
    if !crash::can_preload(program) {
        warn_unwatched(&anyhow!(
            "{} is static, or not for this machine's glibc",
            program.display()
        ));
        return process::hand_over_to(&mut command);
    }
    // By its descriptor, since the variable cannot hold a path with a space.
    let library: File = File::open(watcher)?;
    rustix::io::fcntl_setfd(&library, FdFlags::empty())?;
    let own: OsString = format!("/proc/self/fd/{}", library.as_raw_fd()).into();
    let list: Vec<OsString> = [own].into_iter().chain(env::var_os(PRELOAD)).collect();
    command.env(PRELOAD, list.join(OsStr::new(":")));
    process::hand_over_to(command.env(COMMAND_VARIABLE, wrapper::this_program()?))
}

fn is_merged_doc_tests(program: &Path) -> bool {
    let reads_variable =
        |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(DOC_TESTS_VARIABLE);
    program.ends_with("rust_out") && fs::read(program).is_ok_and(reads_variable)
}

/// Explains the overflow, and then ends as the program would have.
pub fn report(fault: &OsStr) -> Result<ExitCode> {
    let fault: Fault = fault
        .to_str()
        .and_then(Fault::parse)
        .context("the watcher is not understood")?;
    if let Ok(Err(error)) = std::panic::catch_unwind(|| show(&fault)) {
        terminal::warning(format_args!("the overflow cannot be explained: {error:#}"));
    }
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    let copy: Option<Pid> = Pid::from_raw(fault.copy.try_into()?);
    let status: WaitStatus = system::waitpid(copy, WaitOptions::empty())?
        .context("the program has not ended")?
        .1;
    if let Some(signal) = status.terminating_signal() {
        // The copy has left the core dump that is worth having.
        system::setrlimit(
            Resource::Core,
            Rlimit {
                current: Some(0),
                maximum: Some(0),
            },
        )?;
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(ExitCode::from(status.exit_status().unwrap_or(1) as u8))
}

fn show(fault: &Fault) -> Result<()> {
    let crash: Result<Crash> = Crash::of(fault);
    if let Some(file) = env::var_os(JSON_VARIABLE) {
        return Ok(fs::write(
            file,
            serde_json::to_vec(&crash.map_err(|it| format!("{it:#}")))?,
        )?);
    }
    let crash: Crash = crash?;
    let options: CargoOptions = CargoOptions {
        quiet: true,
        offline: true,
        manifest_path: env::var_os("CARGO_MANIFEST_DIR")
            .map(|it| Path::new(&it).join("Cargo.toml")),
        ..CargoOptions::default()
    };
    let owners: Owners = Workspace::load(&options)
        .map(|it| Owners::of(&it, crash.calls()))
        .unwrap_or_default();
    anstream::eprint!("\n{}", crash.report(&owners));
    Ok(())
}
