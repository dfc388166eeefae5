//! The allocator, and giving freed memory back to the system.

use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const INTERVAL: Duration = Duration::from_secs(5);

/// mimalloc returns memory only while it is being called on, so a hub that falls idle would keep
/// what its last burst, or the hashing of one password, had taken.
pub fn return_in_background() -> std::io::Result<()> {
    let collect = || {
        loop {
            std::thread::sleep(INTERVAL);
            return_now();
        }
    };
    std::thread::Builder::new().name("memory".into()).spawn(collect).map(drop)
}

/// Also returns what the calling thread holds for reuse, which no other thread can.
pub fn return_now() {
    mimalloc::collect(true);
}
