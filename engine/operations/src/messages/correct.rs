//! A corrected copy, which takes a message's place.

use std::sync::Arc;

use consign_answers::{Principal, choices};
use consign_hub::{Admission, Hub, HubError, Submission};
use consign_model::{Event, Facts};
use serde::Deserialize;
use utoipa::IntoParams;

use super::documents::{DocumentLabel, DocumentStream, collect_documents, copy_documents};
use super::submit::{Submitted, after_admission, new_submission};
use crate::Operations;
use crate::error::Error;
use crate::validate::direction_between;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// Which of the original's `parts` the body replaces, counted from 0. The others are kept.
    /// Without it, the body must hold at least as many files as the original has parts.
    pub part: Option<usize>,
    /// That of the replaced part, if left out.
    pub file_name: Option<String>,
    /// Added to the copy's history.
    pub reason: Option<String>,
    /// Go ahead although the other side may have the original already.
    pub confirm: Option<bool>,
}

/// Submits a corrected copy, which takes the original's place in its queues. The original's content
/// is never altered.
pub async fn replace_message<S: DocumentStream>(
    ops: &Arc<Operations>,
    user: Principal,
    original: consign_model::MessageId,
    correction: Correction,
    documents: S,
) -> Result<Submitted, S::Error> {
    let Correction { part, file_name, reason, confirm } = correction;
    let old = ops.message(original).await?;
    ops.scope.check_parties(&ops.hub.config(), &old.facts.from, Some(&old.facts.to))?;
    direction_between(&ops.hub.config(), &old.facts.from, &old.facts.to)?;
    if let Some(part) = part.filter(|&part| part >= old.facts.parts.len()) {
        return Err(Error::invalid(format_args!(
            "the message has no part {part}; its parts are {}",
            list_parts(&old.facts)
        ))
        .into());
    }
    let replaced = old.facts.parts.get(part.unwrap_or(0));
    let label = DocumentLabel {
        file_name: file_name.or(replaced.and_then(|it| it.file_name.clone())),
        content_type: replaced.map(|it| it.content_type.clone()),
    };

    let id = ops.hub.new_id_beside(original);
    // It keeps the original's source, so that the same routes match.
    let Facts { direction, source, from, to, reference, .. } = &old.facts;
    let mut facts = Facts::new(*direction, source, from, to, id.time());
    facts.reference = reference.clone();
    facts.original = Some(original);
    let mut copy = new_submission(id, facts, user);
    copy.group = Some(old.state.group.clone());
    copy.events = vec![Event::CopySubmitted { original }];
    if let Some(part) = part.filter(|_| old.facts.parts.len() > 1) {
        copy.events.push(Event::PartReplaced { part: part as u32 });
    }
    copy.events.extend(reason.map(|reason| Event::Reason { text: reason.into() }));

    let ops = ops.clone();
    // A task of its own, so that a client that goes away leaves no blob behind.
    let work = async move {
        let hub = &ops.hub;
        if let Err(error) = fill(hub, &mut copy, &old, part, documents, label).await {
            hub.abandon(copy).await;
            return Err(error);
        }
        let stored = hub.replace(original, copy.clone(), confirm == Some(true)).await;
        if matches!(stored, Err(HubError::Rejected(_))) {
            hub.abandon(copy).await;
        }
        stored.map_err(Error::from)?;
        Ok(after_admission(&ops, id, Admission::Stored(None)).await?)
    };
    tokio::spawn(work).await.map_err(Error::from)?
}

/// Gives the copy the request's documents, between those of the original that it keeps.
async fn fill<S: DocumentStream>(
    hub: &Hub,
    copy: &mut Submission,
    old: &consign_model::Message,
    part: Option<usize>,
    documents: S,
    label: DocumentLabel,
) -> Result<(), S::Error> {
    let id = copy.id;
    let facts = &mut copy.facts;
    let parts = &old.facts.parts;
    let (before, after) = part.map_or((&[][..], &[][..]), |at| (&parts[..at], &parts[at + 1..]));
    copy_documents(hub, id, facts, old.id, before).await?;
    collect_documents(hub, id, facts, documents, label).await?;
    copy_documents(hub, id, facts, old.id, after).await?;
    if facts.parts.len() < parts.len() {
        return Err(Error::invalid(format_args!(
            "the message has {} documents, and the others would be lost; name the one to replace \
             with `part`: {}",
            parts.len(),
            list_parts(&old.facts)
        ))
        .into());
    }
    Ok(())
}

fn list_parts(facts: &Facts) -> String {
    choices(facts.parts.iter().enumerate().map(|(number, part)| match &part.file_name {
        Some(name) => format!("{number} ({name})"),
        None => number.to_string(),
    }))
}
