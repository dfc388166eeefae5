//! A message's bytes.

use std::sync::Arc;

use bytes::Bytes;
use consign_answers::{Principal, Stage, choices};
use consign_mime::safe_file_name;
use consign_model as model;
use consign_model::Content;
use futures_lite::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::error::Error;
use crate::{Operations, audit};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PayloadChoice {
    /// `unpacked` if left out.
    pub stage: Option<Stage>,
    /// Which of the message's `parts`, counted from 0. Only for `unpacked`.
    pub part: Option<usize>,
}

/// Streams one stage of a message.
pub async fn get_payload(
    ops: &Arc<Operations>,
    user: Principal,
    id: model::MessageId,
    choice: PayloadChoice,
) -> Result<Payload, Error> {
    let stage = choice.stage.map_or(model::Stage::Unpacked, |it| it.0);
    let part = choice.part.unwrap_or(0);
    if stage == model::Stage::Unpacked
        && let Some(document) = ops.claimed_documents.take(id, part, &user.name)
    {
        audit::record_mailbox_read(ops, &user, &document.mailbox).await?;
        let file_name = file_name(id, stage, document.file_name.as_deref());
        let size = document.bytes.len() as u64;
        return Ok(Payload {
            file_name,
            size,
            chunks: Box::pin(stream::once(Ok(document.bytes.into()))),
        });
    }
    let message = ops.record(id).await?;
    let contents = message.stage(stage, part).ok_or_else(|| lacks(&message, stage, part))?;
    let size: u64 = contents.iter().map(Content::len).sum();
    let chunks = ops.hub.read(id, contents).await?;
    // Damage in small content fails the call. Later damage ends the stream short of its size.
    let first = chunks.recv().await.ok().transpose()?;
    let chunks = stream::iter(first.map(Ok)).chain(chunks).inspect(move |chunk| {
        if let Err(error) = chunk {
            tracing::error!(message_id = %id, "a download is cut short: {error}");
        }
    });
    let is_held = |delivery: &&model::Delivery| delivery.holder() == Some(&user.name);
    match message.state.deliveries.iter().find(is_held).and_then(|it| it.target()) {
        Some(mailbox) => audit::record_mailbox_read(ops, &user, mailbox).await?,
        None => {
            let mut details = vec![format!("stage: {stage}")];
            details.extend((part > 0).then(|| format!("part: {part}")));
            audit::record_message_read(ops, &user, "content_read", &message, details).await?;
        }
    }
    let part = message.facts.parts.get(part).filter(|_| stage == model::Stage::Unpacked);
    let file_name = file_name(id, stage, part.and_then(|part| part.file_name.as_deref()));
    Ok(Payload { file_name, size, chunks: Box::pin(chunks) })
}

fn lacks(message: &model::Message, stage: model::Stage, part: usize) -> Error {
    Error::not_found(match message.facts.parts.len().checked_sub(1) {
        Some(last) if stage == model::Stage::Unpacked => {
            format!("the message has no part {part}; its parts are numbered from 0 to {last}")
        }
        _ => format!("the message has no stage {stage}; it has {}", choices(message.stages())),
    })
}

fn file_name(id: model::MessageId, stage: model::Stage, own: Option<&str>) -> String {
    own.and_then(safe_file_name).unwrap_or_else(|| format!("{id}.{stage}"))
}

pub struct Payload {
    pub file_name: String,
    pub size: u64,
    pub chunks: stream::Boxed<Result<Bytes, consign_hub::StorageError>>,
}
