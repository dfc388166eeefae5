//! The state machines: shard, gates and timer wheel.
