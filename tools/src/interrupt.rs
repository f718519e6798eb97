//! Ending on a signal without leaving a temporary file or a child process behind.

use std::process::Child;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};

static WRITING: RwLock<()> = RwLock::new(());
static CHILDREN: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

/// Handles Ctrl-C, termination and hang-up from now on.
pub(crate) fn watch() {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM]) else { return };
        std::thread::spawn(move || {
            for signal in signals.forever() {
                let _writing = WRITING.write();
                let children = CHILDREN.lock().unwrap_or_else(PoisonError::into_inner);
                let children: Vec<_> = children.iter().filter_map(Weak::upgrade).collect();
                // The locks stay taken, so that no other thread reports these deaths as failures.
                let mut locked: Vec<_> = children.iter().filter_map(|child| child.lock().ok()).collect();
                for child in &mut locked {
                    let _ = child.kill().and_then(|()| child.wait());
                }
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }
}

/// Puts signals off until the result is dropped.
pub(crate) fn hold() -> RwLockReadGuard<'static, ()> {
    WRITING.read().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a signal end `child` too.
pub(crate) fn adopt(child: Child) -> Arc<Mutex<Child>> {
    let child = Arc::new(Mutex::new(child));
    let mut children = CHILDREN.lock().unwrap_or_else(PoisonError::into_inner);
    children.retain(|child| child.strong_count() > 0);
    children.push(Arc::downgrade(&child));
    child
}
