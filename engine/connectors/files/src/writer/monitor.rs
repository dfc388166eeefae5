//! Looks at a writer's directory every few seconds, whether or not there is work for it.
//!
//! That is how the hub learns of a share before its first delivery, and of a share that has gone or
//! hangs before a delivery runs into it.

use std::sync::Arc;
use std::time::Duration;

use async_channel::Sender;
use consign_hub::Hub;
use consign_model::SmolStr;
use consign_reactor::sleep;
use futures_lite::future::or;

use crate::folder::Folder;

const LOOK_INTERVAL: Duration = Duration::from_secs(2);

/// It runs until it is dropped.
pub struct Monitor {
    _running: Sender<()>,
}

impl Monitor {
    pub fn start(hub: Hub, target: SmolStr, folder: Arc<Folder>) -> Monitor {
        let (running, stop) = async_channel::bounded(1);
        let run = async move {
            while !stop.is_closed() && !hub.is_draining() {
                look(&hub, &target, &folder).await;
                or(async { _ = stop.recv().await }, sleep(LOOK_INTERVAL)).await;
            }
        };
        consign_reactor::spawn(run);
        Monitor { _running: running }
    }
}

async fn look(hub: &Hub, target: &str, folder: &Arc<Folder>) {
    folder.note_look(folder.run(Folder::check).await);
    // No write will come to show that the fault is mended.
    if folder.has_write_fault()
        && hub.wait_for_queues().await.is_ok()
        && let Ok(queues) = hub.queues().await
        && queues.iter().all(|report| !report.queue.is_of(target) || report.depth == 0)
    {
        folder.clear_failed_writes();
    }
}
