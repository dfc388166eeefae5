//! Partners' health, diagnoses, test messages and use of the store.

use axum::body::Bytes;
use axum::extract::Path;
use axum::{Extension, Json};
use consign_answers::{Diagnosis, List, PartnerHealth, StoredFile, TestReport, Time, Usage};
use consign_operations::{Paging, partners};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::change_request::Change;
use crate::octets::Octets;
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Silence {
    /// Only the partners that are, or are not, `unusually_silent`.
    silent: Option<bool>,
}

/// The health of each partner, by name.
#[utoipa::path(get, path = "/partner-health", params(Silence, Paging),
    responses((status = 200, description = "One page", body = List<PartnerHealth>)))]
pub(crate) async fn list_partner_health(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<List<PartnerHealth>>, Problem> {
    let silent = arguments.take::<Silence>()?.silent;
    let paging = arguments.finish()?;
    Ok(Json(partners::list_partner_health(&ops, silent, paging).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Sender {
    /// The station to send as. Not needed if there is only one.
    from: Option<String>,
}

/// Sends a short text file to a partner, and reports how far it got within 25 seconds.
///
/// A test is tried once, and its failure raises no alert.
#[utoipa::path(post, path = "/partners/{name}/test", params(("name" = String, Path), Sender),
    responses((status = 200, description = "Each step's result", body = TestReport)))]
pub(crate) async fn test_partner(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<TestReport>, Problem> {
    let from = arguments.finish::<Sender>()?.from;
    Ok(Json(partners::test_partner(&ops, user, name, from).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct KeyOwner {
    /// The station whose keys to check. All, if left out.
    from: Option<String>,
}

/// Checks the name, connection, TLS, login and both sides' certificates, within 50 seconds.
///
/// It sends a GET and no document. A check that fails is still answered with 200.
#[utoipa::path(post, path = "/partners/{name}/diagnose", params(("name" = String, Path), KeyOwner),
    responses((status = 200, description = "Each check's result", body = Diagnosis)))]
pub(crate) async fn diagnose_partner(
    Scoped(ops): Scoped,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<Diagnosis>, Problem> {
    let from = arguments.finish::<KeyOwner>()?.from;
    Ok(Json(partners::diagnose_partner(&ops, name, from).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Pinned {
    /// The certificate's whole SHA-256 fingerprint, as the partner has confirmed it.
    fingerprint: String,
}

/// Pins the TLS certificate of a partner's server: stores the PEM certificate in the body, and adds
/// it to the partner's `tls.ca`.
#[utoipa::path(post, path = "/partners/{name}/pin", params(("name" = String, Path), Pinned),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 200, description = "It is pinned", body = StoredFile)))]
pub(crate) async fn pin_server_certificate(
    Scoped(ops): Scoped,
    Path(name): Path<String>,
    Change(request): Change,
    arguments: Arguments,
    body: Bytes,
) -> Result<Json<StoredFile>, Problem> {
    let fingerprint = arguments.finish::<Pinned>()?.fingerprint;
    Ok(Json(partners::pin_server_certificate(&ops, request, name, fingerprint, body).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Cutoff {
    /// Finished messages that last changed before this time count as expiring.
    before: Option<Time>,
}

/// Stored messages by partner. Each answer sums up the next 100 times `limit` messages, so add the
/// answers until `next_cursor` is null.
#[utoipa::path(get, path = "/usage", params(Cutoff, Paging),
    responses((status = 200, description = "One share of the sums", body = List<Usage>)))]
pub(crate) async fn list_usage(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<List<Usage>>, Problem> {
    let before = arguments.take::<Cutoff>()?.before;
    let paging = arguments.finish()?;
    Ok(Json(partners::list_usage(&ops, before, paging).await?))
}
