//! Which partners still use a certificate, so that an operator knows when it can be retired.

use axum::Json;
use axum::extract::{Path, State};
use consign_catalog::{CatalogError, Filter, Reader};
use consign_log::Direction;
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::Shared;
use crate::arguments::List;
use crate::config::certificates::{CertificateInfo, configured, no_such_certificate};
use crate::problem::Problem;
use crate::values::{MessageId, Time};

/// Refused messages name no certificate, so the search goes past so many.
const MESSAGES_SEARCHED_MAX: usize = 20;

#[derive(Serialize, ToSchema)]
pub(crate) struct CertificateUse {
    partner: String,
    message_id: MessageId,
    at: Time,
}

fn latest_use(
    catalog: &Reader,
    certificate: &CertificateInfo,
    partner: &str,
) -> Result<Option<CertificateUse>, CatalogError> {
    let is_ours = certificate.role == "station";
    if !is_ours && certificate.name != partner {
        return Ok(None);
    }
    let filter = Filter {
        direction: Some(Direction::Inbound),
        from: Some(partner.into()),
        to: is_ours.then(|| certificate.name.clone()),
        ..Filter::default()
    };
    let detail = if is_ours { "recipient" } else { "signer" };
    let entries = catalog.list(&filter, None, MESSAGES_SEARCHED_MAX)?.entries;
    let latest = entries.iter().find_map(|it| Some((it.id, it.facts.details.get(detail)?)));
    Ok(latest.filter(|(_, used)| *used == certificate.fingerprint).map(|(id, _)| CertificateUse {
        partner: partner.into(),
        message_id: MessageId(id),
        at: Time(id.time()),
    }))
}

/// The partners whose latest message was encrypted for this certificate of ours, or signed with
/// this one of theirs.
#[utoipa::path(get, path = "/certificates/{fingerprint}/use", params(("fingerprint" = String, Path)),
    responses((status = 200, description = "The partners", body = List<CertificateUse>)))]
pub(crate) async fn list_certificate_use(
    State(app): Shared,
    Path(fingerprint): Path<String>,
) -> Result<Json<List<CertificateUse>>, Problem> {
    let mut roles = app.blocking(|app| Ok(configured(&app.hub.config()))).await?;
    roles.retain(|it| it.fingerprint.eq_ignore_ascii_case(&fingerprint));
    if roles.is_empty() {
        return Err(no_such_certificate());
    }
    let config = app.hub.config();
    app.query(move |catalog| {
        let of_partner =
            |name: &str| roles.iter().find_map(|role| latest_use(catalog, role, name).transpose());
        let uses = config.partners.keys().filter_map(|name| of_partner(name));
        uses.collect::<Result<_, _>>().map(Json)
    })
    .await
}
