//! The S3 requests that the connectors make. All of this runs on the `remote` threads.
//!
//! object_store finds the credentials and signs. Its own requests would not do: they cannot complete
//! an upload or remove an object on a condition, nor list an upload's parts, and one key with a control
//! character fails a whole listing.

mod error;
mod objects;
mod request;
mod setup;
mod uploads;

use std::sync::Arc;
use std::time::Duration;

use consign_hub::TransferMetrics;
use http::{Method, StatusCode};
use object_store::aws::AwsAuthorizer;
use object_store::client::HttpRequestBody;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, OnceCell};
use tokio::time::{sleep, timeout};

pub use self::error::{Cause, S3Error};
pub use self::objects::Head;
use self::request::Request;
use self::setup::Setup;
pub use self::uploads::{PartTags, Upload};
use crate::settings::Store;

/// For a request that is safe to repeat, after a cut connection or a 5xx.
const RETRY_WAITS: [Duration; 3] =
    [Duration::from_millis(20), Duration::from_millis(200), Duration::from_secs(1)];
/// Of an answer other than an object's content. A page of the longest keys has less.
const ANSWER_BYTES_MAX: usize = 4 << 20;
/// Such an answer may take so many times `timeout`. Amazon sends blanks while it joins the parts.
const ANSWER_TIMEOUTS_MAX: u32 = 10;

pub struct Client {
    pub store: Store,
    pub bucket_url: String,
    metrics: TransferMetrics,
    setup: OnceCell<Setup>,
}

/// A successful answer that has been read to its end.
struct Answer {
    headers: http::HeaderMap,
    body: Vec<u8>,
}

impl Client {
    pub fn new(store: &Store, metrics: TransferMetrics) -> Self {
        let bucket_url = store.bucket_url();
        Self { store: store.clone(), bucket_url, metrics, setup: OnceCell::new() }
    }

    /// Sends it once, and gives the head of a successful answer.
    async fn send(&self, request: &Request<'_>) -> Result<reqwest::Response, S3Error> {
        let fail = |cause| self.error(request, cause);
        let make = || Setup::new(self.store.clone(), self.metrics.clone());
        let setup = self.setup.get_or_try_init(make).await.map_err(fail)?;
        let credential = setup.credential(self.store.timeout).await.map_err(fail)?;
        let sign = || -> Result<_, Box<dyn std::error::Error>> {
            let mut head = request.head(&self.bucket_url).body(HttpRequestBody::empty())?;
            AwsAuthorizer::new(&credential, "s3", &self.store.region)
                .with_crypto(&consign_s3_signing::OpenSsl)
                .try_authorize(&mut head, Some(&request.sha256))?;
            Ok(head.into_parts().0)
        };
        let head = sign().map_err(|error| fail(Cause::Settings(error.to_string())))?;
        let progress = Arc::new(Notify::new());
        let mut builder =
            setup.http.request(head.method, head.uri.to_string()).headers(head.headers);
        if request.has_body() {
            builder = builder.body(request.body(progress.clone()));
        }
        let mut sending = std::pin::pin!(builder.send());
        let mut response = loop {
            tokio::select! {
                sent = &mut sending => break sent.map_err(|error| fail(error.into()))?,
                () = progress.notified() => {}
                () = sleep(self.store.timeout) => return Err(fail(Cause::Timeout)),
            }
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = self.read_all(&mut response).await.map_err(fail)?;
        let cause = Cause::of_answer(status, response.headers(), &body);
        if cause.is_refused_login() {
            self.metrics.count_login("refused");
        }
        Err(fail(cause))
    }

    /// Sends it once.
    async fn exchange(&self, request: &Request<'_>) -> Result<Answer, S3Error> {
        let mut response = self.send(request).await?;
        let body = self.read_all(&mut response).await.map_err(|it| self.error(request, it))?;
        Ok(Answer { headers: std::mem::take(response.headers_mut()), body })
    }

    /// For a request that is safe to repeat.
    async fn exchange_with_retries(&self, request: &Request<'_>) -> Result<Answer, S3Error> {
        for wait in RETRY_WAITS {
            match self.exchange(request).await {
                Err(error) if error.cause.may_pass_soon() => sleep(wait).await,
                other => return other,
            }
        }
        self.exchange(request).await
    }

    /// Sends it once with the header, and again without if the store says that it has no such feature.
    async fn exchange_on_condition(
        &self,
        request: Request<'_>,
        name: &'static str,
        value: &str,
    ) -> Result<Answer, S3Error> {
        match self.exchange(&request.clone().header(name, value)).await {
            Err(error) if error.has_status(StatusCode::NOT_IMPLEMENTED) => {
                self.exchange(&request).await
            }
            other => other,
        }
    }

    async fn fetch_xml<T: DeserializeOwned>(&self, request: &Request<'_>) -> Result<T, S3Error> {
        let answer = self.exchange_with_retries(request).await?;
        quick_xml::de::from_reader(&answer.body[..]).map_err(|_| self.error(request, Cause::NotS3))
    }

    async fn next_chunk(
        &self,
        response: &mut reqwest::Response,
    ) -> Result<Option<bytes::Bytes>, Cause> {
        Ok(timeout(self.store.timeout, response.chunk()).await.map_err(|_| Cause::Timeout)??)
    }

    async fn read_all(&self, response: &mut reqwest::Response) -> Result<Vec<u8>, Cause> {
        let read = async {
            let mut body = Vec::new();
            while let Some(chunk) = self.next_chunk(response).await? {
                body.extend_from_slice(&chunk);
                if body.len() > ANSWER_BYTES_MAX {
                    return Err(Cause::NotS3);
                }
            }
            Ok(body)
        };
        timeout(ANSWER_TIMEOUTS_MAX * self.store.timeout, read).await.map_err(|_| Cause::Timeout)?
    }

    fn error(&self, request: &Request<'_>, cause: Cause) -> S3Error {
        let url = self.store.url.url_of(request.key.unwrap_or(&self.store.url.prefix));
        S3Error { cause, action: request.action, url, server: self.server() }
    }

    /// Scheme, host and port.
    pub fn server(&self) -> String {
        let origin =
            url::Url::parse(&self.bucket_url).map(|url| url.origin().ascii_serialization());
        origin.unwrap_or_else(|_| self.bucket_url.clone())
    }
}

/// What a request is for, and the permission that it needs.
#[derive(Debug, Clone, Copy)]
pub struct Action {
    verb: &'static str,
    permission: &'static str,
}

impl Action {
    const LIST: Self = Self { verb: "list", permission: "s3:ListBucket" };
    const READ: Self = Self { verb: "read", permission: "s3:GetObject" };
    const LOOK: Self = Self { verb: "look for", permission: "s3:GetObject and s3:ListBucket" };
    const REMOVE: Self = Self { verb: "remove", permission: "s3:DeleteObject" };
    const WRITE: Self = Self { verb: "write", permission: "s3:PutObject" };
    const ABORT: Self = Self { verb: "abort the upload of", permission: "s3:AbortMultipartUpload" };
    const LIST_PARTS: Self =
        Self { verb: "look at the upload of", permission: "s3:ListMultipartUploadParts" };

    /// Without a key, it is about the bucket.
    fn request(self, method: Method, key: Option<&str>) -> Request<'_> {
        Request::new(self, method, key)
    }
}
