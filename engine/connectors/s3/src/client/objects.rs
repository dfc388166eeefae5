//! Lists, reads and removes objects.

use consign_connector_remote::poller::{Chunks, RemoteFile};
use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::uploads::MARK_HEADER;
use super::{Action, Cause, Client, S3Error};

pub struct Page {
    /// With their names below the prefix.
    pub files: Vec<RemoteFile>,
    pub next: Option<String>,
}

/// What is under a key.
#[derive(Debug, PartialEq, Eq)]
pub enum Head {
    Absent,
    /// With the mark of the upload that made it, if that was ours.
    Present(Option<String>),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListBucketResult {
    // Any other XML would pass for an empty listing without it.
    is_truncated: bool,
    #[serde(default)]
    contents: Vec<Entry>,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    size: u64,
    last_modified: String,
    #[serde(rename = "ETag")]
    etag: Option<String>,
}

impl Client {
    /// The objects directly below the prefix whose names begin with `start`, in the order of their names.
    pub async fn list(
        &self,
        start: &str,
        count: u32,
        token: Option<&str>,
    ) -> Result<Page, S3Error> {
        let location = &self.store.url;
        let mut request = Action::LIST
            .request(Method::GET, None)
            .query("list-type", "2")
            .query("delimiter", "/")
            .query("encoding-type", "url")
            .query("max-keys", &count.to_string())
            .query("prefix", &location.key(start));
        if let Some(token) = token {
            request = request.query("continuation-token", token);
        }
        let result: ListBucketResult = self.fetch_xml(&request).await?;
        let file = |Entry { mut key, size, last_modified, etag }| {
            if result.encoding_type.as_deref() == Some("url") {
                key = percent_decode_str(&key.replace('+', " ")).decode_utf8().ok()?.into_owned();
            }
            let modified = last_modified.parse().map_or(0, jiff::Timestamp::as_millisecond);
            let name = key.strip_prefix(&location.prefix)?.to_owned();
            Some(RemoteFile { name, size, modified, tag: etag.filter(|it| !it.is_empty()) })
        };
        let files = result.contents.into_iter().filter_map(file).collect();
        Ok(Page { files, next: result.next_continuation_token.filter(|_| result.is_truncated) })
    }

    pub async fn head(&self, key: &str) -> Result<Head, S3Error> {
        match self.exchange_with_retries(&Action::LOOK.request(Method::HEAD, Some(key))).await {
            Ok(answer) => {
                let mark = answer.headers.get(MARK_HEADER).and_then(|it| it.to_str().ok());
                Ok(Head::Present(mark.map(str::to_owned)))
            }
            Err(error) if error.has_status(StatusCode::NOT_FOUND) => Ok(Head::Absent),
            Err(error) => Err(error),
        }
    }

    /// A 412 says that the object has another ETag by now.
    pub async fn get(&self, key: &str, etag: Option<&str>, chunks: &Chunks) -> Result<(), S3Error> {
        let mut request = Action::READ.request(Method::GET, Some(key));
        if let Some(etag) = etag {
            request = request.header("if-match", etag);
        }
        let mut response = self.send(&request).await?;
        let sent = response.headers().get("etag").and_then(|it| it.to_str().ok());
        // The store may have ignored the condition.
        if etag.zip(sent).is_some_and(|(it, sent)| it.trim_matches('"') != sent.trim_matches('"')) {
            let cause = Cause::of_answer(StatusCode::PRECONDITION_FAILED, response.headers(), &[]);
            return Err(self.error(&request, cause));
        }
        let fail = |cause| self.error(&request, cause);
        while let Some(chunk) = self.next_chunk(&mut response).await.map_err(fail)? {
            self.metrics.count_received(chunk.len() as u64);
            chunks.send(chunk).await;
        }
        Ok(())
    }

    /// A store that knows the condition answers 412 if the object has another ETag.
    pub async fn delete(&self, key: &str, etag: Option<&str>) -> Result<(), S3Error> {
        let request = Action::REMOVE.request(Method::DELETE, Some(key));
        match etag {
            Some(etag) => self.exchange_on_condition(request, "if-match", etag).await.map(drop),
            None => self.exchange(&request).await.map(drop),
        }
    }
}
