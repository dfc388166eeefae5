//! Making a station's key, and finding a certificate.

use std::sync::Arc;

use consign_answers::{CertificateInfo, Principal, StoredFile};
use consign_cms::KeyKind;
use consign_config::keys;

use super::certificates::{list_certificates, no_such_certificate};
use super::upload::store_key_file;
use crate::Operations;
use crate::error::Error;

/// Makes an RSA-2048 key with a self-signed certificate for five years, and stores both in one file
/// beside the configuration. It is not used until a station names that file as a `certificate`.
pub async fn make_key(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
) -> Result<StoredFile, Error> {
    ops.blocking(move |ops| generate_key(ops, &name, &user.name)).await
}

/// It blocks.
pub(crate) fn generate_key(ops: &Operations, name: &str, user: &str) -> Result<StoredFile, Error> {
    let identity = keys::generate(name, keys::VALIDITY_DAYS_DEFAULT, KeyKind::Rsa2048);
    let identity = identity.map_err(Error::invalid)?;
    let certificate = identity.certificate().x509().to_pem().map_err(Error::internal)?;
    let key = identity.private_key().private_key_to_pem_pkcs8().map_err(Error::internal)?;
    let stored = store_key_file(ops, (name, None), &[certificate, key].concat(), None)?;
    ops.audit.record(user, "key_made", &stored.path, Vec::new());
    Ok(stored)
}

/// Among those of the stations and partners.
pub async fn find_certificate(
    ops: &Arc<Operations>,
    fingerprint: String,
) -> Result<CertificateInfo, Error> {
    let all = list_certificates(ops, Default::default()).await?.items;
    let found = all.into_iter().find(|it| it.facts.fingerprint.eq_ignore_ascii_case(&fingerprint));
    found.ok_or_else(no_such_certificate)
}
