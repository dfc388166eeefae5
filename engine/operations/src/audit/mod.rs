//! Who has logged in, read content, or changed the configuration, a service, a user or a token.
//! What is done to a message is in that message's history.

mod list;
mod record;
mod retention;

pub use self::list::{AuditFilter, list_audit};
pub(crate) use self::record::{Audit, record_mailbox_read, record_message_read};
pub use self::record::{record_export, record_without_hub};
pub(crate) use self::retention::keep_removing_old_entries;
