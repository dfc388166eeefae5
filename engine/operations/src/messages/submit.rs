//! New messages.

use std::sync::Arc;

use consign_answers::{MessageDetail, MessageId, Principal};
use consign_config::{API_SOURCE, EDI_RECEIVER};
use consign_hub::{Admission, Intake, Submission};
use consign_model as model;
use consign_model::Facts;
use serde::Deserialize;
use utoipa::IntoParams;

use super::detail::{detail, detail_of};
use super::documents::{DocumentLabel, DocumentStream, collect_documents};
use super::split::{SubmittedFile, split_file};
use crate::Operations;
use crate::error::Error;
use crate::validate::{check_text, direction_between, direction_from};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    /// The name of a station, which makes the message outbound, or of a partner.
    pub from: String,
    /// The name of a station or a partner. `{edi_receiver}` makes one message of each EDI
    /// interchange, for the partner whose `edi_ids` name its receiver.
    pub to: String,
    pub file_name: Option<String>,
    /// Messages of one group keep their order in a sequential queue.
    pub group: Option<String>,
    /// Free text, by which search finds the message.
    pub reference: Option<String>,
    /// A message that must be delivered before this one.
    #[param(value_type = Option<MessageId>)]
    pub after: Option<String>,
}

/// Returns once the message and its deliveries are durable. A request that repeats an earlier
/// idempotency `key`, parties and content gets the earlier message.
pub async fn submit_message<S: DocumentStream>(
    ops: &Arc<Operations>,
    user: Principal,
    envelope: Envelope,
    key: Option<String>,
    documents: S,
) -> Result<Posted, S::Error> {
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let Envelope { from, to, file_name, group, reference, after } = envelope;

    let key = given(key);
    let file_name = given(file_name);
    let group = given(group);
    let reference = given(reference);
    for (name, text) in [("Idempotency-Key", &key), ("group", &group), ("reference", &reference)] {
        check_text(name, text.as_deref())?;
    }
    ops.scope.check_parties(
        &ops.hub.config(),
        &from,
        Some(to.as_str()).filter(|&to| to != EDI_RECEIVER),
    )?;
    let direction = match to.as_str() {
        EDI_RECEIVER => direction_from(&ops.hub.config(), &from)?,
        _ => direction_between(&ops.hub.config(), &from, &to)?,
    };
    let after = match given(after) {
        Some(after) => Some(predecessor(ops, &after).await?),
        None => None,
    };
    let repeat_key = key.map(|key| format!("{API_SOURCE}\n{from}\n{to}\n{key}"));
    let id = ops.hub.new_id(repeat_key.as_deref());
    let facts =
        Facts { reference, repeat_key, ..Facts::new(direction, API_SOURCE, &from, &to, id.time()) };
    let mut submission =
        Submission { group: group.map(Into::into), after, ..new_submission(id, facts, user) };
    let label = DocumentLabel { file_name, content_type: None };
    let ops = ops.clone();
    // A task of its own, so that a client that goes away leaves no blob behind.
    let work = async move {
        let collected =
            collect_documents(&ops.hub, id, &mut submission.facts, documents, label).await;
        if let Err(error) = collected {
            ops.hub.abandon(submission).await;
            return Err(error);
        }
        if to == EDI_RECEIVER {
            let file = split_file(&ops, &submission).await;
            ops.hub.abandon(submission).await;
            return Ok(Posted::File(file?));
        }
        let admission = ops.hub.admit(submission).await.map_err(Error::from)?;
        Ok(Posted::Message(Box::new(after_admission(&ops, id, admission).await?)))
    };
    tokio::spawn(work).await.map_err(Error::from)?
}

pub(crate) fn new_submission(id: model::MessageId, facts: Facts, user: Principal) -> Submission {
    let facts = Facts { created_by: user.name.clone(), ..facts };
    Submission {
        user: Some(user.name),
        wants_message: true,
        ..Submission::new(
            id,
            facts,
            Intake::Accept,
            vec![model::Event::received("received through the API")],
        )
    }
}

async fn predecessor(ops: &Operations, text: &str) -> Result<model::MessageId, Error> {
    let refuse = |why| Error::invalid(format_args!("`after` names no message: {why}"));
    let MessageId(id) = text.parse().map_err(refuse)?;
    match ops.message(id).await {
        Err(Error::NotFound(detail)) => Err(refuse(detail)),
        found => found.map(|_| id),
    }
}

pub(crate) async fn after_admission(
    ops: &Operations,
    id: model::MessageId,
    admission: Admission,
) -> Result<Submitted, Error> {
    let (id, is_repeat) = match admission {
        Admission::Stored(Some(message)) => {
            return Ok(Submitted { message: detail_of(ops, *message).await?, is_repeat: false });
        }
        Admission::Stored(None) => (id, false),
        Admission::PushedBack { queue, submission } => {
            ops.hub.abandon(*submission).await;
            return Err(Error::unavailable(format_args!(
                "the queue of {queue} is at its high_threshold; nothing is stored, so send it again later"
            )));
        }
        Admission::Repeat { original, facts, submission } => {
            let is_same = facts.has_same_content(&submission.facts);
            ops.hub.abandon(*submission).await;
            if !is_same {
                return Err(Error::conflict(format_args!(
                    "message {original} has this Idempotency-Key and other content; use a new key"
                )));
            }
            (original, true)
        }
    };
    match detail(ops, id).await {
        Ok(message) => Ok(Submitted { message, is_repeat }),
        Err(Error::NotFound(_)) if is_repeat => Err(Error::conflict(format_args!(
            "this was taken as message {id}, which retention has removed since; do not send it again"
        ))),
        Err(error) => Err(error),
    }
}

/// What a request has become.
pub enum Posted {
    Message(Box<Submitted>),
    /// With `to={edi_receiver}`.
    File(SubmittedFile),
}

pub struct Submitted {
    pub message: MessageDetail,
    /// The message is that of an earlier request with the same idempotency key.
    pub is_repeat: bool,
}
