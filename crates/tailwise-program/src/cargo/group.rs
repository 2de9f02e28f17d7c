//! Processes that end together: when their `Group` drops, and when this process dies without a
//! chance to drop it.

use std::io;
use std::process::{Child, Command};

/// A process group. Its leader is a shell that waits on a pipe from this process, and kills the
/// group when the system closes that.
#[cfg(unix)]
pub(super) struct Group(Child);

#[cfg(unix)]
impl Group {
    pub fn start(command: &mut Command) -> io::Result<(Self, Child)> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        // Only the foreground group may read the terminal. Any other would be stopped for good.
        const LEADER: &str = r#"
            trap 'trap "" TTOU; printf "\nerror: %s\n" "$0" >&2; kill -s KILL 0' TTIN TTOU
            read line; kill -s KILL 0"#;
        const PROMPT: &str =
            "the build cannot ask at the terminal; if it needs a password, run `cargo fetch` first";
        let mut leader: Command = Command::new("/bin/sh");
        leader.args(["-c", LEADER, PROMPT]).process_group(0);
        let group: Self = Self(leader.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?);
        let child: Child = command.process_group(group.0.id().cast_signed()).spawn()?;
        Ok((group, child))
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        _ = self.0.wait();
    }
}

/// A job object, whose processes Windows kills when its last handle is closed.
#[cfg(windows)]
pub(super) struct Group {
    _job: win32job::Job,
}

#[cfg(windows)]
impl Group {
    pub fn start(command: &mut Command) -> io::Result<(Self, Child)> {
        use std::os::windows::io::AsRawHandle;
        use win32job::{ExtendedLimitInfo, Job};

        let job: Job =
            Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let child: Child = command.spawn()?;
        // It fails for a child that has ended already.
        _ = job.assign_process(child.as_raw_handle() as isize);
        Ok((Self { _job: job }, child))
    }
}
