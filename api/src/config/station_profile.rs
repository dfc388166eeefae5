//! What a new partner needs to know about one of our stations, as one file.

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use consign_config::{Config, SourceKind, Station};
use consign_mime::attachment_disposition;

use super::certificates::{CertificateInfo, CertificateState, of_station};
use crate::app::Shared;
use crate::problem::Problem;

fn describe(config: &Config, station: &Station) -> String {
    let mut lines = vec![format!("AS2 ID: {}", station.as2_id)];
    for source in config.sources.values().filter(|source| source.enabled) {
        let SourceKind::As2Receiver(receiver) = &source.kind else { continue };
        lines.push(match receiver.url() {
            Some(url) => format!("URL: {url}"),
            None => format!("URL: not known until source {} has a `public_url`", source.name),
        });
    }
    for CertificateInfo { state, from, facts, pem, .. } in of_station(station) {
        let note = match state {
            CertificateState::Signing => "which we sign with".to_owned(),
            CertificateState::Scheduled => format!("which we sign with from {}", from.0),
            CertificateState::Standby => "which we will sign with; please add it now".to_owned(),
            // A partner that took it up would keep it from being retired.
            _ => continue,
        };
        let (until, fingerprint) = (facts.not_after.0, facts.fingerprint);
        lines.push(format!("\nCertificate {note}\nValid until {until}\nSHA-256: {fingerprint}"));
        lines.push(pem);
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
        let station = super::station(&config, &name)?;
        let file = attachment_disposition(&format!("{name}-profile.txt"));
        Ok(([(header::CONTENT_DISPOSITION, file)], describe(&config, station)))
    })
    .await
}
