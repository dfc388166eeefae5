//! The nodes of a cluster.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::{Extension, Json};
use consign_answers::ClusterStatus;
use consign_operations::cluster;

use crate::app::Scoped;
use crate::auth::Caller;
use crate::problem::Problem;

/// The nodes with their leases, and whether this one reaches the database and the blobs.
#[utoipa::path(get, path = "/cluster", responses((status = 200, description = "The cluster", body = ClusterStatus)))]
pub(crate) async fn get_cluster(Scoped(ops): Scoped) -> Json<ClusterStatus> {
    Json(cluster::get_cluster(&ops))
}

/// Takes a node that is lost or stopped off the list. If it starts again, it joins again.
#[utoipa::path(delete, path = "/cluster/nodes/{name}", params(("name" = String, Path)),
    responses((status = 204, description = "It is forgotten")))]
pub(crate) async fn forget_node(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
) -> Result<StatusCode, Problem> {
    cluster::forget_node(&ops, user, name).await?;
    Ok(StatusCode::NO_CONTENT)
}
