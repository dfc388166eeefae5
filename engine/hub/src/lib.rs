//! The one interface to a running hub. The API, the operations and the connectors see nothing else.
//!
//! A [`Hub`] is what every engine has in common: the configuration in force, the health of sources
//! and targets, system alerts, metrics and the control records. Its [`Engine`] stores the messages
//! and runs the queues. Callers speak in message IDs and plain values, and never see a file or a shard.

mod acks;
mod alerts;
mod audit;
mod certificate_expiry;
mod chunks;
mod cluster;
mod cluster_monitor;
mod describer;
mod disk_space;
mod engine;
mod error;
mod expected_mounts;
mod follow;
mod health_monitor;
mod held_files;
mod holds;
mod hub;
mod lifecycle;
mod mailbox;
mod metrics;
mod node_report;
mod observe;
mod outdated_reports;
mod partner_down;
mod pauses;
mod placement;
mod routing;
mod service_faults;
mod services;
mod shared_config;
mod shared_folders;
pub mod split;
mod state;
mod throttle;
mod token_bucket;
mod troubles;

pub use audit::Audit;
pub use chunks::Chunks;
pub use cluster::{Cluster, ClusterStatus, Duty, NodeState, NodeStatus, Session, Totals};
pub use consign_control::{AuditKind, AuditRecord};
pub use consign_core::{
    AckReport, Action, ActionRequest, Admission, Amendment, Intake, LeasedDelivery, Pickup,
    QueueCount, QueuePosition, QueueReport, ReceiptReport, ReceiptVerdict, Rejection, Rules,
    Selector, Settlement, SnapshotRow, StoredReceipt, Submission, Transmission, Trial,
    UnfinishedMessage, WaitReason, try_admission,
};
pub use describer::Describer;
pub use disk_space::{DiskShortage, DiskSpace};
pub use engine::{Backup, Engine, Feed, FeedPosition, UnfinishedCursor, Upload};
pub use error::{HubError, SpoolError, StorageError, StorageErrorKind};
pub use health_monitor::StartError;
pub use held_files::HELD_FILES_MAX;
pub use hub::Hub;
pub use lifecycle::STOP_GRACE;
pub use mailbox::{Claimed, MailboxClaim, WaitingClaim, check_lease};
pub use metrics::{Histogram, Metrics, OpenSession, TransferMetrics};
pub use node_report::NodeReport;
pub use partner_down::has_other_side;
pub use routing::{identifier, route_input};
pub use services::{Service, ServiceState};
pub use shared_config::{SharedConfig, SharedConfigError};
pub use shared_folders::{MarkedFolder, SharingError};
pub use state::{
    ActiveConfig, AlertCause, ConfigEntry, HeldFile, HeldFileReason, Hold, Holds, Pause,
    ServiceFault, ServiceRole, SystemAlert, SystemAlertKind, sender_parties,
};
pub use throttle::Throttle;
pub use token_bucket::TokenBucket;
pub use troubles::Troubles;
