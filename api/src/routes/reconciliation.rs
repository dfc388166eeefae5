//! The reconciliation report, and the members of its findings.

use axum::Json;
use axum::extract::Path;
use consign_answers::{List, Reconciliation, ReconciliationMember};
use consign_operations::{Paging, reconciliation};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::problem::Problem;

/// The counts of what waits, and the findings.
#[utoipa::path(get, path = "/reconciliation", responses((status = 200, description = "The report", body = Reconciliation)))]
pub(crate) async fn get_reconciliation(
    Scoped(ops): Scoped,
) -> Result<Json<Reconciliation>, Problem> {
    Ok(Json(reconciliation::get_reconciliation(&ops).await?))
}

/// The members of a finding, oldest first; none once it is repaired. In place of a finding's `id`,
/// give `messages_waiting`, `receipts_expected`, `receipts_unmatched` or `receipts_owed` for what
/// that has counted.
#[utoipa::path(get, path = "/reconciliation/{id}/members", params(("id" = String, Path), Paging),
    responses((status = 200, description = "One page", body = List<ReconciliationMember>)))]
pub(crate) async fn list_members(
    Scoped(ops): Scoped,
    Path(id): Path<String>,
    arguments: Arguments,
) -> Result<Json<List<ReconciliationMember>>, Problem> {
    let paging = arguments.finish()?;
    Ok(Json(reconciliation::list_members(&ops, id, paging).await?))
}
