//! The requests to the provider.

use std::time::Duration;

use consign_config::{Endpoint, Oidc, is_fit_for_login};
use openidconnect::{HttpRequest, HttpResponse, SyncHttpClient};
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Proxy, ProxyProtocol};
use url::Url;

const WAIT_MAX: Duration = Duration::from_secs(10);
const ANSWER_BYTES_MAX: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum HttpError {
    #[error("the provider names an address without TLS, {0}")]
    NoTls(String),
    #[error(transparent)]
    Transport(#[from] ureq::Error),
    #[error(transparent)]
    Certificate(#[from] openssl::error::ErrorStack),
}

pub(crate) struct HttpClient(Agent);

fn proxy(Endpoint { url, auth }: &Endpoint) -> Result<Proxy, ureq::Error> {
    let mut proxy = Proxy::builder(ProxyProtocol::Http)
        .host(url.host_str().unwrap_or_default())
        .port(url.port_or_known_default().unwrap_or_default());
    if let Some(auth) = auth {
        proxy = proxy.username(&auth.username).password(auth.password.expose());
    }
    proxy.build()
}

impl HttpClient {
    pub fn new(settings: &Oidc) -> Result<HttpClient, HttpError> {
        let mut authorities = Vec::new();
        for certificate in &settings.ca {
            authorities.push(Certificate::from_der(&certificate.to_der()?).to_owned());
        }
        let roots = match authorities.is_empty() {
            true => RootCerts::PlatformVerifier,
            false => RootCerts::Specific(authorities.into()),
        };
        let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A redirect could take the client's secret elsewhere.
            .max_redirects(0)
            .proxy(settings.proxy.as_ref().map(proxy).transpose()?)
            .user_agent(concat!("consign/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(WAIT_MAX));
        Ok(HttpClient(config.build().new_agent()))
    }
}

impl SyncHttpClient for HttpClient {
    type Error = HttpError;

    fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let address = request.uri().to_string();
        if !Url::parse(&address).is_ok_and(|url| is_fit_for_login(&url)) {
            return Err(HttpError::NoTls(address));
        }
        let response = match request.body().is_empty() {
            true => self.0.run(request.map(drop)),
            false => self.0.run(request),
        };
        let (head, mut body) = response?.into_parts();
        let bytes = body.with_config().limit(ANSWER_BYTES_MAX).read_to_vec()?;
        Ok(HttpResponse::from_parts(head, bytes))
    }
}
