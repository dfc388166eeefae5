//! Looks at each writer's directory every few seconds, whether or not there is work for it.
//!
//! That is how the hub learns of a share before its first delivery, and of a share that has gone or
//! hangs before a delivery runs into it.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_config::TargetKind;
use consign_log::SmolStr;
use consign_runtime::{Hub, ServiceRole, Shard};
use glommio::timer::sleep;

use crate::folder::Folder;

const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// A new configuration is noticed within this time.
const CONFIG_INTERVAL: Duration = Duration::from_millis(100);

/// Does nothing on any shard but the first.
pub fn start_monitor(shard: &Shard) {
    if shard.number() == 0 {
        glommio::spawn_local(run(shard.hub().clone())).detach();
    }
}

async fn run(hub: Hub) {
    // A look holds a clone of the `Rc` for as long as it lasts.
    let mut folders: HashMap<SmolStr, Rc<Arc<Folder>>> = HashMap::new();
    while !hub.is_draining() {
        let (config, started) = (hub.config(), Instant::now());
        let mut before = std::mem::take(&mut folders);
        for (name, target) in &config.targets {
            let TargetKind::FileWriter(writer) = &target.kind else { continue };
            let known = before.remove(name).filter(|folder| folder.path == writer.directory);
            let folder = known.unwrap_or_else(|| {
                Rc::new(Folder::get(&hub, ServiceRole::Target, name, &writer.directory))
            });
            if Rc::strong_count(&folder) == 1 {
                let (hub, name, folder) = (hub.clone(), name.clone(), Rc::clone(&folder));
                glommio::spawn_local(async move { look(&hub, &name, &folder).await }).detach();
            }
            folders.insert(name.clone(), folder);
        }
        while started.elapsed() < LOOK_INTERVAL && Arc::ptr_eq(&config, &hub.config()) {
            sleep(CONFIG_INTERVAL).await;
        }
    }
}

async fn look(hub: &Hub, target: &str, folder: &Arc<Folder>) {
    folder.note_look(folder.run(Folder::check).await);
    // No write will come to show that the fault is mended.
    if folder.has_write_fault()
        && hub.wait_for_gates().await.is_ok()
        && let Ok(queues) = hub.queues().await
        && queues.iter().all(|report| report.queue.target != target || report.depth == 0)
    {
        folder.clear_failed_writes();
    }
}
