//! Ending on a signal without leaving a temporary file or a child process behind.

use std::io;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};

static WRITING: RwLock<()> = RwLock::new(());
static CHILDREN: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

/// Handles Ctrl-C, termination and hang-up from now on, but for those that we were started to ignore.
pub(crate) fn watch() {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        let ignored = ignored().unwrap_or(0);
        let heeded = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
        let Ok(mut signals) = signal_hook::iterator::Signals::new(heeded) else { return };
        std::thread::spawn(move || {
            for signal in signals.forever() {
                let _writing = WRITING.write();
                let children = CHILDREN.lock().unwrap_or_else(PoisonError::into_inner);
                let children: Vec<_> = children.iter().filter_map(Weak::upgrade).collect();
                // The locks stay taken, so that no other thread reports these deaths as failures.
                let mut locked: Vec<_> = children.iter().filter_map(|child| child.lock().ok()).collect();
                for child in &mut locked {
                    let _ = end(child);
                }
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }
}

/// A bit for each signal that is ignored, as under `nohup`. Only Linux tells this without `unsafe`.
#[cfg(unix)]
fn ignored() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
}

/// Ends `child`, with its process group if it leads one: it may be a script that started the real program.
pub(crate) fn end(child: &mut Child) -> io::Result<()> {
    // Until it has been waited for, no other process or group can have its number.
    if child.try_wait()?.is_none() {
        let kill = format!("kill -s KILL -- -{}", child.id());
        let _ = Command::new("sh").args(["-c", &kill]).stderr(Stdio::null()).status();
        child.kill()?;
    }
    child.wait().map(drop)
}

/// Puts signals off until the result is dropped.
pub(crate) fn hold() -> RwLockReadGuard<'static, ()> {
    WRITING.read().unwrap_or_else(PoisonError::into_inner)
}

/// Starts `command` in a process group of its own, which a signal to us ends too.
pub(crate) fn start(command: &mut Command) -> io::Result<Arc<Mutex<Child>>> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let _held = hold();
    let child = Arc::new(Mutex::new(command.spawn()?));
    let mut children = CHILDREN.lock().unwrap_or_else(PoisonError::into_inner);
    children.retain(|child| child.strong_count() > 0);
    children.push(Arc::downgrade(&child));
    Ok(child)
}
