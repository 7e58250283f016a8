//! Gives credential plugins the terminal one at a time.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Mutex, MutexGuard};

static TERMINAL: Mutex<()> = Mutex::const_new(());
static TERMINAL_RELEASED: AtomicBool = AtomicBool::new(false);

/// Waits for the prompts that are open or queued and allows no more, so that another program can use the terminal.
pub async fn release_terminal() {
    let _guard = lock_terminal().await;
    TERMINAL_RELEASED.store(true, Ordering::Relaxed);
}

/// Waits for the prompts that are open or queued, and returns whether there were any.
pub async fn await_prompts() -> bool {
    let in_use = TERMINAL.try_lock().is_err();
    drop(lock_terminal().await);
    in_use
}

pub(super) async fn lock_terminal() -> MutexGuard<'static, ()> {
    TERMINAL.lock().await
}

pub(super) fn has_terminal() -> bool {
    !TERMINAL_RELEASED.load(Ordering::Relaxed) && std::io::stdin().is_terminal()
}
