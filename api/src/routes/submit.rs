//! New messages and corrected copies.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_answers::{MessageDetail, MessageId};
use consign_operations::messages::{self, Correction, Envelope, Submitted};

use crate::app::Shared;
use crate::auth::Caller;
use crate::octets::Octets;
use crate::problem::Problem;
use crate::upload::RequestDocuments;

/// Takes a document in. The answer comes once the message and its deliveries are durable.
///
/// The body is the document. A `multipart/form-data` body makes one message of all its files.
#[utoipa::path(post, path = "/messages",
    params(Envelope, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "A request that repeats this key, the parties and the content gets the first one's message")),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "The message", body = MessageDetail)))]
pub(crate) async fn post_message(
    State(ops): Shared,
    Extension(user): Caller,
    Query(envelope): Query<Envelope>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let key = headers
        .get("idempotency-key")
        .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    let documents = RequestDocuments::new(&ops, headers, body);
    Ok(created(messages::submit_message(&ops, user, envelope, key, documents).await?))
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
    State(ops): Shared,
    Extension(user): Caller,
    Path(MessageId(original)): Path<MessageId>,
    Query(correction): Query<Correction>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let documents = RequestDocuments::new(&ops, headers, body);
    Ok(created(messages::replace_message(&ops, user, original, correction, documents).await?))
}
