//! A request's body as the documents of a new message.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use consign_mime::Parameterized;
use consign_operations::Operations;
use consign_operations::messages::{DocumentLabel, DocumentPiece, DocumentStream};
use futures_lite::StreamExt;

use crate::form::Form;
use crate::problem::Problem;

const SILENCE_MAX: Duration = Duration::from_secs(60);

async fn next_chunk(chunks: &mut axum::body::BodyDataStream) -> Result<Option<Bytes>, Problem> {
    let silence =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body stopped coming; nothing is stored");
    let chunk = tokio::time::timeout(SILENCE_MAX, chunks.try_next()).await.map_err(silence)?;
    chunk.map_err(|error| {
        Problem::bad_request(format_args!("the body is incomplete ({error}); nothing is stored"))
    })
}

fn check_size(size: u64, size_max: u64) -> Result<(), Problem> {
    match size > size_max {
        true => Err(Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format_args!(
                "the body is over the limit of {size_max} bytes; raise `max_size` under [api]"
            ),
        )),
        false => Ok(()),
    }
}

/// Each file of a form is a document. Any other body is one document.
pub(crate) struct RequestDocuments {
    headers: HeaderMap,
    chunks: BodyDataStream,
    announced: u64,
    size: u64,
    size_max: u64,
    has_started: bool,
    form: Option<Form>,
}

impl RequestDocuments {
    pub fn new(ops: &Operations, headers: HeaderMap, body: Body) -> RequestDocuments {
        RequestDocuments {
            headers,
            announced: body.size_hint().lower(),
            chunks: body.into_data_stream(),
            size: 0,
            size_max: ops.hub().config().api.max_size,
            has_started: false,
            form: None,
        }
    }

    /// Reads the headers, which say whether the body is a form.
    fn start(&mut self) -> Result<Vec<DocumentPiece>, Problem> {
        self.has_started = true;
        if self.headers.get(header::CONTENT_ENCODING).is_some_and(|it| it != "identity") {
            let detail = "the body is stored as it comes, so send it without a Content-Encoding";
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        }
        let given =
            self.headers.get(header::CONTENT_TYPE).map(|it| String::from_utf8_lossy(it.as_bytes()));
        let media_type = Parameterized::parse(given.as_deref().unwrap_or_default());
        let content_type = match media_type.value() {
            "multipart/form-data" => {
                self.form = Some(Form::new(&media_type)?);
                return Ok(Vec::new());
            }
            // curl calls any body this unless it is told otherwise.
            "" | "application/x-www-form-urlencoded" => None,
            _ => given.map(Into::into),
        };
        Ok(vec![DocumentPiece::Start(DocumentLabel { file_name: None, content_type })])
    }
}

impl DocumentStream for RequestDocuments {
    type Error = Problem;

    fn announced_size(&self) -> Result<u64, Problem> {
        check_size(self.announced, self.size_max)?;
        Ok(self.announced)
    }

    async fn next(&mut self) -> Result<Option<Vec<DocumentPiece>>, Problem> {
        if !self.has_started {
            return self.start().map(Some);
        }
        let Some(chunk) = next_chunk(&mut self.chunks).await? else {
            self.form.take().map_or(Ok(()), Form::finish)?;
            return Ok(None);
        };
        self.size += chunk.len() as u64;
        check_size(self.size, self.size_max)?;
        Ok(Some(match &mut self.form {
            Some(form) => form.push(&chunk)?,
            None => vec![DocumentPiece::Data(chunk)],
        }))
    }
}
