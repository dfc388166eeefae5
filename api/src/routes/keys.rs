//! Certificates and station keys.

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_answers::{
    CertificateInfo, CertificateUse, List, Party, StationKeys, StoredFile, Time,
};
use consign_config::Secret;
use consign_mime::attachment_disposition;
use consign_operations::config::{self, CertificateFilter};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::change_request::{Change, ChangeOptions};
use crate::octets::Octets;
use crate::problem::Problem;

/// The certificates of stations and partners. Private keys are never shown.
#[utoipa::path(get, path = "/certificates", params(CertificateFilter),
    responses((status = 200, description = "The certificates", body = List<CertificateInfo>)))]
pub(crate) async fn list_certificates(
    Scoped(ops): Scoped,
    arguments: Arguments,
) -> Result<Json<List<CertificateInfo>>, Problem> {
    let wanted = arguments.finish()?;
    Ok(Json(config::list_certificates(&ops, wanted).await?))
}

/// The partners with which this certificate is the one that was used last, for encrypting or for
/// signing, in either direction.
#[utoipa::path(get, path = "/certificates/{fingerprint}/use", params(("fingerprint" = String, Path)),
    responses((status = 200, description = "The partners", body = List<CertificateUse>)))]
pub(crate) async fn list_certificate_use(
    Scoped(ops): Scoped,
    Path(fingerprint): Path<String>,
) -> Result<Json<List<CertificateUse>>, Problem> {
    Ok(Json(config::list_certificate_use(&ops, fingerprint).await?))
}

/// Makes a key as `POST /keys` does, and adds it on standby: it decrypts, and signs only after a
/// switch. A station's first key signs at once.
#[utoipa::path(post, path = "/stations/{name}/keys", params(("name" = String, Path)),
    responses((status = 200, description = "The station's keys, the new one last", body = StationKeys)))]
pub(crate) async fn add_station_key(
    Scoped(ops): Scoped,
    Path(name): Path<String>,
    Change(request): Change,
) -> Result<Json<StationKeys>, Problem> {
    Ok(Json(config::add_station_key(&ops, name, request).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct SwitchTime {
    /// Now, if left out.
    from: Option<Time>,
}

/// Has the station sign with this key. That needs confirming while a partner has not been seen to
/// have its certificate.
#[utoipa::path(post, path = "/stations/{name}/keys/{fingerprint}/switch",
    params(("name" = String, Path), ("fingerprint" = String, Path), SwitchTime, ChangeOptions),
    responses((status = 200, description = "The station's keys", body = StationKeys)))]
pub(crate) async fn switch_station_key(
    Scoped(ops): Scoped,
    Path((name, fingerprint)): Path<(String, String)>,
    Change(request): Change,
    mut arguments: Arguments,
) -> Result<Json<StationKeys>, Problem> {
    let from = arguments.take::<SwitchTime>()?.from;
    Ok(Json(config::switch_station_key(&ops, name, fingerprint, request, from).await?))
}

/// Puts a key on standby, which calls off a switch that is scheduled.
#[utoipa::path(post, path = "/stations/{name}/keys/{fingerprint}/standby",
    params(("name" = String, Path), ("fingerprint" = String, Path), ChangeOptions),
    responses((status = 200, description = "The station's keys", body = StationKeys)))]
pub(crate) async fn stand_by_station_key(
    Scoped(ops): Scoped,
    Path((name, fingerprint)): Path<(String, String)>,
    Change(request): Change,
) -> Result<Json<StationKeys>, Problem> {
    Ok(Json(config::stand_by_station_key(&ops, name, fingerprint, request).await?))
}

/// Takes a key out of the station; its file stays. That needs confirming while a partner still
/// encrypts to it.
#[utoipa::path(delete, path = "/stations/{name}/keys/{fingerprint}",
    params(("name" = String, Path), ("fingerprint" = String, Path), ChangeOptions),
    responses((status = 200, description = "The station's keys", body = StationKeys)))]
pub(crate) async fn retire_station_key(
    Scoped(ops): Scoped,
    Path((name, fingerprint)): Path<(String, String)>,
    Change(request): Change,
) -> Result<Json<StationKeys>, Problem> {
    Ok(Json(config::retire_station_key(&ops, name, fingerprint, request).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Owner {
    /// The certificate's common name, which also starts the file's name.
    name: String,
}

/// Makes an RSA-2048 key with a self-signed certificate for five years, and stores both in one file
/// beside the configuration. It is not used until a station names that file as a `certificate`.
#[utoipa::path(post, path = "/keys", params(Owner),
    responses((status = 201, description = "It is stored", body = StoredFile)))]
pub(crate) async fn make_key(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<(StatusCode, Json<StoredFile>), Problem> {
    let name = arguments.finish::<Owner>()?.name;
    Ok((StatusCode::CREATED, Json(config::make_key(&ops, user, name).await?)))
}

/// One certificate as a PEM file, to give to a partner.
#[utoipa::path(get, path = "/certificates/{fingerprint}", params(("fingerprint" = String, Path)),
    responses((status = 200, description = "The certificate", content_type = "application/x-pem-file", body = String)))]
pub(crate) async fn download_certificate(
    Scoped(ops): Scoped,
    Path(fingerprint): Path<String>,
) -> Result<impl IntoResponse, Problem> {
    let found = config::find_certificate(&ops, fingerprint).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/x-pem-file".to_owned()),
        (header::CONTENT_DISPOSITION, attachment_disposition(&format!("{}.crt", found.name))),
    ];
    Ok((headers, found.pem))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct UploadLabel {
    /// Starts the file's name; usually that of the partner or station.
    name: String,
    /// Whose it is. A partner's file must hold no private key.
    #[param(inline)]
    role: Option<Party>,
}

/// Stores a certificate or key file beside the configuration. It is not used until an entry names it.
#[utoipa::path(post, path = "/certificates",
    params(UploadLabel, ("Key-Password" = Option<String>, Header, nullable = false, description = "For an encrypted file")),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "It is stored", body = StoredFile)))]
pub(crate) async fn upload_certificate(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Json<StoredFile>), Problem> {
    let password =
        headers.get("key-password").map(|it| Secret::new(String::from_utf8_lossy(it.as_bytes())));
    let UploadLabel { name, role } = arguments.finish()?;
    Ok((
        StatusCode::CREATED,
        Json(config::upload_certificate(&ops, user, name, role, body, password).await?),
    ))
}

/// A station's AS2 ID, URLs and certificates as text, to give to a partner.
#[utoipa::path(get, path = "/stations/{name}/profile", params(("name" = String, Path)),
    responses((status = 200, description = "The profile", content_type = "text/plain", body = String)))]
pub(crate) async fn download_station_profile(
    Scoped(ops): Scoped,
    Path(name): Path<String>,
) -> Result<impl IntoResponse, Problem> {
    let file = attachment_disposition(&format!("{name}-profile.txt"));
    Ok(([(header::CONTENT_DISPOSITION, file)], config::station_profile(&ops, name).await?))
}
