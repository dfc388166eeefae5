//! The certificates in force, and uploads of new ones.

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use consign_cms::Certificate;
use consign_config::{Config, ConfigFile, Secret};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::Shared;
use crate::arguments::List;
use crate::auth::Caller;
use crate::messages::payload::Octets;
use crate::problem::Problem;
use crate::values::Time;

#[derive(Serialize, ToSchema)]
pub(crate) struct CertificateInfo {
    /// `station` or `partner`.
    pub role: &'static str,
    /// That of the station or partner.
    pub name: String,
    /// SHA-256, in hexadecimal.
    pub fingerprint: String,
    subject: String,
    issuer: String,
    serial: String,
    not_before: Time,
    pub not_after: Time,
    pub pem: String,
}

pub(crate) fn configured(config: &Config) -> Vec<CertificateInfo> {
    let describe = |role, name: &str, certificate: &Certificate| CertificateInfo {
        role,
        name: name.into(),
        fingerprint: certificate.fingerprint_hex(),
        subject: certificate.subject().into(),
        issuer: certificate.issuer().into(),
        serial: certificate.serial().into(),
        not_before: Time(certificate.not_before().into()),
        not_after: Time(certificate.not_after().into()),
        pem: String::from_utf8_lossy(&certificate.x509().to_pem().unwrap_or_default()).into(),
    };
    let ours = config.stations.values().flat_map(|station| {
        station.decryption_keys().map(|key| describe("station", &station.name, key.certificate()))
    });
    let theirs = config.partners.values().flat_map(|partner| {
        partner.verification_certificates().map(|it| describe("partner", &partner.name, it))
    });
    ours.chain(theirs).collect()
}

pub(crate) fn no_such_certificate() -> Problem {
    Problem::not_found("no station or partner has a certificate with that fingerprint")
}

/// The certificates of all stations and partners. Private keys are never shown.
#[utoipa::path(get, path = "/certificates",
    responses((status = 200, description = "The certificates", body = List<CertificateInfo>)))]
pub(crate) async fn list_certificates(
    State(app): Shared,
) -> Result<Json<List<CertificateInfo>>, Problem> {
    app.blocking(|app| Ok(Json(configured(&app.hub.config()).into_iter().collect()))).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct Label {
    /// Starts the file's name; usually that of the partner or station.
    name: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct StoredFile {
    /// What to name it by under `certificates` or `keys`.
    pub path: String,
}

/// Stores a certificate or key file beside the configuration. It is not used until an entry names it.
#[utoipa::path(post, path = "/certificates",
    params(Label, ("Key-Password" = Option<String>, Header, nullable = false, description = "For an encrypted file")),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "It is stored", body = StoredFile)))]
pub(crate) async fn upload_certificate(
    State(app): Shared,
    Extension(user): Caller,
    Query(label): Query<Label>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Json<StoredFile>), Problem> {
    let password =
        headers.get("key-password").map(|it| Secret::new(String::from_utf8_lossy(it.as_bytes())));
    app.blocking(move |app| {
        let path = ConfigFile::open(&app.config_path)?.store_upload(
            &label.name,
            &body,
            password.as_ref(),
        )?;
        app.audit.record(&user.name, "file_uploaded", &path, Vec::new());
        Ok((StatusCode::CREATED, Json(StoredFile { path })))
    })
    .await
}
