//! What a new partner needs to know about one of our stations, as one file.

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use consign_config::{Config, SourceKind, Station};
use consign_mime::attachment_disposition;

use super::certificates::configured;
use crate::app::Shared;
use crate::problem::{Problem, choices};

fn describe(config: &Config, station: &Station) -> String {
    let mut lines = vec![format!("AS2 ID: {}", station.as2_id)];
    for source in config.sources.values().filter(|source| source.enabled) {
        let SourceKind::As2Receiver(receiver) = &source.kind else { continue };
        lines.push(match receiver.url() {
            Some(url) => format!("URL: {url}"),
            None => format!("URL: not known until source {} has a `public_url`", source.name),
        });
    }
    for certificate in configured(config) {
        if certificate.role == "station" && certificate.name == station.name {
            let (until, fingerprint) = (certificate.not_after.0, certificate.fingerprint);
            lines.push(format!("\nCertificate, valid until {until}\nSHA-256: {fingerprint}"));
            lines.push(certificate.pem);
        }
    }
    lines.join("\n")
}

/// A station's AS2 ID, URLs and certificates as text, to give to a partner.
#[utoipa::path(get, path = "/stations/{name}/profile", params(("name" = String, Path)),
    responses((status = 200, description = "The profile", content_type = "text/plain", body = String)))]
pub(crate) async fn download_station_profile(
    State(app): Shared,
    Path(name): Path<String>,
) -> Result<impl IntoResponse, Problem> {
    app.blocking(move |app| {
        let config = app.hub.config();
        let station = config.stations.get(name.as_str()).ok_or_else(|| {
            let names = choices(config.stations.keys());
            Problem::not_found(format_args!(
                "there is no station `{name}`; the choices are {names}"
            ))
        })?;
        let file = attachment_disposition(&format!("{name}-profile.txt"));
        Ok(([(header::CONTENT_DISPOSITION, file)], describe(&config, station)))
    })
    .await
}
