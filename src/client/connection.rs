//! The options that say where the hub is and who is asking.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use consign_config::keys::{KeyFile, KeyFileError};
use consign_config::{Secret, TlsIdentity};
use consign_net::tls::{ClientTls, Identity, Trust};
use openssl::x509::X509;
use ureq::Agent;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, TcpConnector};
use url::Url;

use super::tls::TlsConnector;

const CONNECT_WAIT_MAX: Duration = Duration::from_secs(10);
/// Long enough for the hub to sync the largest document.
pub(super) const SILENCE_MAX: Duration = Duration::from_secs(300);

/// Blocks, and keeps its connection between calls.
pub struct Client {
    pub(super) agent: Agent,
    pub(super) base: Url,
    pub(super) token: String,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The address of the hub's API
    #[arg(long, global = true, env = "CONSIGN_URL", default_value = "http://127.0.0.1:4081")]
    #[arg(hide_env_values = true)]
    url: String,
    /// An API token [default: CONSIGN_ADMIN_TOKEN]
    #[arg(long, global = true, env = "CONSIGN_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Authorities to trust for HTTPS, in place of the system's; or the hub's own certificate
    #[arg(long, global = true, env = "CONSIGN_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A TLS client certificate with its key, as PEM or PKCS#12; CONSIGN_KEY_PASSWORD opens it
    #[arg(long, global = true, env = "CONSIGN_CLIENT_CERT", value_name = "FILE")]
    client_cert: Option<PathBuf>,
}

impl Connection {
    /// Checks the options; the first call connects.
    pub fn client(&self) -> anyhow::Result<Client> {
        let tokens = [self.token.clone(), std::env::var("CONSIGN_ADMIN_TOKEN").ok()];
        let token = tokens.into_iter().flatten().find(|token| !token.trim().is_empty());
        let token = token.context(
            "no token is given; set CONSIGN_TOKEN, or the CONSIGN_ADMIN_TOKEN that the hub runs with",
        )?;
        let base = base_url(&self.url)?;
        let trusted = self.ca.as_deref().map(certificates).transpose()?.unwrap_or_default();
        let ours = self.client_cert.as_deref().map(identity).transpose()?;
        let ours = ours.as_ref().map(|TlsIdentity { certificate, chain, private_key }| Identity {
            certificate,
            chain,
            private_key,
        });
        // Reading the system's authorities takes a moment, which plain HTTP is spared.
        let tls = (base.scheme() == "https").then(|| ClientTls::new(Trust::of(&trusted), ours));
        Client::new(base, &token, tls.transpose()?)
    }
}

impl Client {
    /// For a hub that serves plain HTTP.
    pub fn plain(url: &str, token: &str) -> anyhow::Result<Client> {
        Client::new(base_url(url)?, token, None)
    }

    fn new(base: Url, token: &str, tls: Option<ClientTls>) -> anyhow::Result<Client> {
        let token = token.trim().to_owned();
        let is_printable = token.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        ensure!(is_printable, "the token has characters that no token has; copy it again");
        let settings = Agent::config_builder()
            .http_status_as_error(false)
            // The token goes to the address that was given and to no other.
            .max_redirects(0)
            .proxy(None)
            .user_agent(concat!("consign/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_WAIT_MAX))
            .timeout_await_100(Some(CONNECT_WAIT_MAX))
            .timeout_per_write(Some(SILENCE_MAX));
        let agent = match tls {
            Some(tls) => {
                let connector = ().chain(TcpConnector::default()).chain(TlsConnector(tls));
                Agent::with_parts(settings.build(), connector, DefaultResolver::default())
            }
            None => settings.build().new_agent(),
        };
        Ok(Client { agent, base, token })
    }
}

/// Takes the console's address or the API's, and keeps the path that a reverse proxy adds.
fn base_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.context("--url or CONSIGN_URL must read like http://127.0.0.1:4081")?;
    ensure!(url.password().is_none(), "the URL holds a password; the hub takes a --token instead");
    let prefix = url.path().trim_end_matches('/').trim_end_matches("/api/v1");
    url.set_path(&format!("{prefix}/api/v1"));
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

fn certificates(path: &Path) -> anyhow::Result<Vec<X509>> {
    KeyFile::read(path, None)
        .and_then(|file| Ok(file.certificates()?.to_vec()))
        .map_err(naming(path))
}

fn identity(path: &Path) -> anyhow::Result<TlsIdentity> {
    let password = std::env::var("CONSIGN_KEY_PASSWORD").ok().map(Secret::new);
    let file = KeyFile::read(path, password.as_ref()).map_err(naming(path))?;
    let mut chain = file.certificates().map_err(naming(path))?.to_vec();
    let identity = file.into_identity(&chain).map_err(naming(path))?;
    let certificate = identity.certificate().x509().to_owned();
    chain.retain(|link| *link != certificate);
    Ok(TlsIdentity { certificate, chain, private_key: identity.private_key().to_owned() })
}

fn naming(path: &Path) -> impl Fn(KeyFileError) -> anyhow::Error {
    move |error| anyhow!("{} {error}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_form_of_the_address_leads_to_the_api() {
        for (given, expected) in [
            ("http://hub:4081", "http://hub:4081/api/v1"),
            (" http://hub:4081/#/messages ", "http://hub:4081/api/v1"),
            ("HTTPS://hub/api/v1/", "https://hub/api/v1"),
            ("https://hub/edi/", "https://hub/edi/api/v1"),
        ] {
            assert_eq!(base_url(given).unwrap().as_str(), expected);
        }
        for given in ["", "hub:4081", "ftp://hub", "http://user:secret@hub"] {
            assert!(!base_url(given).unwrap_err().to_string().contains("secret"));
        }
    }
}
