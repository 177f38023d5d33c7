//! Programs that this one starts, and that must not outlive it.

use std::io;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Keeps the console's Ctrl-C from the child.
#[cfg(windows)]
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// The ids of the children that are not reaped yet.
static LIVE: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn live() -> MutexGuard<'static, Vec<u32>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child in a process group of its own, so that whatever it starts is ended with it.
pub struct ProcessGroup {
    child: Child,
    /// Windows ends every process of a job once it is closed, as it is when this program ends in any way.
    #[cfg(windows)]
    _job: win32job::Job,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<ProcessGroup> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
        let mut live = live();
        let child = command.spawn()?;
        live.push(child.id());
        Ok(ProcessGroup {
            #[cfg(windows)]
            _job: job_of(&child)?,
            child,
        })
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
        kill_group(self.child.id());
        self.child.kill().ok();
        live().retain(|&id| id != self.child.id());
        self.child.wait().ok();
    }
}

/// Ends the program and its children. Other threads may be inside LibTorch, so no destructor runs.
pub fn exit(code: i32) -> ! {
    end_all();
    signal_hook::low_level::exit(code)
}

/// For a program that is about to end without unwinding. No child can be started or dropped after it.
pub fn end_all() {
    let live = live();
    live.iter().copied().for_each(kill_group);
    std::mem::forget(live);
}

#[cfg(unix)]
fn kill_group(id: u32) {
    // SAFETY: `kill` touches no memory. The child is not yet reaped, so its id still names its own group.
    unsafe {
        libc::kill(-(id as i32), libc::SIGKILL);
    }
}

#[cfg(not(unix))]
fn kill_group(_: u32) {}

#[cfg(windows)]
fn job_of(child: &Child) -> Result<win32job::Job, win32job::JobError> {
    use std::os::windows::io::AsRawHandle;

    let job = win32job::Job::create_with_limit_info(win32job::ExtendedLimitInfo::new().limit_kill_on_job_close())?;
    job.assign_process(child.as_raw_handle() as isize)?;
    Ok(job)
}
