//! An S3 client from the usual `AWS_*` variables.

use std::sync::Arc;
use std::time::Duration;

use consign_s3_signing::OpenSsl;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{BackoffConfig, Certificate, ClientConfigKey, ClientOptions, RetryConfig};

use crate::error::{BlobError, describe};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Without a byte in answer. That includes the time to send one part.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// A sender waits meanwhile, and has retries of its own.
const RETRY_TIME: Duration = Duration::from_secs(5);
const RETRIES_MAX: usize = 3;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn client(bucket: &str) -> Result<AmazonS3, BlobError> {
    let refuse = |text: &str| Err(BlobError::Settings(text.into()));
    let builder = AmazonS3Builder::from_env();
    let has = |key| builder.get_config_value(&key).is_some();
    let has_credentials = has(Key::AccessKeyId)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
        || has(Key::ContainerCredentialsRelativeUri)
        || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile);
    // The client would otherwise ask the cloud's metadata address, which may be anybody's.
    if !has_credentials && variable("AWS_EC2_METADATA_DISABLED").as_deref() != Some("false") {
        return refuse(
            "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for an \
             EC2 instance's role AWS_EC2_METADATA_DISABLED=false",
        );
    }
    let endpoint =
        [Key::S3Endpoint, Key::Endpoint].iter().find_map(|it| builder.get_config_value(it));
    let allow_http = builder.get_config_value(&Key::Client(ClientConfigKey::AllowHttp));
    let allows_http = allow_http.is_some_and(|it| it == "1" || it.eq_ignore_ascii_case("true"));
    match endpoint.map(|it| url::Url::parse(&it)) {
        Some(Ok(url)) if url.scheme() == "http" && !allows_http => {
            return refuse("AWS_ENDPOINT_URL has no TLS; use https://, or set AWS_ALLOW_HTTP=true");
        }
        Some(Ok(url)) if ["http", "https"].contains(&url.scheme()) => {}
        Some(_) => return refuse("write AWS_ENDPOINT_URL as https://HOST:PORT"),
        None => {}
    }
    let mut options = ClientOptions::new()
        .with_allow_http(allows_http)
        .with_connect_timeout(CONNECT_TIMEOUT)
        .with_timeout_disabled()
        .with_read_timeout(READ_TIMEOUT);
    if let Some(file) = variable("AWS_CA_BUNDLE") {
        let read =
            std::fs::read(&file).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
        let Some(authorities) = read.filter(|found| !found.is_empty()) else {
            return refuse(&format!("AWS_CA_BUNDLE names {file}, which is no readable PEM file"));
        };
        options = authorities.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    let backoff = BackoffConfig::default();
    builder
        .with_bucket_name(bucket)
        .with_client_options(options)
        .with_retry(RetryConfig { backoff, max_retries: RETRIES_MAX, retry_timeout: RETRY_TIME })
        .with_crypto_provider(Arc::new(OpenSsl))
        .build()
        .map_err(|error| {
            BlobError::Settings(format!("{}; check the AWS_* variables", describe(&error)))
        })
}
