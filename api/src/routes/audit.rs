//! The audit list, as JSON and for a spreadsheet.

use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_answers::{AuditEntry, List};
use consign_operations::Paging;
use consign_operations::audit::{self, AuditFilter};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::csv;
use crate::problem::Problem;

const FILE_NAME: &str = "audit.csv";
const HEAD: &str = "number,at,kind,user,address,action,subject,details";

/// Who has logged in, read or changed what, newest first.
///
/// A search of a long list may answer with a short or empty page. Go on until `next_cursor` is null.
#[utoipa::path(get, path = "/audit", params(AuditFilter, Paging),
    responses((status = 200, description = "One page", body = List<AuditEntry>)))]
pub(crate) async fn list_audit(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<List<AuditEntry>>, Problem> {
    let filter = arguments.take()?;
    let paging = arguments.finish()?;
    Ok(Json(audit::list_audit(&ops, filter, paging).await?))
}

fn row(entry: &AuditEntry) -> String {
    csv::row([
        &entry.number.to_string(),
        &entry.at.0.to_string(),
        entry.kind.name(),
        &entry.user,
        entry.address.as_deref().unwrap_or_default(),
        &entry.action,
        &entry.subject,
        &entry.details.join(" | "),
    ])
}

/// Streams all the audit entries that a filter selects as CSV, newest first.
#[utoipa::path(get, path = "/audit.csv", params(AuditFilter),
    responses((status = 200, description = "One row an entry", content_type = "text/csv", body = String)))]
pub(crate) async fn export_audit(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<impl IntoResponse, Problem> {
    let parameters = arguments.rest().clone();
    let filter: AuditFilter = arguments.finish()?;
    let own = ops.clone();
    let page = move |paging| {
        let (ops, filter) = (own.clone(), filter.clone());
        async move { audit::list_audit(&ops, filter, paging).await }
    };
    let body = csv::stream(HEAD, page, row).await?;
    audit::record_export(&ops, &user, FILE_NAME, parameters).await?;
    Ok((csv::headers(FILE_NAME), body))
}
