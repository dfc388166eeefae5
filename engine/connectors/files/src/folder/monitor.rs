//! Looks at a folder every few seconds, whether or not there is work in it.
//!
//! That is how the hub learns of a writer's share before its first delivery, and of a share that has
//! gone or hangs before a delivery runs into it. Each node of a cluster also watches the folders of
//! pollers, so that it knows whether it could take them over.

use std::sync::Arc;
use std::time::Duration;

use async_channel::Sender;
use consign_hub::ServiceRole;
use consign_reactor::sleep;
use futures_lite::future::or;

use super::Folder;

const LOOK_INTERVAL: Duration = Duration::from_secs(2);

/// It runs until it is dropped.
pub struct Monitor {
    _running: Sender<()>,
}

impl Monitor {
    pub fn start(folder: Arc<Folder>) -> Monitor {
        let (running, stop) = async_channel::bounded(1);
        let run = async move {
            while !stop.is_closed() && !folder.hub.is_draining() {
                match folder.role {
                    _ if folder.hub.is_tied_elsewhere(folder.role, &folder.service) => {}
                    ServiceRole::Source => look_for_poller(&folder, || stop.is_closed()).await,
                    ServiceRole::Target => look_for_writer(&folder).await,
                }
                or(async { _ = stop.recv().await }, sleep(LOOK_INTERVAL)).await;
            }
        };
        consign_reactor::spawn(run);
        Monitor { _running: running }
    }
}

async fn look_for_poller(folder: &Arc<Folder>, is_stopped: impl Fn() -> bool) {
    let looked = folder.run(Folder::check_on_node).await;
    // A running poller reports for itself, and sees more.
    if !is_stopped() && !folder.hub.may_poll(&folder.service) {
        folder.note_look(looked);
    }
}

async fn look_for_writer(folder: &Arc<Folder>) {
    let check = if folder.is_in_cluster() { Folder::check_on_node } else { Folder::check };
    folder.note_look(folder.run(check).await);
    // No write will come to show that the fault is mended.
    if folder.has_write_fault()
        && folder.hub.wait_for_queues().await.is_ok()
        && let Ok(queues) = folder.hub.queues().await
        && queues.iter().all(|report| !report.queue.is_of(&folder.service) || report.depth == 0)
    {
        folder.clear_failed_writes();
    }
}
