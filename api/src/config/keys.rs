//! Making a station's key, and handing out a certificate as a file.

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_cms::KeyKind;
use consign_config::keys;
use consign_mime::attachment_disposition;
use serde::Deserialize;
use utoipa::IntoParams;

use super::certificates::{configured, no_such_certificate};
use super::upload::{self, StoredFile};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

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
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<(StatusCode, Json<StoredFile>), Problem> {
    let Owner { name } = arguments.finish()?;
    app.blocking(move |app| Ok((StatusCode::CREATED, Json(make(app, &name, &user.name)?)))).await
}

/// It blocks.
pub(super) fn make(app: &App, name: &str, user: &str) -> Result<StoredFile, Problem> {
    let identity = keys::generate(name, keys::VALIDITY_DAYS_DEFAULT, KeyKind::Rsa2048);
    let identity = identity.map_err(Problem::unprocessable)?;
    let certificate = identity.certificate().x509().to_pem().map_err(Problem::internal)?;
    let key = identity.private_key().private_key_to_pem_pkcs8().map_err(Problem::internal)?;
    let stored = upload::store(app, (name, None), &[certificate, key].concat(), None)?;
    app.audit.record(user, "key_made", &stored.path, Vec::new());
    Ok(stored)
}

/// One certificate as a PEM file, to give to a partner.
#[utoipa::path(get, path = "/certificates/{fingerprint}", params(("fingerprint" = String, Path)),
    responses((status = 200, description = "The certificate", content_type = "application/x-pem-file", body = String)))]
pub(crate) async fn download_certificate(
    State(app): Shared,
    Path(fingerprint): Path<String>,
) -> Result<impl IntoResponse, Problem> {
    let all = app.blocking(|app| Ok(configured(&app.hub.config()))).await?;
    let found = all.into_iter().find(|it| it.facts.fingerprint.eq_ignore_ascii_case(&fingerprint));
    let found = found.ok_or_else(no_such_certificate)?;
    let headers = [
        (header::CONTENT_TYPE, "application/x-pem-file".to_owned()),
        (header::CONTENT_DISPOSITION, attachment_disposition(&format!("{}.crt", found.name))),
    ];
    Ok((headers, found.pem))
}
