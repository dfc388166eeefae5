//! A shard's write-ahead log, index and checkpoints over a small disk trait.
