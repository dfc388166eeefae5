//! The queues, and what is in them.

use axum::Json;
use axum::extract::Path;
use consign_answers::{List, Queue, QueueEntry};
use consign_operations::Paging;
use consign_operations::queues::{self, SnapshotFilter};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::problem::Problem;

/// Every queue with its depth, by name.
#[utoipa::path(get, path = "/queues", responses((status = 200, description = "The queues", body = List<Queue>)))]
pub(crate) async fn list_queues(Scoped(ops): Scoped) -> Result<Json<List<Queue>>, Problem> {
    Ok(Json(queues::list_queues(&ops).await?))
}

/// A queue's snapshot, in the order in which the deliveries go.
#[utoipa::path(get, path = "/queues/{target}", params(("target" = String, Path), SnapshotFilter, Paging),
    responses((status = 200, description = "One page", body = List<QueueEntry>)))]
pub(crate) async fn get_queue(
    Scoped(ops): Scoped,
    Path(target): Path<String>,
    mut arguments: Arguments,
) -> Result<Json<List<QueueEntry>>, Problem> {
    let filter = arguments.take()?;
    let paging = arguments.finish()?;
    Ok(Json(queues::get_queue(&ops, target, filter, paging).await?))
}
