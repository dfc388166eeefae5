//! Checks that the store of blobs is there, and is this cluster's.
//!
//! Each cluster sweeps away the blobs that it does not know, so two must never share a store.

use std::sync::Arc;
use std::time::Duration;

use consign_objects::BlobStore;
use consign_postgres::{Identity, Stage};

use crate::error::StartError;
use crate::node::Node;

const INTERVAL: Duration = Duration::from_secs(2);
/// One slow answer must not fail the uploads that are under way.
const FAILURES_TO_REPORT: u32 = 2;
const RETRY: Duration = Duration::from_millis(250);

async fn check(blobs: &BlobStore, cluster: &str, may_mark: bool) -> Result<(), StartError> {
    let place = blobs.place();
    match blobs.marker().await? {
        Some(owner) if owner == cluster => Ok(()),
        Some(_) => Err(StartError::Refused(format!(
            "{place} holds the blobs of another cluster; give --blobs a prefix or directory of its own"
        ))),
        None if may_mark => Ok(blobs.set_marker(cluster).await?),
        None => Err(StartError::Refused(format!(
            "{place} is not where this cluster keeps its blobs, as it lacks the object `cluster`; \
             give every node the same --blobs, and check that it is mounted or restored"
        ))),
    }
}

/// Marks the store if the cluster is new.
pub(crate) async fn at_start(blobs: &BlobStore, identity: &Identity) -> Result<(), StartError> {
    check(blobs, &identity.id, identity.stage != Stage::Ready).await
}

pub(crate) async fn keep_checking(node: Arc<Node>) {
    let mut failures = 0;
    loop {
        tokio::time::sleep(if failures == 0 { INTERVAL } else { RETRY }).await;
        let trouble = check(&node.blobs, &node.database.identity().id, false).await.err();
        failures = if trouble.is_some() { failures + 1 } else { 0 };
        let trouble = trouble.filter(|_| failures >= FAILURES_TO_REPORT).map(|it| it.to_string());
        match (node.blob_trouble.send_replace(trouble.clone()), trouble) {
            (None, Some(text)) => tracing::error!("{text}"),
            (Some(_), None) => tracing::info!("the store of blobs is available again"),
            _ => {}
        }
    }
}
