//! Uploads of certificates and keys.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use consign_config::keys::KeyFile;
use consign_config::{ConfigFile, EditError, Secret};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::certificates::{CertificateFacts, Party};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::messages::payload::Octets;
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Label {
    /// Starts the file's name; usually that of the partner or station.
    name: String,
    /// Whose it is. A partner's file must hold no private key.
    #[param(inline)]
    role: Option<Party>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct StoredFile {
    /// What to name it by under `certificates` or `keys`.
    pub path: String,
    has_private_key: bool,
    /// Without those of their authorities.
    pub certificates: Vec<CertificateFacts>,
    /// Such as that a certificate has expired.
    warnings: Vec<String>,
}

/// It blocks.
pub(super) fn store(
    app: &App,
    (name, role): (&str, Option<Party>),
    content: &[u8],
    password: Option<&Secret>,
) -> Result<StoredFile, Problem> {
    let file = KeyFile::parse(content, password).map_err(EditError::from)?;
    let has_private_key = file.has_private_key();
    if has_private_key && role == Some(Party::Partner) {
        return Err(Problem::unprocessable(
            "the file holds a private key, which no partner should give away, so it is not stored; \
             ask them for the certificate alone, often a .crt, .cer or .p7b file",
        ));
    }
    let leaves = file.leaves().unwrap_or_default();
    let now = consign_runtime::now().timestamp();
    let warnings =
        leaves.iter().filter(|it| !it.is_valid_at(now)).map(|it| match it.not_after() < now {
            true => format!("certificate {it} expired on {}", it.not_after().strftime("%F")),
            false => {
                format!("certificate {it} is not valid before {}", it.not_before().strftime("%F"))
            }
        });
    Ok(StoredFile {
        path: ConfigFile::open(&app.config_path)?.store_upload(name, content, password)?,
        has_private_key,
        warnings: warnings.collect(),
        certificates: leaves.iter().map(Into::into).collect(),
    })
}

/// Stores a certificate or key file beside the configuration. It is not used until an entry names it.
#[utoipa::path(post, path = "/certificates",
    params(Label, ("Key-Password" = Option<String>, Header, nullable = false, description = "For an encrypted file")),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "It is stored", body = StoredFile)))]
pub(crate) async fn upload_certificate(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Json<StoredFile>), Problem> {
    let Label { name, role } = arguments.finish()?;
    let password =
        headers.get("key-password").map(|it| Secret::new(String::from_utf8_lossy(it.as_bytes())));
    app.blocking(move |app| {
        let stored = store(app, (&name, role), &body, password.as_ref())?;
        app.audit.record(&user.name, "file_uploaded", &stored.path, Vec::new());
        Ok((StatusCode::CREATED, Json(stored)))
    })
    .await
}
