//! Opening the operations' state, and starting their tasks.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use consign_hub::{Hub, SystemAlertKind};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};

use crate::acks::keep_checking_acks;
use crate::activity::series::keep_sampling;
use crate::activity::windows::Activity;
use crate::audit::{Audit, keep_removing_old_entries};
use crate::backups::Backups;
use crate::cluster::keep_users_current;
use crate::config::edit::REFUSED_SUBJECT;
use crate::jobs::registry::Jobs;
use crate::jobs::run::resume_jobs;
use crate::jobs::selection::Selections;
use crate::jobs::takeover::keep_taking_over;
use crate::reports::REPORTS_MAX;
use crate::search::Searches;
use crate::users::directory::Users;
use crate::users::keep_watching_tokens;
use crate::{Operations, Shared};

impl Operations {
    /// Resumes interrupted jobs and starts the regular work, as tasks of `runtime`. It blocks. What it
    /// returns has no scope.
    pub fn start(hub: Hub, config_path: PathBuf, runtime: &Handle) -> Arc<Operations> {
        // The hub has just loaded the file, so any earlier refusal of it is over.
        hub.clear_alert(SystemAlertKind::ConfigRefused, REFUSED_SUBJECT);
        let (search, audit) = (Searches::new(hub.clone()), Audit::new(hub.clone()));
        let shared = Arc::new(Shared {
            reports: Semaphore::new(REPORTS_MAX),
            backups: Backups::default(),
            users: Users::new(&hub),
            activity: Activity::default(),
            jobs: Jobs::open(&hub),
            selections: Selections::new(&hub),
            claimed_documents: Default::default(),
            hub,
            config_path,
            configuring: Mutex::new(()),
            stopping: watch::Sender::new(false),
        });
        let ops = Arc::new(Operations { shared, scope: Default::default(), search, audit });
        runtime.spawn(keep_sampling(ops.clone()));
        runtime.spawn(keep_checking_acks(ops.clone()));
        runtime.spawn(keep_watching_tokens(ops.clone()));
        runtime.spawn(keep_removing_old_entries(ops.clone()));
        if ops.hub.cluster().is_some() {
            runtime.spawn(keep_users_current(ops.clone()));
            runtime.spawn(keep_taking_over(ops.clone()));
        } else {
            resume_jobs(&ops, runtime);
        }
        ops
    }
}
