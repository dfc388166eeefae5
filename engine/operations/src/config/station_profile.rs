//! What a new partner needs to know about one of our stations, as one file.

use std::sync::Arc;

use consign_answers::{CertificateInfo, CertificateState};
use consign_config::{Config, Station};

use super::certificates::{find_station, station_certificates};
use crate::Operations;
use crate::error::Error;

fn describe(config: &Config, station: &Station) -> String {
    let mut lines = vec![format!("AS2 ID: {}", station.as2_id)];
    for source in config.sources.values().filter(|source| source.enabled) {
        let Some(address) = source.settings.as2_address() else { continue };
        lines.push(match address.url {
            Some(url) => format!("URL: {url}"),
            None => format!("URL: not known until source {} has a `public_url`", source.name),
        });
    }
    for CertificateInfo { state, from, facts, pem, .. } in station_certificates(station) {
        let note = match state {
            CertificateState::Signing => "which we sign with".to_owned(),
            CertificateState::Encrypting => "which you encrypt to".to_owned(),
            CertificateState::Scheduled => format!("which we sign with from {}", from.0),
            CertificateState::Standby => "which we will sign with; please add it now".to_owned(),
            // An old certificate is left out: a partner that began to use it would delay its retirement.
            _ => continue,
        };
        let until = facts.not_after.0;
        let fingerprint = facts.fingerprint;
        lines.push(format!("\nCertificate {note}\nValid until {until}\nSHA-256: {fingerprint}"));
        lines.push(pem);
    }
    lines.join("\n")
}

/// A station's AS2 ID, URLs and certificates as text, to give to a partner.
pub async fn station_profile(ops: &Arc<Operations>, name: String) -> Result<String, Error> {
    ops.blocking(move |ops| {
        let config = ops.hub.config();
        Ok(describe(&config, find_station(&config, &name)?))
    })
    .await
}
