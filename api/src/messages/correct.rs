//! A corrected copy, which takes a message's place.

use axum::Extension;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use consign_log::Facts;
use consign_runtime::{Admission, Hub, HubError, Submission};
use serde::Deserialize;
use utoipa::IntoParams;

use super::detail::MessageDetail;
use super::documents::{self, Label};
use super::payload::Octets;
use super::submit::{answer, direction, submission};
use crate::app::Shared;
use crate::auth::Caller;
use crate::problem::{Problem, choices};
use crate::values::MessageId;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct Correction {
    /// Which of the original's `parts` the body replaces, counted from 0. The others are kept.
    /// Without it, the body must hold at least as many files as the original has parts.
    part: Option<usize>,
    /// That of the replaced part, if left out.
    file_name: Option<String>,
    /// Added to the copy's history.
    reason: Option<String>,
    /// Go ahead although the other side may have the original already.
    confirm: Option<bool>,
}

/// Submits a corrected copy, which takes the original's place in its queues. The original's content
/// is never altered.
#[utoipa::path(post, path = "/messages/{id}/replace", params(("id" = MessageId, Path), Correction),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "The copy", body = MessageDetail)))]
pub(crate) async fn replace_message(
    State(app): Shared,
    Extension(user): Caller,
    Path(MessageId(original)): Path<MessageId>,
    Query(correction): Query<Correction>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let Correction { part, file_name, reason, confirm } = correction;
    let old = app.message(original).await?;
    direction(&app.hub.config(), &old.facts.from, &old.facts.to)?;
    if let Some(part) = part.filter(|&part| part >= old.facts.parts.len()) {
        return Err(Problem::unprocessable(format_args!(
            "the message has no part {part}; its parts are {}",
            list_parts(&old.facts)
        )));
    }
    let replaced = old.facts.parts.get(part.unwrap_or(0));
    let label = Label {
        file_name: file_name.or(replaced.and_then(|it| it.file_name.clone())),
        content_type: replaced.map(|it| it.content_type.clone()),
    };

    let id = app.hub.new_id_beside(original);
    // It keeps the original's source, so that the same routes match.
    let Facts { direction, source, from, to, reference, .. } = &old.facts;
    let mut facts = Facts::new(*direction, source, from, to, id.time());
    facts.reference = reference.clone();
    facts.original = Some(original);
    let mut copy = submission(id, facts, user);
    copy.group = Some(old.state.group.clone());
    copy.lines = vec![format!("submitted as a corrected copy of message {original}")];
    if let Some(part) = part.filter(|_| old.facts.parts.len() > 1) {
        copy.lines.push(format!("part {part} is replaced, and the others are the original's"));
    }
    copy.lines.extend(reason.map(|reason| format!("reason: {reason}")));

    // A task of its own, so that a client that goes away leaves no blob behind.
    let work = async move {
        let hub = &app.hub;
        if let Err(problem) = fill(hub, &mut copy, &old, part, (&headers, body), label).await {
            hub.abandon(copy).await;
            return Err(problem);
        }
        let stored = hub.replace(original, copy.clone(), confirm == Some(true)).await;
        if matches!(stored, Err(HubError::Rejected(_))) {
            hub.abandon(copy).await;
        }
        stored?;
        answer(&app, id, Admission::Stored).await
    };
    tokio::spawn(work).await?
}

/// Gives the copy the request's documents, between those of the original that it keeps.
async fn fill(
    hub: &Hub,
    copy: &mut Submission,
    old: &consign_log::Message,
    part: Option<usize>,
    request: (&HeaderMap, Body),
    label: Label,
) -> Result<(), Problem> {
    let (id, facts, parts) = (copy.id, &mut copy.facts, &old.facts.parts);
    let (before, after) = part.map_or((&[][..], &[][..]), |at| (&parts[..at], &parts[at + 1..]));
    documents::copy(hub, id, facts, old.id, before).await?;
    documents::collect(hub, id, facts, request, label).await?;
    documents::copy(hub, id, facts, old.id, after).await?;
    if facts.parts.len() < parts.len() {
        return Err(Problem::unprocessable(format_args!(
            "the message has {} documents, and the others would be lost; name the one to replace \
             with `part`: {}",
            parts.len(),
            list_parts(&old.facts)
        )));
    }
    Ok(())
}

fn list_parts(facts: &Facts) -> String {
    choices(facts.parts.iter().enumerate().map(|(number, part)| match &part.file_name {
        Some(name) => format!("{number} ({name})"),
        None => number.to_string(),
    }))
}
