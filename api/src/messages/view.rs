//! A message as lists and pages show it.

use std::collections::BTreeMap;

use consign_catalog::{Entry, Standing};
use consign_config::url_without_path;
use consign_connectors::RECEIPT_URL;
use consign_log::{self as log, Attributes, Facts};
use consign_runtime::identifier::DOCUMENT_TYPE;
use serde::Serialize;
use utoipa::ToSchema;

use crate::problem::Problem;
use crate::values::{Direction, MessageId, Status, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct Message {
    id: MessageId,
    status: Status,
    /// It has an error that nobody has dealt with, or is not routed and not discarded. An error that
    /// was moved, discarded or replaced keeps its status, and has false here.
    needs_attention: bool,
    direction: Direction,
    source: String,
    /// A name from the configuration, or the AS2 name of an unknown party.
    from: String,
    to: String,
    file_name: Option<String>,
    /// The Message-ID that it came with, or else the latest that it was sent under.
    as2_message_id: Option<String>,
    /// Every Message-ID that it was sent under.
    sent_message_ids: Vec<String>,
    content_type: Option<String>,
    /// Bytes of all parts, or of the HTTP body if it was never unpacked.
    size: u64,
    group: String,
    reference: Option<String>,
    /// The first EDI document's type, such as 850 or ORDERS.
    document_type: Option<String>,
    created_at: Time,
    created_by: String,
    modified_at: Time,
    modified_by: String,
    revision: u32,
    /// The targets that it has a delivery to.
    targets: Vec<String>,
    /// One document, or several attachments.
    parts: Vec<Part>,
    /// Values that `q` finds it by, such as EDI control numbers.
    identifiers: BTreeMap<String, Vec<String>>,
    /// Values that are only shown, such as the MIC.
    details: BTreeMap<String, String>,
    /// The message that this one was refused as a repeat of.
    repeat_of: Option<MessageId>,
    /// The message that this one is a corrected copy of.
    replaces: Option<MessageId>,
    replaced_by: Option<MessageId>,
    /// The message that this one still waits for.
    after: Option<MessageId>,
}

#[derive(Serialize, ToSchema)]
struct Part {
    file_name: Option<String>,
    content_type: String,
    size: u64,
}

fn grouped(attributes: &Attributes) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in attributes.0.iter().filter(|(name, _)| !consign_edi::Field::is_link(name))
    {
        groups.entry(name.to_string()).or_default().push(value.clone());
    }
    groups
}

pub(crate) fn details(attributes: &Attributes) -> BTreeMap<String, String> {
    let shown = |(name, values): (String, Vec<String>)| match values.join("; ") {
        url if name == RECEIPT_URL => (name, url_without_path(&url)),
        text => (name, text),
    };
    grouped(attributes).into_iter().map(shown).collect()
}

impl Message {
    /// For an admin. Others see only its scheme and host.
    pub fn show_receipt_url(&mut self, url: String) {
        self.details.insert(RECEIPT_URL.into(), url);
    }

    pub fn of(message: &log::Message) -> Result<Message, Problem> {
        Message::of_state(message.id, &message.state, &message.facts)
            .ok_or_else(|| Problem::no_message(message.id))
    }

    /// `None` for a record that is not shown as a message.
    pub fn of_state(id: log::MessageId, state: &log::State, facts: &Facts) -> Option<Message> {
        Some(Message::new(id, facts, &Standing::of(state)?))
    }

    fn new(id: log::MessageId, facts: &Facts, standing: &Standing) -> Message {
        let links = standing.links.as_deref();
        let is_refused = standing.status == log::Status::Refused;
        let part = |part: &log::Part| Part {
            file_name: part.file_name.clone(),
            content_type: part.content_type.clone(),
            size: part.content.len(),
        };
        Message {
            id: MessageId(id),
            status: Status(standing.status),
            needs_attention: standing.needs_attention,
            direction: Direction(facts.direction),
            source: facts.source.to_string(),
            from: facts.from.to_string(),
            to: facts.to.to_string(),
            file_name: facts.file_name().map(Into::into),
            as2_message_id: standing.as2_message_id(facts).map(Into::into),
            sent_message_ids: standing.sent_message_ids.clone(),
            content_type: facts.content_type().map(Into::into),
            size: facts.size(),
            group: standing.group.to_string(),
            reference: facts.reference.clone(),
            document_type: facts.identifiers.get(DOCUMENT_TYPE).map(Into::into),
            // The time in the ID, which is what lists are ordered and cut by.
            created_at: Time(id.time()),
            created_by: facts.created_by.to_string(),
            modified_at: Time(standing.modified_at.max(id.time())),
            modified_by: standing.modified_by.to_string(),
            revision: standing.revision,
            targets: standing.targets.iter().map(ToString::to_string).collect(),
            parts: facts.parts.iter().map(part).collect(),
            identifiers: grouped(&facts.identifiers),
            details: details(&facts.details),
            repeat_of: facts.original.filter(|_| is_refused).map(MessageId),
            replaces: facts.original.filter(|_| !is_refused).map(MessageId),
            replaced_by: links.and_then(|links| links.replaced_by).map(MessageId),
            after: links.and_then(|links| links.after).map(MessageId),
        }
    }
}

impl From<&Entry> for Message {
    fn from(entry: &Entry) -> Message {
        Message::new(entry.id, &entry.facts, &entry.standing)
    }
}
