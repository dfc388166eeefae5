//! What an operator asks about partners: their health, their certificates, their share of the disk.

pub(crate) mod certificate_use;
mod checks;
pub(crate) mod health;
mod silence;
pub(crate) mod test_message;
pub(crate) mod usage;
