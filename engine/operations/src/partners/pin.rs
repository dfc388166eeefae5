//! Pinning the TLS certificate of a partner's server.

use std::sync::Arc;

use bytes::Bytes;
use consign_answers::{Party, StoredFile};
use consign_cms::Certificate;
use consign_config::Section;
use openssl::x509::X509;
use serde_json::{Value, json};

use super::find_partner;
use crate::Operations;
use crate::config::{ChangeRequest, store_key_file};
use crate::error::Error;

/// Stores the certificate in `pem`, and adds it to the partner's `tls.ca`. What is there stays.
///
/// The server is not asked again, so what is pinned is what the person has seen.
pub async fn pin_server_certificate(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    name: String,
    fingerprint: String,
    pem: Bytes,
) -> Result<StoredFile, Error> {
    find_partner(&ops.hub.config(), &name)?;
    let pem = checked(&pem, &fingerprint)?;
    ops.blocking(move |ops| {
        let label = format!("{name}-tls");
        let stored = store_key_file(ops, (&label, Some(Party::Partner)), &pem, None)?;
        let path = json!(stored.path);
        ops.edit(&request, (Section::Partners, Some(&name)), |file| {
            let mut entry = file.get(Section::Partners, Some(&name))?;
            let mut files = match entry["tls"]["ca"].take() {
                Value::Array(files) => files,
                Value::Null => Vec::new(),
                single => vec![single],
            };
            if !files.contains(&path) {
                files.push(path.clone());
            }
            entry["tls"]["ca"] = files.into();
            Ok(ops.with_latest_uploads(file)?.put(Section::Partners, Some(&name), &entry)?)
        })?;
        Ok(stored)
    })
    .await
}

/// The first certificate alone, so that no other comes to be trusted with it.
fn checked(pem: &[u8], fingerprint: &str) -> Result<Vec<u8>, Error> {
    let certificate = X509::from_pem(pem).ok().and_then(|it| Certificate::from_x509(it).ok());
    let certificate = certificate.ok_or_else(|| {
        Error::invalid("the body is no PEM certificate; send the `pem` that a diagnosis gives")
    })?;
    let digits = |text: &str| text.replace(':', "").to_uppercase();
    if digits(&certificate.fingerprint_hex()) != digits(fingerprint) {
        return Err(Error::in_field(
            "fingerprint",
            "is not that of the certificate, so nothing is pinned; give the whole SHA-256 \
             fingerprint that the partner has confirmed",
        ));
    }
    certificate.x509().to_pem().map_err(Error::internal)
}
