//! What a hub answers: the results of its operations, as the API sends them and the command line
//! reads them.
//!
//! The comments on these types are the descriptions in the OpenAPI document. No type refuses an
//! unknown field, so a client can read the answers of a later release.

mod about;
mod actions;
mod activity;
mod alerts;
mod audit;
mod backup;
mod certificates;
mod cluster;
mod config;
mod connection_test;
mod diagnosis;
mod jobs;
mod list;
mod mailboxes;
mod messages;
mod partner_import;
mod partners;
mod pauses;
mod queues;
mod reconciliation;
mod remedies;
mod reports;
mod route_test;
mod services;
mod users;
mod values;

pub use self::about::*;
pub use self::actions::*;
pub use self::activity::*;
pub use self::alerts::*;
pub use self::audit::*;
pub use self::backup::*;
pub use self::certificates::*;
pub use self::cluster::*;
pub use self::config::*;
pub use self::connection_test::*;
pub use self::diagnosis::*;
pub use self::jobs::*;
pub use self::list::*;
pub use self::mailboxes::*;
pub use self::messages::*;
pub use self::partner_import::*;
pub use self::partners::*;
pub use self::pauses::*;
pub use self::queues::*;
pub use self::reconciliation::*;
pub use self::remedies::*;
pub use self::reports::*;
pub use self::route_test::*;
pub use self::services::*;
pub use self::users::*;
pub use self::values::*;
