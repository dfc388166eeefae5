//! The handlers. Each parses its parameters, calls one operation and renders the result.

pub(crate) mod actions;
pub(crate) mod alerts;
pub(crate) mod backups;
pub(crate) mod bulk;
pub(crate) mod cluster;
pub(crate) mod config;
pub(crate) mod csv;
pub(crate) mod downloads;
pub(crate) mod events;
pub(crate) mod jobs;
pub(crate) mod keys;
pub(crate) mod logs;
pub(crate) mod mailboxes;
pub(crate) mod messages;
pub(crate) mod monitoring;
pub(crate) mod partner_import;
pub(crate) mod partners;
pub(crate) mod pauses;
pub(crate) mod queues;
pub(crate) mod reconciliation;
pub(crate) mod reports;
pub(crate) mod sections;
pub(crate) mod services;
pub(crate) mod session;
pub(crate) mod submit;
pub(crate) mod users;
