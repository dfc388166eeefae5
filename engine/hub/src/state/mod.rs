//! The data that a hub keeps about itself. The modules beside this one act on it.

mod active_config;
mod alert;
mod alert_kind;
mod alert_list;
mod alert_merge;
mod health;
mod holds;
mod pauses;
mod switches;

pub use active_config::{ActiveConfig, sender_parties};
pub use alert::{AlertCause, ConfigEntry, SystemAlert};
pub use alert_kind::SystemAlertKind;
pub(crate) use alert_list::{AlertList, StoredAlerts, SystemAlerts};
pub(crate) use health::{FolderState, Health, Sharing};
pub use health::{HeldFile, HeldFileReason, ServiceFault};
pub use holds::{Hold, Holds};
pub use pauses::Pause;
pub(crate) use pauses::Pauses;
pub use switches::ServiceRole;
pub(crate) use switches::Switches;
