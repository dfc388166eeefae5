//! Applies partners' EDI acknowledgements to the messages that they answer, and declares overdue
//! what has none.
//!
//! Each message's state says whether it needs either, and the search index lists those by time. So
//! there is no position to store, and a crash, a restore or a node's loss leaves nothing undone.
//! Every step may be repeated. Intake looks nothing up, and no wait is held in memory.

mod answers;
mod report;
mod schedule;

pub(crate) use self::schedule::keep_checking_acks;
