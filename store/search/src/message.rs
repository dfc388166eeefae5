//! A message as lists show it.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use consign_edi::Field;
use consign_model::{
    Ack, AckStatus, Delivery, DeliveryState, Facts, Links, MessageId, SmolStr, State, Status, Time,
    Verdict,
};

use crate::CauseId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedMessage {
    pub id: MessageId,
    pub facts: Facts,
    pub summary: StateSummary,
}

/// The part of a message's state that lists show or select by.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct StateSummary {
    pub status: Status,
    pub needs_attention: bool,
    /// Retention may remove it.
    pub may_expire: bool,
    /// Those of its open alerts.
    pub causes: Vec<CauseId>,
    pub revision: u32,
    pub modified_at: Time,
    pub modified_by: SmolStr,
    pub group: SmolStr,
    pub targets: Vec<SmolStr>,
    /// Those of its AS2 deliveries. A sender that relays has another than the message's `to`.
    pub partners: Vec<SmolStr>,
    pub links: Option<Box<Links>>,
    /// The Message-IDs under which it was sent over AS2, by delivery and then oldest first.
    pub sent_message_ids: Vec<String>,
    /// When it first left for its recipient, or may have.
    pub sent_at: Option<Time>,
    /// It is accepted, and no person has discarded or replaced it.
    pub is_meant: bool,
    /// See [`State::ack`].
    pub ack: Option<Box<Ack>>,
    /// See [`State::next_ack_check`].
    pub next_ack_check: Option<Time>,
}

impl StateSummary {
    pub fn ack_status(&self) -> Option<AckStatus> {
        self.ack.as_ref()?.status
    }

    /// The Message-ID that it came with, or else the latest that it was sent under.
    pub fn as2_message_id<'a>(&'a self, facts: &'a Facts) -> Option<&'a str> {
        facts.as2_message_id.as_ref().or(self.sent_message_ids.last()).map(String::as_str)
    }

    /// `None` for a record that is not shown as a message.
    pub fn of(state: &State) -> Option<StateSummary> {
        let deliveries = || state.target_deliveries().map(|(_, delivery)| delivery);
        let is_withdrawn = state.dismissed
            || state.replaced_by().is_some()
            || deliveries().next().is_some() && deliveries().all(|it| it.resolution.is_some());
        Some(StateSummary {
            status: state.status()?,
            needs_attention: state.needs_attention(),
            may_expire: state.may_expire(),
            causes: state.alerts.iter().map(|alert| CauseId::of(alert, state)).collect(),
            revision: state.revision,
            modified_at: state.modified_at,
            modified_by: state.modified_by.clone(),
            group: state.group.clone(),
            targets: deliveries().filter_map(|delivery| delivery.target().cloned()).collect(),
            partners: deliveries().filter_map(|delivery| delivery.partner().cloned()).collect(),
            links: state.links.clone(),
            sent_message_ids: (deliveries().flat_map(Delivery::requests))
                .map(|request| request.message_id.clone())
                .collect(),
            sent_at: sent_at(state),
            is_meant: state.verdict == Verdict::Accepted && !is_withdrawn,
            ack: state.ack().cloned().map(Box::new),
            next_ack_check: state.next_ack_check(),
        })
    }
}

/// Where a message goes to a partner, a copy in an archive does not count.
fn sent_at(state: &State) -> Option<Time> {
    let deliveries = || state.target_deliveries().map(|(_, delivery)| delivery);
    let is_for_partner = deliveries().any(|delivery| delivery.partner().is_some());
    let has_left = |delivery: &&Delivery| {
        (!is_for_partner || delivery.partner().is_some())
            && (delivery.other_side_may_have_it() || delivery.state == DeliveryState::Delivering)
    };
    deliveries().filter(has_left).map(|delivery| delivery.attempted_at).min()
}

/// Where a page ended. The number means something only to the engine that gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ListCursor(pub i128);

impl fmt::Display for ListCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for ListCursor {
    type Err = ParseIntError;
    fn from_str(text: &str) -> Result<ListCursor, ParseIntError> {
        text.parse().map(ListCursor)
    }
}

#[derive(Debug)]
pub struct Page {
    pub entries: Vec<ListedMessage>,
    /// `None` on the last page.
    pub next: Option<ListCursor>,
}

pub(crate) fn file_names(facts: &Facts) -> impl Iterator<Item = &str> {
    facts.parts.iter().filter_map(|part| part.file_name.as_deref())
}

/// The values that search finds a message by.
pub fn searchable(facts: &Facts) -> impl Iterator<Item = &str> {
    let identifiers = facts.identifiers.0.iter().filter(|(name, _)| !Field::is_link(name));
    let identifiers = identifiers.map(|(_, value)| value.as_str());
    let own = [&facts.as2_message_id, &facts.reference].into_iter().flatten().map(String::as_str);
    file_names(facts).chain(own).chain(identifiers)
}
