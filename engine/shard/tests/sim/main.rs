//! Real nodes and a real log on a simulated disk, clock and network.
//!
//! `scenarios` states the rules one by one, and `random` searches for a history that breaks one.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod harness;
mod random;
mod scenarios;
