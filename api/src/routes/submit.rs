//! New messages and corrected copies.

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{BoxError, Extension, Json};
use consign_answers::{MessageDetail, MessageId, PostedMessages};
use consign_operations::messages::{self, Correction, Envelope, Posted, Submitted, SubmittedFile};
use futures_lite::{StreamExt, stream};

use crate::app::Scoped;
use crate::auth::Caller;
use crate::octets::Octets;
use crate::problem::Problem;
use crate::upload::RequestDocuments;

/// Takes a document in. The answer comes once the message and its deliveries are durable.
///
/// The body is the document. A `multipart/form-data` body makes one message of all its files.
/// With `to={edi_receiver}` each interchange becomes a message, and the answer lists them as `items`.
#[utoipa::path(post, path = "/messages",
    params(Envelope, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "A request that repeats this key, the parties and the content gets the first one's message")),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "The message, or those of a file that was split", body = PostedMessages)))]
pub(crate) async fn post_message(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Query(envelope): Query<Envelope>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let key = headers
        .get("idempotency-key")
        .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    let documents = RequestDocuments::new(&ops, headers, body);
    Ok(match messages::submit_message(&ops, user, envelope, key, documents).await? {
        Posted::Message(message) => created(*message),
        Posted::File(file) => created_from_file(file),
    })
}

/// Streams `{"items": […]}`, since a file can have many thousands of messages.
fn created_from_file(file: SubmittedFile) -> Response {
    let replayed = file.is_repeat.then_some([("idempotent-replayed", "true")]);
    let pages = stream::try_unfold((file, ""), |(mut file, mut separator)| async move {
        let Some(page) = file.next_page().await? else { return Ok(None) };
        let mut json = Vec::new();
        for message in page {
            json.extend_from_slice(std::mem::replace(&mut separator, ",").as_bytes());
            serde_json::to_writer(&mut json, &message)?;
        }
        Ok::<_, BoxError>(Some((Bytes::from(json), (file, separator))))
    });
    let text = |text| stream::once(Ok(Bytes::from_static(text)));
    let body = Body::from_stream(text(b"{\"items\":[").chain(pages).chain(text(b"]}")));
    let json = [(header::CONTENT_TYPE, "application/json")];
    (StatusCode::CREATED, json, replayed, body).into_response()
}

fn created(Submitted { message, is_repeat }: Submitted) -> Response {
    let location = [(header::LOCATION, format!("/api/v1/messages/{}", message.message.id.0))];
    let replayed = is_repeat.then_some([("idempotent-replayed", "true")]);
    (StatusCode::CREATED, location, replayed, Json(message)).into_response()
}

/// Submits a corrected copy, which takes the original's place in its queues. The original's content
/// is never altered.
#[utoipa::path(post, path = "/messages/{id}/replace", params(("id" = MessageId, Path), Correction),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "The copy", body = MessageDetail)))]
pub(crate) async fn replace_message(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(MessageId(original)): Path<MessageId>,
    Query(correction): Query<Correction>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let documents = RequestDocuments::new(&ops, headers, body);
    Ok(created(messages::replace_message(&ops, user, original, correction, documents).await?))
}
