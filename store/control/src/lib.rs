//! A hub's records besides its messages: users and tokens, the audit list, switches, system alerts,
//! notices and jobs.
//!
//! A record is a JSON document under a collection and a key, and its type belongs to the code that
//! uses it. [`Control`] is that code's handle, and a [`ControlStore`] keeps the records. Everything
//! here blocks, and a write is durable when it returns.

mod audit;
mod control;
mod format_1;
mod sqlite;
mod store;

pub use audit::{AuditKind, AuditRecord};
pub use control::{Control, decode, encode};
pub use format_1::{has_format_1_files, import_format_1};
pub use sqlite::{FILE_NAME, SqliteStore};
pub use store::{Collection, ControlError, ControlStore, ONLY, Update, Write};
