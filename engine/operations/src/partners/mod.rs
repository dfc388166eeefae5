//! What an operator asks about partners: their health, a diagnosis, a test, a pause, their share
//! of the disk, and importing them.

mod checks;
mod diagnosis;
mod health;
mod import;
pub(crate) mod pause;
mod pin;
mod silence;
mod test_message;
mod usage;

pub use self::diagnosis::diagnose_partner;
pub use self::health::list_partner_health;
pub use self::import::{describe_sheet_mistake, import_partners, import_partners_into_file};
pub use self::pause::{list_pauses, pause_partner, resume_partner};
pub use self::pin::pin_server_certificate;
pub use self::test_message::test_partner;
pub use self::usage::list_usage;
