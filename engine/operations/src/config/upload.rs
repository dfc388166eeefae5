//! Uploads of certificates and keys.

use std::sync::Arc;

use bytes::Bytes;
use consign_answers::{Party, Principal, StoredFile};
use consign_config::keys::{self, KeyFile, SshKeyFile};
use consign_config::{EditError, Secret};
use consign_hub::{HubError, SharedConfig};

use super::certificates::certificate_facts;
use crate::Operations;
use crate::error::Error;

/// It blocks.
pub(crate) fn store_key_file(
    ops: &Operations,
    (name, role): (&str, Option<Party>),
    content: &[u8],
    password: Option<&Secret>,
) -> Result<StoredFile, Error> {
    let ssh_key = SshKeyFile::recognise(content);
    let file = match ssh_key {
        Some(_) => KeyFile::default(),
        None => KeyFile::parse(content, password).map_err(EditError::from)?,
    };
    let has_private_key = file.has_private_key() || ssh_key == Some(SshKeyFile::Private);
    if has_private_key && role == Some(Party::Partner) {
        return Err(Error::invalid(
            "the file holds a private key, which no partner should give away, so it is not stored; \
             ask them for the certificate alone, often a .crt, .cer or .p7b file, or for SSH the \
             .pub file",
        ));
    }
    let leaves = file.leaves().unwrap_or_default();
    let now = consign_model::Time::now().timestamp();
    let warnings =
        leaves.iter().filter(|it| !it.is_valid_at(now)).map(|it| match it.not_after() < now {
            true => format!("certificate {it} expired on {}", it.not_after().strftime("%F")),
            false => {
                format!("certificate {it} is not valid before {}", it.not_before().strftime("%F"))
            }
        });
    Ok(StoredFile {
        path: store(ops, name, content, password)?,
        has_private_key,
        warnings: warnings.collect(),
        certificates: leaves.iter().map(certificate_facts).collect(),
    })
}

/// Returns the relative path to name it by. A node writes no key to its disk.
fn store(
    ops: &Operations,
    label: &str,
    content: &[u8],
    password: Option<&Secret>,
) -> Result<String, Error> {
    if ops.hub.cluster().is_none() {
        return Ok(ops.read_config_file()?.0.store_upload(label, content, password)?);
    }
    let name = keys::upload_name(label, content, password).map_err(EditError::from)?;
    SharedConfig::add_upload(ops.hub.control(), &name, content).map_err(HubError::from)?;
    Ok(name)
}

/// Stores a certificate or key file beside the configuration. It is not used until an entry names it.
pub async fn upload_certificate(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
    role: Option<Party>,
    body: Bytes,
    password: Option<Secret>,
) -> Result<StoredFile, Error> {
    ops.blocking(move |ops| {
        let stored = store_key_file(ops, (&name, role), &body, password.as_ref())?;
        ops.audit.record(&user.name, "file_uploaded", &stored.path, Vec::new());
        Ok(stored)
    })
    .await
}
