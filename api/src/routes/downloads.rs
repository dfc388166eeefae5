//! A message's bytes and its evidence, always as attachments.

use axum::Extension;
use axum::body::Body;
use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use consign_answers::MessageId;
use consign_mime::attachment_disposition;
use consign_operations::messages::{self, Payload, PayloadChoice};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::octets::Octets;
use crate::problem::Problem;

/// Streams one stage of a message.
#[utoipa::path(get, path = "/messages/{id}/payload", params(("id" = MessageId, Path), PayloadChoice),
    responses((status = 200, description = "The bytes, as an attachment",
        content_type = "application/octet-stream", body = Octets)))]
pub(crate) async fn get_payload(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(MessageId(id)): Path<MessageId>,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let choice = arguments.finish()?;
    let Payload { file_name, size, chunks } = messages::get_payload(&ops, user, id, choice).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, size.to_string()),
        (header::CONTENT_DISPOSITION, attachment_disposition(&file_name)),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".to_owned()),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

/// The evidence bundle: documents, signatures, receipts, certificates and history in one zip.
#[utoipa::path(get, path = "/messages/{id}/evidence", params(("id" = MessageId, Path)),
    responses((status = 200, description = "The bundle, as an attachment",
        content_type = "application/zip", body = Octets)))]
pub(crate) async fn get_evidence(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(MessageId(id)): Path<MessageId>,
) -> Result<Response, Problem> {
    let chunks = messages::get_evidence(&ops, user, id).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/zip".to_owned()),
        (header::CONTENT_DISPOSITION, attachment_disposition(&format!("evidence-{id}.zip"))),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}
