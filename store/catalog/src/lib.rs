//! The searchable view of the log, in SQLite.
