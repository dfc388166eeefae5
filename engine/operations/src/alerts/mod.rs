//! Alerts about messages and about the hub itself, as one list.

mod acknowledge;
mod filter;
mod groups;
mod list;
mod remedy;
mod unresolved;
mod view;

pub use self::acknowledge::{acknowledge_alert, acknowledge_alerts};
pub use self::filter::AlertFilter;
pub use self::groups::list_alert_groups;
pub use self::list::{AlertState, list_alerts};
pub use self::unresolved::list_unresolved_errors;
