//! One post to the webhook.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use consign_config::{Endpoint, is_loopback};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

use crate::wording::NoticeBody;

const WAIT_MAX: Duration = Duration::from_secs(30);

pub(crate) fn post(endpoint: &Endpoint, report: &NoticeBody) -> anyhow::Result<()> {
    let is_local = endpoint.url.host_str().is_some_and(is_loopback);
    let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).disable_verification(is_local);
    let settings = Agent::config_builder()
        .tls_config(tls.root_certs(RootCerts::PlatformVerifier).build())
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(None)
        .user_agent(concat!("consign/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(WAIT_MAX));
    let mut request = settings.build().new_agent().post(endpoint.url.as_str());
    if let Some(auth) = &endpoint.auth {
        request = request.header("Authorization", auth.header_value().expose());
    }
    let sent = request.content_type("application/json").send(serde_json::to_vec(report)?);
    let response = sent.map_err(|error| match error {
        // It would quote the path, which is often the password.
        ureq::Error::BadUri(_) => anyhow!("its URL is not usable; correct `webhook`"),
        error => anyhow!("{error}"),
    })?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    Ok(())
}
