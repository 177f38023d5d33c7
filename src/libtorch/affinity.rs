//! Keeps the set of cores that the job was given. LibTorch's OpenMP may bind a thread to one core.
//! Our own threads would inherit that binding, and all share the one core.

use std::sync::OnceLock;

static AT_START: OnceLock<Option<Cores>> = OnceLock::new();

/// GNU's OpenMP binds the main thread while it is loaded, so an executable calls this before its
/// libraries start.
pub extern "C" fn remember() {
    AT_START.get_or_init(Cores::of_this_thread);
}

/// Gives this thread the cores that were remembered.
pub fn restore() {
    if let Some(Some(cores)) = AT_START.get() {
        cores.give_to_this_thread();
    }
}

/// Does some work, and then gives this thread the cores that it had before.
pub fn unchanged_by(work: impl FnOnce()) {
    let before = Cores::of_this_thread();
    work();
    if let Some(cores) = before {
        cores.give_to_this_thread();
    }
}

#[cfg(target_os = "linux")]
struct Cores(libc::cpu_set_t);

#[cfg(target_os = "linux")]
impl Cores {
    fn of_this_thread() -> Option<Cores> {
        // SAFETY: zeros are an empty set, and the call writes no more than the size that it is
        // given.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            (libc::sched_getaffinity(0, size_of_val(&set), &mut set) == 0).then_some(Cores(set))
        }
    }

    fn give_to_this_thread(&self) {
        // SAFETY: the call only reads the set, and no more than the size that it is given.
        unsafe { libc::sched_setaffinity(0, size_of_val(&self.0), &self.0) };
    }
}

/// Elsewhere a new thread does not inherit a binding.
#[cfg(not(target_os = "linux"))]
enum Cores {}

#[cfg(not(target_os = "linux"))]
impl Cores {
    fn of_this_thread() -> Option<Cores> {
        None
    }

    fn give_to_this_thread(&self) {}
}
