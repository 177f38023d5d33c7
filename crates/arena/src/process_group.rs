//! Programs that this one starts, and that must not outlive it, however it ends.

use std::io;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command};

/// A child in a process group of its own, so that whatever it starts is ended with it.
pub struct ProcessGroup {
    child: Child,
    _guard: Guard,
}

impl ProcessGroup {
    #[cfg(unix)]
    pub fn spawn(command: &mut Command) -> io::Result<ProcessGroup> {
        use std::os::unix::process::CommandExt;

        let guard = Guard::start()?;
        let child = command.process_group(guard.group_id()).spawn()?;
        Ok(ProcessGroup {
            child,
            _guard: guard,
        })
    }

    #[cfg(windows)]
    pub fn spawn(command: &mut Command) -> io::Result<ProcessGroup> {
        use std::os::windows::io::AsRawHandle;
        use std::os::windows::process::CommandExt;

        /// Keeps the console's Ctrl-C from the child.
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

        let job = Guard::create_with_limit_info(
            win32job::ExtendedLimitInfo::new().limit_kill_on_job_close(),
        )?;
        let child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
        job.assign_process(child.as_raw_handle() as isize)?;
        Ok(ProcessGroup { child, _guard: job })
    }
}

impl Deref for ProcessGroup {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.child
    }
}

impl DerefMut for ProcessGroup {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.child
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Windows ends every process of a job once it is closed.
#[cfg(windows)]
type Guard = win32job::Job;

/// The leader of the group: a shell that waits for a pipe from this program to close, and then
/// kills the whole group. The pipe closes however this program ends, even by `kill -9`.
#[cfg(unix)]
struct Guard(Child);

#[cfg(unix)]
impl Guard {
    fn start() -> io::Result<Guard> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;

        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"])
            .env_clear()
            .process_group(0);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Guard)
    }

    fn group_id(&self) -> i32 {
        self.0.id() as i32
    }
}

#[cfg(unix)]
impl Drop for Guard {
    fn drop(&mut self) {
        // SAFETY: `kill` touches no memory. The shell is not yet reaped, so its id still names its
        // own group.
        unsafe { libc::kill(-self.group_id(), libc::SIGKILL) };
        self.0.wait().ok();
    }
}
