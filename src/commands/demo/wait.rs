//! Waits that end at a time limit or a signal.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::ensure;
use tokio::signal::unix::{SignalKind, signal};

const WAIT_MAX: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Call it within a runtime that keeps running.
pub fn listen_for_signals() -> std::io::Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signals = signal(kind)?;
        tokio::spawn(async move {
            signals.recv().await;
            IS_INTERRUPTED.store(true, Ordering::Relaxed);
        });
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// Polls until there is a value. `what` names it if none comes.
pub fn wait_for<T>(
    what: &str,
    mut probe: impl FnMut() -> anyhow::Result<Option<T>>,
) -> anyhow::Result<T> {
    let started = Instant::now();
    loop {
        ensure!(!is_interrupted(), "interrupted");
        if let Some(value) = probe()? {
            return Ok(value);
        }
        ensure!(started.elapsed() < WAIT_MAX, "gave up waiting for {what}");
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Returns early at a signal.
pub fn pause(length: Duration) {
    let started = Instant::now();
    while started.elapsed() < length && !is_interrupted() {
        std::thread::sleep(POLL_INTERVAL);
    }
}
