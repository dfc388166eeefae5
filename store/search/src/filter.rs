//! What selects messages.

use consign_edi::Field;
use consign_model::{AckStatus, DeliveryId, Direction, MessageId, Status, Time};

use crate::message::{file_names, searchable};
use crate::search_text::{needle, search_text};
use crate::{CauseId, ListedMessage, Scope};

pub const DOCUMENT_TYPE: &str = Field::DocumentType.name();

/// A message must meet every condition that is set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    /// Any of them.
    pub statuses: Vec<Status>,
    pub needs_attention: Option<bool>,
    /// Any of them.
    pub acks: Vec<AckStatus>,
    /// Any of them.
    pub ids: Vec<MessageId>,
    pub direction: Option<Direction>,
    pub source: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub group: Option<String>,
    /// It has a delivery to this one.
    pub target: Option<String>,
    /// That of any part.
    pub file_name: Option<String>,
    /// One that it came with or was sent under, with or without its angle brackets.
    pub as2_message_id: Option<String>,
    pub reference: Option<String>,
    /// In any letter case.
    pub document_type: Option<String>,
    /// From this time on, by the time in the message's ID.
    pub since: Option<Time>,
    /// Before this time.
    pub until: Option<Time>,
    /// A whole ID, file name, Message-ID, reference or identifier, in any letter case.
    pub q: Option<String>,
    /// A part of any of those.
    pub contains: Option<String>,
    /// It has an open alert with this cause.
    pub cause: Option<CauseId>,
    pub scope: Scope,
}

/// Without the spaces and angle brackets around it.
pub fn bare(value: &str) -> &str {
    value.trim().trim_start_matches('<').trim_end_matches('>')
}

fn has_folded<'a>(mut values: impl Iterator<Item = &'a str>, wanted: &str) -> bool {
    let wanted = bare(wanted).to_lowercase();
    values.any(|value| bare(value).to_lowercase() == wanted)
}

impl Filter {
    /// The message that `q` names by its own ID or a delivery's.
    fn searched_id(&self) -> Option<MessageId> {
        let q = bare(self.q.as_ref()?);
        q.parse().ok().or_else(|| Some(q.parse::<DeliveryId>().ok()?.message))
    }

    /// The messages that it may select although the index of words lacks them. A Message-ID that
    /// we sent starts with its delivery's ID, so it needs no word.
    pub fn unindexed_ids(&self) -> impl Iterator<Item = MessageId> {
        let sender_of =
            |text: &String| Some(bare(text).split_once('.')?.0.parse::<DeliveryId>().ok()?.message);
        let sent = [&self.q, &self.as2_message_id].into_iter().flatten().filter_map(sender_of);
        self.searched_id().into_iter().chain(sent)
    }

    pub fn matches(&self, entry: &ListedMessage) -> bool {
        let ListedMessage { id, facts, summary } = entry;
        let is = |wanted: &Option<String>, test: &dyn Fn(&str) -> bool| {
            wanted.as_deref().is_none_or(test)
        };
        let sent = || summary.sent_message_ids.iter().map(String::as_str);
        self.scope.has_message(facts, summary)
            && (self.statuses.is_empty() || self.statuses.contains(&summary.status))
            && self.needs_attention.is_none_or(|wanted| wanted == summary.needs_attention)
            && (self.acks.is_empty()
                || summary.ack_status().is_some_and(|it| self.acks.contains(&it)))
            && (self.ids.is_empty() || self.ids.contains(id))
            && self.direction.is_none_or(|direction| direction == facts.direction)
            && self.since.is_none_or(|since| id.time() >= since)
            && self.until.is_none_or(|until| id.time() < until)
            && is(&self.source, &|it| facts.source == it)
            && is(&self.from, &|it| facts.from == it)
            && is(&self.to, &|it| facts.to == it)
            && is(&self.group, &|it| summary.group == it)
            && is(&self.target, &|it| summary.targets.iter().any(|target| target == it))
            && is(&self.file_name, &|it| file_names(facts).any(|name| name == it))
            && is(&self.as2_message_id, &|it| {
                sent().chain(facts.as2_message_id.as_deref()).any(|own| bare(own) == bare(it))
            })
            && is(&self.reference, &|it| facts.reference.as_deref() == Some(it))
            && is(&self.document_type, &|it| has_folded(facts.identifiers.all(DOCUMENT_TYPE), it))
            && self.cause.is_none_or(|cause| summary.causes.contains(&cause))
            && is(&self.contains, &|it| search_text(*id, facts, summary).contains(&needle(it)))
            && is(&self.q, &|it| {
                self.searched_id() == Some(*id) || has_folded(searchable(facts).chain(sent()), it)
            })
    }
}
