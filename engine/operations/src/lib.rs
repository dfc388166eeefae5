//! What people ask of a hub, as plain calls: submitting, searching, acting, repairing, and changing
//! the configuration and the users.
//!
//! Each operation is a function that takes [`Operations`] and plain request values, and returns a
//! type of `consign-answers` or an [`Error`]. The caller has already checked the role, and
//! `Operations` applies the scope. Operations run on tokio and reach the shards only through [`Hub`],
//! so none can hold up a shard.

pub mod about;
mod acks;
pub mod actions;
pub mod activity;
pub mod alerts;
pub mod audit;
pub mod backups;
pub mod bulk;
pub mod cluster;
pub mod config;
pub mod connection_test;
mod error;
pub mod feed;
pub mod held_files;
pub mod holds;
mod idle_reason;
pub mod jobs;
pub mod mailboxes;
pub mod messages;
pub mod metrics;
mod paging;
pub mod partners;
pub mod queues;
pub mod reconciliation;
pub mod reports;
pub mod route_test;
mod scope;
mod search;
pub mod services;
mod start;
pub mod users;
mod validate;

pub use self::error::Error;
pub use self::paging::Paging;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use consign_hub::Hub;
use tokio::sync::{Semaphore, watch};

use crate::activity::windows::Activity;
use crate::audit::Audit;
use crate::backups::Backups;
use crate::jobs::registry::Jobs;
use crate::jobs::selection::Selections;
use crate::mailboxes::ClaimedDocuments;
use crate::scope::CallerScope;
use crate::search::Searches;
use crate::users::directory::Users;

/// How many messages one operation reads, tries or acts on at the same time.
pub(crate) const CONCURRENT_MESSAGES_MAX: usize = 64;

/// The hub as one caller sees it. See [`Operations::for_caller`].
///
/// Call [`start`](Self::start), then any operations, then [`begin_stop`](Self::begin_stop).
pub struct Operations {
    shared: Arc<Shared>,
    scope: CallerScope,
    search: Searches,
    audit: Audit,
}

impl Deref for Operations {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// The hub, and the state that operations keep beside it for all callers.
pub struct Shared {
    hub: Hub,
    /// A permit for each report that may be in the making.
    reports: Semaphore,
    backups: Backups,
    users: Users,
    activity: Activity,
    jobs: Jobs,
    selections: Selections,
    claimed_documents: ClaimedDocuments,
    config_path: PathBuf,
    /// Held from reading the configuration file until it is in force, so the last one read wins.
    configuring: Mutex<()>,
    stopping: watch::Sender<bool>,
}

impl Operations {
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Wakes everything that waits in [`stopped`](Self::stopped).
    pub fn begin_stop(&self) {
        self.stopping.send_replace(true);
    }

    pub async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }

    /// Runs blocking work on another thread, and to its end even if the caller leaves.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Operations>,
        work: impl FnOnce(&Operations) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let ops = self.clone();
        tokio::task::spawn_blocking(move || work(&ops)).await?
    }
}
