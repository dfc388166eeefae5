//! Streams a request's body, or another message's documents, into a new message's parts.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use consign_connectors::UNKNOWN_TYPE;
use consign_log::{Facts, MessageId, Part};
use consign_mime::Parameterized;
use consign_runtime::{Describer, Hub, HubError, SpoolError, Upload};
use futures_lite::StreamExt;

use super::form::{Form, Piece};
use crate::problem::Problem;

const PARTS_MAX: usize = 100;
const TEXT_BYTES_MAX: usize = 1024;
const SILENCE_MAX: Duration = Duration::from_secs(60);

/// What is known of a document before its bytes come.
#[derive(Default)]
pub(super) struct Label {
    pub file_name: Option<String>,
    pub content_type: Option<String>,
}

/// The parts that are complete are in `facts`, also after an error.
struct Collector<'a> {
    hub: &'a Hub,
    id: MessageId,
    facts: &'a mut Facts,
    /// Those that were there before do not count against the limit.
    parts_max: usize,
    current: Option<(Label, Upload, Describer)>,
}

/// For values that go on into headers, file names and the history.
pub(crate) fn check_text(name: &str, text: Option<&str>) -> Result<(), Problem> {
    match text.is_some_and(|text| text.len() > TEXT_BYTES_MAX || text.contains(char::is_control)) {
        true => Err(Problem::unprocessable(format_args!(
            "`{name}` must be one line of at most {TEXT_BYTES_MAX} bytes"
        ))),
        false => Ok(()),
    }
}

/// A form's files each become a part. Any other body is one part, and `label` fills in what the
/// request does not say of it.
pub(super) async fn collect(
    hub: &Hub,
    id: MessageId,
    facts: &mut Facts,
    (headers, body): (&HeaderMap, Body),
    mut label: Label,
) -> Result<(), Problem> {
    let size_max = hub.config().api.max_size;
    let announced = body.size_hint().lower();
    check_size(announced, size_max)?;
    if hub.is_draining() {
        return Err(HubError::Stopping.into());
    } else if !hub.has_space_for(announced) {
        return Err(SpoolError::LowSpace.into());
    }
    if headers.get(header::CONTENT_ENCODING).is_some_and(|it| it != "identity") {
        let detail = "the body is stored as it comes, so send it without a Content-Encoding";
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
    }
    let given = headers.get(header::CONTENT_TYPE).map(|it| String::from_utf8_lossy(it.as_bytes()));
    let media_type = Parameterized::parse(given.as_deref().unwrap_or_default());
    let mut form = (media_type.value() == "multipart/form-data")
        .then(|| Form::new(&media_type))
        .transpose()?;
    let mut collector = Collector::new(hub, id, facts);
    if form.is_none() {
        // curl calls any body this unless it is told otherwise.
        if !matches!(media_type.value(), "" | "application/x-www-form-urlencoded") {
            label.content_type = given.map(Into::into);
        }
        collector.take(Piece::Start(label)).await?;
    }
    let (mut chunks, mut size) = (body.into_data_stream(), 0);
    while let Some(chunk) = next_chunk(&mut chunks).await? {
        size += chunk.len() as u64;
        check_size(size, size_max)?;
        let pieces = match &mut form {
            Some(form) => form.push(&chunk)?,
            None => vec![Piece::Data(chunk)],
        };
        for piece in pieces {
            collector.take(piece).await?;
        }
    }
    form.map_or(Ok(()), Form::finish)?;
    collector.end_part().await
}

/// Adds copies of these parts of the message `owner`. Content cannot be shared, since retention
/// removes it with its message.
pub(super) async fn copy(
    hub: &Hub,
    id: MessageId,
    facts: &mut Facts,
    owner: MessageId,
    parts: &[Part],
) -> Result<(), Problem> {
    let mut collector = Collector::new(hub, id, facts);
    for Part { file_name, content_type, content, .. } in parts {
        collector.start_part(Label {
            file_name: file_name.clone(),
            content_type: Some(content_type.clone()),
        });
        let chunks = hub.read(owner, vec![content.clone()]).await?;
        while let Ok(chunk) = chunks.recv().await {
            collector.take(Piece::Data(chunk?)).await?;
        }
        collector.end_part().await?;
        // A stop ends the chunks early, with no error among them.
        if collector.facts.parts.last().is_none_or(|copy| copy.content.len() != content.len()) {
            return Err(HubError::Stopping.into());
        }
    }
    Ok(())
}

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

impl<'a> Collector<'a> {
    fn new(hub: &'a Hub, id: MessageId, facts: &'a mut Facts) -> Self {
        Self { hub, id, parts_max: facts.parts.len() + PARTS_MAX, facts, current: None }
    }

    async fn take(&mut self, piece: Piece) -> Result<(), Problem> {
        match (piece, &mut self.current) {
            (Piece::Start(label), _) => {
                self.end_part().await?;
                check_text("file_name", label.file_name.as_deref())?;
                check_text("Content-Type", label.content_type.as_deref())?;
                if self.facts.parts.len() == self.parts_max {
                    return Err(Problem::unprocessable(format_args!(
                        "a message holds at most {PARTS_MAX} files"
                    )));
                }
                self.start_part(label);
            }
            (Piece::Data(bytes), Some((_, upload, describer))) => {
                describer.push(&bytes);
                upload.write(bytes).await?;
            }
            (Piece::Data(_), None) => {}
        }
        Ok(())
    }

    fn start_part(&mut self, label: Label) {
        self.current = Some((label, self.hub.upload(self.id), Describer::default()));
    }

    async fn end_part(&mut self) -> Result<(), Problem> {
        let Some((label, upload, describer)) = self.current.take() else { return Ok(()) };
        let content_type = label.content_type.unwrap_or_else(|| UNKNOWN_TYPE.into());
        let content = upload.finish().await?;
        let part =
            describer.finish(label.file_name, content_type, content, &mut self.facts.identifiers);
        self.facts.parts.push(part);
        Ok(())
    }
}
