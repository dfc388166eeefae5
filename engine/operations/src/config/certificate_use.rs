//! Which partners still use a certificate, so that an operator knows when it can be retired.

use std::collections::BTreeMap;
use std::sync::Arc;

use consign_answers::{CertificateInfo, CertificateUse, List, MessageId, Party, Time};
use consign_config::Config;
use consign_search::{self as search, Purpose, Search, SearchError};

use super::certificates::{list_certificates, no_such_certificate};
use crate::Operations;
use crate::error::Error;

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
    index: &dyn Search,
    config: &Config,
    certificates: &[CertificateInfo],
) -> Result<Vec<(String, search::CertificateUse)>, SearchError> {
    let mut all = Vec::new();
    for CertificateInfo { role, name, facts, .. } in certificates {
        let mut uses = index.certificate_uses(&facts.fingerprint)?;
        uses.retain(|used| match role {
            _ if !config.partners.contains_key(used.partner.as_str()) => false,
            Party::Station => used.purpose.is_for_our_key(),
            Party::Partner => !used.purpose.is_for_our_key() && used.partner == *name,
        });
        all.extend(uses.into_iter().map(|used| (facts.fingerprint.clone(), used)));
    }
    all.sort_by_key(|(_, used)| (used.at, used.message));
    let key =
        |used: &search::CertificateUse| (used.partner.clone(), used.station.clone(), used.purpose);
    let latest: BTreeMap<_, _> = all.into_iter().map(|it| (key(&it.1), it)).collect();
    Ok(latest.into_values().collect())
}

/// The partners with which this certificate is the one that was used last, for encrypting or for
/// signing, in either direction.
pub async fn list_certificate_use(
    ops: &Arc<Operations>,
    fingerprint: String,
) -> Result<List<CertificateUse>, Error> {
    let all = list_certificates(ops, Default::default()).await?.items;
    let is_it = {
        let fingerprint = fingerprint.clone();
        move |certificate: &CertificateInfo| {
            certificate.facts.fingerprint.eq_ignore_ascii_case(&fingerprint)
        }
    };
    if !all.iter().any(&is_it) {
        return Err(no_such_certificate());
    }
    let config = ops.hub.config();
    ops.search
        .query(move |index| {
            let mut partners = BTreeMap::new();
            let owners = all.chunk_by(|a, b| (a.role, &a.name) == (b.role, &b.name));
            for certificates in owners.filter(|certificates| certificates.iter().any(&is_it)) {
                let mut uses = current_uses(index, &config, certificates)?;
                uses.retain(|(used, _)| used.eq_ignore_ascii_case(&fingerprint));
                for (_, used) in uses {
                    add(&mut partners, used);
                }
            }
            Ok(partners.into_values().collect())
        })
        .await
}

fn add(partners: &mut BTreeMap<String, CertificateUse>, used: search::CertificateUse) {
    let message_id = MessageId(used.message);
    let at = Time(used.at);
    let first = |partner: &String| CertificateUse {
        partner: partner.clone(),
        purposes: Vec::new(),
        message_id,
        at,
    };
    let item = partners.entry(used.partner).or_insert_with_key(first);
    let purpose = name_of(used.purpose).to_owned();
    if !item.purposes.contains(&purpose) {
        item.purposes.push(purpose);
    }
    if item.at.0 < at.0 {
        item.message_id = message_id;
        item.at = at;
    }
}
