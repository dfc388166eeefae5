//! Pinning the TLS certificate of a partner's server.

use std::sync::Arc;

use bytes::Bytes;
use consign_answers::{Party, StoredFile};
use consign_cms::Certificate;
use consign_config::{FILE_KEY, MAIN_FILE, Section, WITHOUT_DEFAULTS, rebase_path};
use openssl::x509::X509;
use serde_json::{Value, json};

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
    ops.scope.find_partner(&ops.hub.config(), &name)?;
    let pem = checked(&pem, &fingerprint)?;
    ops.blocking(move |ops| {
        let label = format!("{name}-tls");
        let stored = store_key_file(ops, (&label, Some(Party::Partner)), &pem, None)?;
        ops.edit(&request, (Section::Partners, Some(&name)), |file| {
            let mut entry = file.get(Section::Partners, Some(&name))?;
            let path = json!(rebase_path(&stored.path, MAIN_FILE, file_of(&entry)));
            let mut files = trusted_files(&entry, &file.get(Section::PartnerDefaults, None)?);
            if !files.contains(&path) {
                files.push(path);
            }
            entry["tls"]["ca"] = files.into();
            Ok(ops.with_latest_uploads(file)?.put(Section::Partners, Some(&name), &entry)?)
        })?;
        Ok(stored)
    })
    .await
}

/// The partner's `tls.ca`. Its own list takes the place of an inherited one, so it starts with that.
fn trusted_files(partner: &Value, defaults: &Value) -> Vec<Value> {
    if !partner["tls"]["ca"].is_null()
        || elements(&partner[WITHOUT_DEFAULTS]).contains(&json!("tls"))
    {
        return elements(&partner["tls"]["ca"]).to_vec();
    }
    let inherited = elements(&defaults["tls"]["ca"]).iter().filter_map(Value::as_str);
    inherited.map(|path| rebase_path(path, file_of(defaults), file_of(partner)).into()).collect()
}

fn elements(list: &Value) -> &[Value] {
    match list {
        Value::Array(elements) => elements,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

fn file_of(part: &Value) -> &str {
    part[FILE_KEY].as_str().unwrap_or(MAIN_FILE)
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
