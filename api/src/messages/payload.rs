//! A message's bytes, always as a download.

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use consign_log::{self as log, Content};
use consign_mime::{attachment_disposition, safe_file_name};
use futures_lite::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::Shared;
use crate::arguments::Arguments;
use crate::problem::{Problem, choices};
use crate::values::{MessageId, Stage};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Choice {
    /// `unpacked` if left out.
    stage: Option<Stage>,
    /// Which of the message's `parts`, counted from 0. Only for `unpacked`.
    part: Option<usize>,
}

/// Any bytes.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct Octets(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

/// Streams one stage of a message.
#[utoipa::path(get, path = "/messages/{id}/payload", params(("id" = MessageId, Path), Choice),
    responses((status = 200, description = "The bytes, as an attachment",
        content_type = "application/octet-stream", body = Octets)))]
pub(crate) async fn get_payload(
    State(app): Shared,
    Path(MessageId(id)): Path<MessageId>,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let choice: Choice = arguments.finish()?;
    let (stage, part) =
        (choice.stage.map_or(log::Stage::Unpacked, |it| it.0), choice.part.unwrap_or(0));
    let message = app.hub.message(id).await?.ok_or_else(|| Problem::no_message(id))?;
    let contents = message.stage(stage, part).ok_or_else(|| lacks(&message, stage, part))?;
    let size: u64 = contents.iter().map(Content::len).sum();
    let chunks = app.hub.read(id, contents).await?;
    // Damage in small content gets a status. Later damage ends the body short of its length.
    let first = chunks.recv().await.ok().transpose()?;
    let chunks = stream::iter(first.map(Ok)).chain(chunks).inspect(move |chunk| {
        if let Err(error) = chunk {
            tracing::error!(message_id = %id, "a download is cut short: {error}");
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, size.to_string()),
        (header::CONTENT_DISPOSITION, attachment_disposition(&file_name(&message, stage, part))),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".to_owned()),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

fn lacks(message: &log::Message, stage: log::Stage, part: usize) -> Problem {
    Problem::not_found(match message.facts.parts.len().checked_sub(1) {
        Some(last) if stage == log::Stage::Unpacked => {
            format!("the message has no part {part}; its parts are numbered from 0 to {last}")
        }
        _ => format!("the message has no stage {stage}; it has {}", choices(message.stages())),
    })
}

fn file_name(message: &log::Message, stage: log::Stage, part: usize) -> String {
    let part = message.facts.parts.get(part).filter(|_| stage == log::Stage::Unpacked);
    let own = part.and_then(|part| safe_file_name(part.file_name.as_deref()?));
    own.unwrap_or_else(|| format!("{}.{stage}", message.id))
}
