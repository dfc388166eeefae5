//! A message as lists and pages show it.

use std::collections::BTreeMap;

use consign_answers::{Ack, AckStatus, Direction, Message, MessageId, MessagePart, Status, Time};
use consign_config::url_without_path;
use consign_connector_as2::RECEIPT_URL;
use consign_hub::identifier::DOCUMENT_TYPE;
use consign_model as model;
use consign_model::{Attributes, Facts};
use consign_search::{ListedMessage, StateSummary};

use crate::error::Error;

fn grouped(attributes: &Attributes) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in attributes.0.iter().filter(|(name, _)| !consign_edi::Field::is_link(name))
    {
        groups.entry(name.to_string()).or_default().push(value.clone());
    }
    groups
}

pub(crate) fn show_details(attributes: &Attributes) -> BTreeMap<String, String> {
    let shown = |(name, values): (String, Vec<String>)| match values.join("; ") {
        url if name == RECEIPT_URL => (name, url_without_path(&url)),
        text => (name, text),
    };
    grouped(attributes).into_iter().map(shown).collect()
}

pub(crate) fn show_message(message: &model::Message) -> Result<Message, Error> {
    show_state(message.id, &message.state, &message.facts)
        .ok_or_else(|| Error::no_message(message.id))
}

/// `None` for a record that is not shown as a message.
pub(crate) fn show_state(
    id: model::MessageId,
    state: &model::State,
    facts: &Facts,
) -> Option<Message> {
    Some(show(id, facts, &StateSummary::of(state)?))
}

fn show(id: model::MessageId, facts: &Facts, summary: &StateSummary) -> Message {
    let links = summary.links.as_deref();
    let is_refused = summary.status == model::Status::Refused;
    let part = |part: &model::Part| MessagePart {
        file_name: part.file_name.clone(),
        content_type: part.content_type.clone(),
        size: part.content.len(),
    };
    Message {
        id: MessageId(id),
        status: Status(summary.status),
        needs_attention: summary.needs_attention,
        direction: Direction(facts.direction),
        source: facts.source.to_string(),
        from: facts.from.to_string(),
        to: facts.to.to_string(),
        file_name: facts.file_name().map(Into::into),
        as2_message_id: summary.as2_message_id(facts).map(Into::into),
        sent_message_ids: summary.sent_message_ids.clone(),
        content_type: facts.content_type().map(Into::into),
        size: facts.size(),
        group: summary.group.to_string(),
        reference: facts.reference.clone(),
        document_type: facts.identifiers.get(DOCUMENT_TYPE).map(Into::into),
        // The time in the ID, which is what lists are ordered and cut by.
        created_at: Time(id.time()),
        created_by: facts.created_by.to_string(),
        modified_at: Time(summary.modified_at.max(id.time())),
        modified_by: summary.modified_by.to_string(),
        revision: summary.revision,
        targets: summary.targets.iter().map(ToString::to_string).collect(),
        parts: facts.parts.iter().map(part).collect(),
        identifiers: grouped(&facts.identifiers),
        details: show_details(&facts.details),
        repeat_of: facts.original.filter(|_| is_refused).map(MessageId),
        replaces: facts.original.filter(|_| !is_refused).map(MessageId),
        replaced_by: links.and_then(|links| links.replaced_by).map(MessageId),
        after: links.and_then(|links| links.after).map(MessageId),
        ack: summary.ack.as_deref().map(show_ack).unwrap_or_default(),
    }
}

fn show_ack(ack: &model::Ack) -> Ack {
    Ack {
        ack: ack.status.map(AckStatus),
        ack_partner: Some(ack.partner.to_string()),
        ack_due_at: ack.due_at.map(Time),
        ack_answered_at: ack.answered_at.map(Time),
        ack_faults: ack.faults().map(ToString::to_string).collect(),
        ack_closed_by: ack.closed.as_ref().map(|(user, _)| user.to_string()),
        ack_closed_at: ack.closed.as_ref().map(|&(_, at)| Time(at)),
    }
}

pub(crate) fn show_listed_message(entry: &ListedMessage) -> Message {
    show(entry.id, &entry.facts, &entry.summary)
}
