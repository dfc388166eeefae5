//! What an operator asks about partners: their health, a test, their share of the disk.

mod checks;
mod health;
mod silence;
mod test_message;
mod usage;

pub use self::health::list_partner_health;
pub use self::test_message::test_partner;
pub use self::usage::list_usage;
