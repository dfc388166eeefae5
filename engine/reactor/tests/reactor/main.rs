//! Each test runs on every backend that this machine allows, since both must behave alike.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod files;
mod pool;
mod sockets;
mod timers;

use consign_reactor::{Backend, run};

fn on_each_backend(test: impl AsyncFn()) {
    for &backend in Backend::available() {
        println!("on {}", backend.name());
        run(backend, test()).unwrap();
    }
}
