//! Runs the engine: a pinned thread per shard, their mailboxes, services and housekeeping.
//!
//! [`Hub`] is the handle that any thread may hold. [`Shard`] is what code on a shard's own thread
//! has besides, and [`Connectors`] is what the hub asks of its sources and targets.

mod alerts;
mod ballast;
mod connectors;
mod content;
mod data_dir;
mod disk_space;
mod expected_mounts;
mod held_files;
mod holds;
mod host;
mod housekeeping;
mod hub;
mod keeper;
mod log_ends;
mod messages;
mod metrics;
mod nudge;
mod probe;
mod queues;
mod routing;
mod service_faults;
mod services;
mod shard;
mod signal;
mod small_file;
mod sources;
mod start;
mod switches;
mod turns;
mod view;
mod worker;

pub use alerts::{Cause, SystemAlert, SystemAlertKind, has_other_side};
pub use connectors::{Connectors, ConnectorsFactory, Job, RunningSource};
pub use consign_core::*;
pub use content::{ContentReader, Describer, Spool, SpoolError, Upload};
pub use data_dir::{DataDir, DataDirError, MANIFEST, Manifest, SHARDS_MAX};
pub use disk_space::DiskSpace;
pub use held_files::{HELD_FILES_MAX, HeldFile, HoldReason};
pub use holds::{HOLDS_FILE, Held, Holds};
pub use hub::{Hub, HubError, RemovalPause, now};
pub use log_ends::{log_ends_path, read_log_ends, write_log_ends};
pub use metrics::Metrics;
pub use routing::{identifier, route_input};
pub use service_faults::ServiceFault;
pub use services::{Service, ServiceRole, ServiceState};
pub use shard::Shard;
pub use small_file::replace_file;
pub use start::StartError;
pub use view::sender_parties;
