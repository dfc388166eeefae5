//! Makes a client's connection pool, and its source of credentials.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use consign_config::Secret;
use consign_hub::TransferMetrics;
use object_store::aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider};
use object_store::{RetryConfig, StaticCredentialProvider};
use tower::util::MapResultLayer;

use super::error::{Cause, innermost};
use crate::settings::Store;

/// Amazon closes a connection after about 20 s.
const IDLE_TIME_MAX: Duration = Duration::from_secs(15);
const IDLE_CONNECTIONS_MAX: usize = 64;

pub(super) struct Setup {
    pub http: reqwest::Client,
    credentials: AwsCredentialProvider,
}

impl Setup {
    pub async fn new(store: Store, metrics: TransferMetrics) -> Result<Self, Cause> {
        // It reads the system's authorities.
        let make = move || {
            let refused = |error: Box<dyn Error>| Cause::Settings(innermost(&*error));
            let http = pool(&store, metrics).map_err(refused)?;
            Ok(Self { http, credentials: credentials(&store).map_err(refused)? })
        };
        tokio::task::spawn_blocking(make).await.map_err(|it| Cause::Settings(it.to_string()))?
    }

    pub async fn credential(&self, timeout: Duration) -> Result<Arc<AwsCredential>, Cause> {
        let found = tokio::time::timeout(timeout, self.credentials.get_credential()).await;
        let found = found.map_err(|_| Cause::NoRole("no answer".into()))?;
        found.map_err(|error| Cause::NoRole(innermost(&error)))
    }
}

fn pool(store: &Store, metrics: TransferMetrics) -> Result<reqwest::Client, Box<dyn Error>> {
    let count = MapResultLayer::new(move |connection: Result<_, _>| {
        metrics.count_connection(if connection.is_ok() { "opened" } else { "failed" });
        connection
    });
    let mut builder = reqwest::Client::builder()
        .user_agent("consign")
        .http1_only()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .tls_version_min(reqwest::tls::Version::TLS_1_2)
        .connect_timeout(store.connect_timeout)
        .connector_layer(count)
        .pool_idle_timeout(IDLE_TIME_MAX)
        .pool_max_idle_per_host(IDLE_CONNECTIONS_MAX);
    if let Some(endpoint) = &store.proxy {
        let mut proxy = reqwest::Proxy::all(endpoint.url.clone())?;
        if let Some(login) = &endpoint.auth {
            proxy = proxy.basic_auth(&login.username, login.password.expose());
        }
        builder = builder.proxy(proxy);
    }
    if !store.tls.ca.is_empty() {
        let mut authorities = Vec::new();
        for certificate in &store.tls.ca {
            authorities.push(reqwest::Certificate::from_der(&certificate.to_der()?)?);
        }
        builder = builder.tls_certs_only(authorities);
    }
    Ok(builder.build()?)
}

fn credentials(store: &Store) -> Result<AwsCredentialProvider, Box<dyn Error>> {
    // Only this builder ever asks the cloud's metadata address.
    if store.use_role {
        let builder = AmazonS3Builder::from_env()
            .with_bucket_name(&store.url.bucket)
            .with_region(store.region.as_str())
            .with_retry(RetryConfig { max_retries: 1, ..RetryConfig::default() })
            .with_crypto_provider(Arc::new(consign_s3_signing::OpenSsl));
        return Ok(builder.build()?.credentials().clone());
    }
    let text = |secret: &Option<Secret>| secret.as_ref().map(|it| it.expose().trim().to_owned());
    Ok(Arc::new(StaticCredentialProvider::new(AwsCredential {
        key_id: text(&store.access_key).unwrap_or_default(),
        secret_key: text(&store.secret_key).unwrap_or_default(),
        token: text(&store.session_token),
    })))
}
