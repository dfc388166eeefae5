//! Which partners still use a certificate, so that an operator knows when it can be retired.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use consign_catalog::{self as catalog, CatalogError, Purpose, Reader};
use consign_config::Config;
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::Shared;
use crate::arguments::List;
use crate::config::certificates::{CertificateInfo, Party, configured, no_such_certificate};
use crate::problem::Problem;
use crate::values::{MessageId, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct CertificateUse {
    partner: String,
    /// Of `they_encrypt`, `they_sign`, `they_sign_receipts`, `we_encrypt`, `we_sign` and
    /// `we_sign_receipts`.
    purposes: Vec<&'static str>,
    /// The latest message that used it.
    message_id: MessageId,
    at: Time,
}

fn name_of(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::TheyEncrypt => "they_encrypt",
        Purpose::TheySign => "they_sign",
        Purpose::TheySignReceipts => "they_sign_receipts",
        Purpose::WeEncrypt => "we_encrypt",
        Purpose::WeSign => "we_sign",
        Purpose::WeSignReceipts => "we_sign_receipts",
    }
}

/// For each partner and purpose, which of these certificates of one owner was used last.
pub(crate) fn current_uses(
    catalog: &Reader,
    config: &Config,
    certificates: &[CertificateInfo],
) -> Result<Vec<(String, catalog::CertificateUse)>, CatalogError> {
    let mut all = Vec::new();
    for CertificateInfo { role, name, facts, .. } in certificates {
        let mut uses = catalog.certificate_uses(&facts.fingerprint)?;
        uses.retain(|used| match role {
            _ if !config.partners.contains_key(used.partner.as_str()) => false,
            Party::Station => used.purpose.is_for_our_key(),
            Party::Partner => !used.purpose.is_for_our_key() && used.partner == *name,
        });
        all.extend(uses.into_iter().map(|used| (facts.fingerprint.clone(), used)));
    }
    all.sort_by_key(|(_, used)| (used.at, used.message));
    let key =
        |used: &catalog::CertificateUse| (used.partner.clone(), used.station.clone(), used.purpose);
    let latest: BTreeMap<_, _> = all.into_iter().map(|it| (key(&it.1), it)).collect();
    Ok(latest.into_values().collect())
}

/// The partners with which this certificate is the one that was used last, for encrypting or for
/// signing, in either direction.
#[utoipa::path(get, path = "/certificates/{fingerprint}/use", params(("fingerprint" = String, Path)),
    responses((status = 200, description = "The partners", body = List<CertificateUse>)))]
pub(crate) async fn list_certificate_use(
    State(app): Shared,
    Path(fingerprint): Path<String>,
) -> Result<Json<List<CertificateUse>>, Problem> {
    let all = app.blocking(|app| Ok(configured(&app.hub.config()))).await?;
    let is_it = {
        let fingerprint = fingerprint.clone();
        move |certificate: &CertificateInfo| {
            certificate.facts.fingerprint.eq_ignore_ascii_case(&fingerprint)
        }
    };
    if !all.iter().any(&is_it) {
        return Err(no_such_certificate());
    }
    let config = app.hub.config();
    app.query(move |catalog| {
        let mut partners = BTreeMap::new();
        let owners = all.chunk_by(|a, b| (a.role, &a.name) == (b.role, &b.name));
        for certificates in owners.filter(|certificates| certificates.iter().any(&is_it)) {
            let mut uses = current_uses(catalog, &config, certificates)?;
            uses.retain(|(used, _)| used.eq_ignore_ascii_case(&fingerprint));
            uses.into_iter().for_each(|(_, used)| add(&mut partners, used));
        }
        Ok(Json(partners.into_values().collect()))
    })
    .await
}

fn add(partners: &mut BTreeMap<String, CertificateUse>, used: catalog::CertificateUse) {
    let (message_id, at) = (MessageId(used.message), Time(used.at));
    let first = |partner: &String| CertificateUse {
        partner: partner.clone(),
        purposes: Vec::new(),
        message_id,
        at,
    };
    let item = partners.entry(used.partner).or_insert_with_key(first);
    if !item.purposes.contains(&name_of(used.purpose)) {
        item.purposes.push(name_of(used.purpose));
    }
    if item.at.0 < at.0 {
        item.message_id = message_id;
        item.at = at;
    }
}
