//! The pipe to the command, which the target must not write to.

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, AsRawFd};

use crate::{Message, WORN};

pub struct Channel(File);

impl Channel {
    /// Takes stdout, and gives the target nothing in its place.
    pub fn take() -> std::io::Result<Self> {
        let own: File = std::io::stdout().as_fd().try_clone_to_owned()?.into();
        let nothing: File = File::options().read(true).write(true).open("/dev/null")?;
        for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
            // SAFETY: each stream stays open, and only leads elsewhere.
            unsafe { libc::dup2(nothing.as_raw_fd(), stream) };
        }
        Ok(Self(own))
    }

    /// Ends the process if the command no longer listens.
    pub fn send(&mut self, message: &Message) {
        let line: String = serde_json::to_string(message).unwrap_or_default() + "\n";
        if self.0.write_all(line.as_bytes()).is_err() {
            exit();
        }
    }
}

/// Has the command start a new process.
pub fn exit() -> ! {
    // SAFETY: it has no preconditions. std refuses a second `exit`, and the target may have had the first.
    unsafe { libc::_exit(WORN.into()) }
}
