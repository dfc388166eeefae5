//! Multipart uploads.

use bytes::Bytes;
use http::{Method, StatusCode};
use quick_xml::escape::partial_escape;
use serde::{Deserialize, Serialize};

use super::request::Request;
use super::{Action, Cause, Client, S3Error};

pub(super) const MARK_HEADER: &str = "x-amz-meta-consign-upload";
/// S3 lists a thousand parts on each, and allows 10,000.
const PART_PAGES_MAX: usize = 100;
/// MinIO abandons a completion midway if it sees the client go, and can then lose the upload without
/// making the object. Go's HTTP server watches for that only once the whole body has been read. MinIO
/// stops reading within 4 KiB of the closing tag, so more blanks than that make it finish.
const PADDING_BYTES: usize = 8 << 10;
/// The ID goes into the log.
const ID_BYTES_MAX: usize = 2048;

/// Part of the writer's resume state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upload {
    pub key: String,
    pub id: String,
    /// Random. The object has it in its metadata.
    pub mark: String,
}

/// The ETags of an upload's parts, in their order.
pub type PartTags = Vec<String>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct InitiateResult {
    upload_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListPartsResult {
    is_truncated: bool,
    #[serde(default)]
    part: Vec<Tagged>,
}

#[derive(Deserialize)]
struct Tagged {
    #[serde(rename = "ETag")]
    etag: String,
}

impl Upload {
    fn request(&self, action: Action, method: Method) -> Request<'_> {
        action.request(method, Some(&self.key)).query("uploadId", &self.id)
    }
}

impl Client {
    /// `headers` are those of the object. A repeat may leave an upload that has no parts.
    pub async fn begin_upload(
        &self,
        key: &str,
        headers: &[(&'static str, String)],
    ) -> Result<Upload, S3Error> {
        let mark = consign_connector::random_token();
        let request = Action::WRITE.request(Method::POST, Some(key)).query("uploads", "");
        let request = headers.iter().fold(request, |it, (name, value)| it.header(name, value));
        let request = request.header(MARK_HEADER, &mark);
        let InitiateResult { upload_id: id } = self.fetch_xml(&request).await?;
        if !(1..=ID_BYTES_MAX).contains(&id.len()) {
            return Err(self.error(&request, Cause::NotS3));
        }
        Ok(Upload { key: key.into(), id, mark })
    }

    /// `number` counts from 1. Returns the part's ETag.
    pub async fn put_part(
        &self,
        upload: &Upload,
        number: u64,
        chunks: Vec<Bytes>,
    ) -> Result<String, S3Error> {
        let request = upload.request(Action::WRITE, Method::PUT);
        let request = request.query("partNumber", &number.to_string()).content(chunks).await;
        let answer = self.exchange_with_retries(&request).await?;
        self.metrics.count_sent(request.content_length() as u64);
        let etag = answer.headers.get("etag").and_then(|it| it.to_str().ok());
        etag.map(str::to_owned).ok_or_else(|| self.error(&request, Cause::NotS3))
    }

    /// Makes the object, unless the key is taken. A store that knows the condition then answers 412.
    pub async fn complete(&self, upload: &Upload, tags: &PartTags) -> Result<(), S3Error> {
        let part = |(number, tag): (u32, &String)| {
            format!(
                "<Part><PartNumber>{number}</PartNumber><ETag>{}</ETag></Part>",
                partial_escape(tag)
            )
        };
        let parts: String = (1..).zip(tags).map(part).collect();
        let padding = " ".repeat(if self.store.is_amazon() { 0 } else { PADDING_BYTES });
        let xml = format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>{padding}");
        let request = upload.request(Action::WRITE, Method::POST);
        let request =
            request.header("content-type", "application/xml").content(vec![xml.into()]).await;
        let answer = self.exchange_on_condition(request.clone(), "if-none-match", "*").await?;
        // The status may be sent before the work is done, and then the body has the error.
        let cause = Cause::of_answer(StatusCode::OK, &answer.headers, &answer.body);
        match quick_xml::de::from_reader::<_, Tagged>(&answer.body[..]) {
            Ok(_) => Ok(()),
            Err(_) if cause.code().is_empty() => Err(self.error(&request, Cause::NotS3)),
            Err(_) => Err(self.error(&request, cause)),
        }
    }

    /// `None` if the upload is gone: it has been completed or aborted.
    pub async fn list_parts(&self, upload: &Upload) -> Result<Option<PartTags>, S3Error> {
        let (request, mut tags) = (upload.request(Action::LIST_PARTS, Method::GET), Vec::new());
        for _ in 0..PART_PAGES_MAX {
            let request = request.clone().query("part-number-marker", &tags.len().to_string());
            let page: ListPartsResult = match self.fetch_xml(&request).await {
                Err(error) if error.cause.code() == "NoSuchUpload" => return Ok(None),
                page => page?,
            };
            tags.extend(page.part.into_iter().map(|part| part.etag));
            if !page.is_truncated {
                return Ok(Some(tags));
            }
        }
        Err(self.error(&request, Cause::NotS3))
    }

    /// Succeeds also if it is gone.
    pub async fn abort(&self, upload: &Upload) -> Result<(), S3Error> {
        match self.exchange_with_retries(&upload.request(Action::ABORT, Method::DELETE)).await {
            Err(error) if !error.has_status(StatusCode::NOT_FOUND) => Err(error),
            _ => Ok(()),
        }
    }
}
