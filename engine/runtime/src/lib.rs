//! Shard threads, mailboxes, group commit and services.
