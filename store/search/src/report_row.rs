//! What a report needs of one message, in a few dozen bytes.
//!
//! A store keeps these bytes with each message and hands them back unread. So a report reads a
//! small part of what a list would, and no stored total can drift from the messages.

use std::time::Duration;

use consign_model::{Ack, AckStatus, Delivery, Direction, Facts, MessageId, State, Status, Time};

use crate::{ListCursor, SearchError};

/// Stands for a time that is not known.
const NO_TIME: u64 = u64::MAX;
/// Stands for a message that expects no acknowledgement.
const NO_ACK: u8 = u8::MAX;

/// How a message concerns a partner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// It is inbound, and from that partner.
    Inbound,
    /// It is outbound, and to that partner.
    Outbound,
    /// It is addressed to another party, and an AS2 sender passes it on to that partner.
    Relayed,
}

const FLOWS: [Flow; 3] = [Flow::Inbound, Flow::Outbound, Flow::Relayed];

/// A message has one inbound or outbound row, and one for each partner that it is relayed to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReportRow<'a> {
    /// The time in the message's ID, by which lists select too.
    pub created_at: Time,
    pub flow: Flow,
    /// Empty if the sender was not identified.
    pub partner: &'a str,
    pub size: u64,
    /// That of the message, or of the deliveries that relay it.
    pub status: Status,
    pub needs_attention: bool,
    pub time_to_delivery: Option<Duration>,
    /// Only in the row of the partner that owes the acknowledgement.
    pub ack: Option<AckStatus>,
    pub time_to_ack: Option<Duration>,
}

/// The rows of some of a period's messages.
#[derive(Debug, Default)]
pub struct ReportPage {
    /// The results of [`report_rows`], end to end.
    pub bytes: Vec<u8>,
    /// `None` on the last page.
    pub next: Option<ListCursor>,
}

/// A message's rows as they are stored. Empty for a record that is not shown as a message.
pub fn report_rows(id: MessageId, facts: &Facts, state: &State) -> Vec<u8> {
    let Some(status) = state.status() else { return Vec::new() };
    let (flow, partner) = match facts.direction {
        Direction::Inbound if facts.is_from_stranger() => (Flow::Inbound, ""),
        Direction::Inbound => (Flow::Inbound, facts.from.as_str()),
        Direction::Outbound => (Flow::Outbound, facts.to.as_str()),
    };
    let deliveries = || state.target_deliveries().map(|(_, delivery)| delivery);
    let recipients = deliveries().filter_map(|delivery| Some(delivery.partner()?.as_str()));
    let mut relayed_to: Vec<_> =
        recipients.filter(|&name| flow == Flow::Inbound || name != partner).collect();
    relayed_to.sort_unstable();
    relayed_to.dedup();

    let own = ReportRow {
        created_at: id.time(),
        flow,
        partner,
        size: facts.size(),
        status,
        needs_attention: state.needs_attention(),
        time_to_delivery: time_to_delivery(id, status, deliveries()),
        ack: None,
        time_to_ack: None,
    };
    let relayed = relayed_to.into_iter().map(|partner| {
        let theirs = || deliveries().filter(|it| it.partner().is_some_and(|name| name == partner));
        let status = Status::of_deliveries(theirs);
        ReportRow {
            flow: Flow::Relayed,
            partner,
            status,
            needs_attention: theirs().any(Delivery::needs_a_person),
            time_to_delivery: time_to_delivery(id, status, theirs()),
            ..own
        }
    });
    let mut bytes = Vec::with_capacity(64);
    for mut row in std::iter::once(own).chain(relayed) {
        if let Some((ack, delivery)) =
            ack_of(state, row.partner).filter(|_| row.flow != Flow::Inbound)
        {
            row.ack = ack.status;
            row.time_to_ack = time_to_ack(ack, delivery);
        }
        row.encode(&mut bytes);
    }
    bytes
}

fn time_to_delivery<'a>(
    id: MessageId,
    status: Status,
    deliveries: impl Iterator<Item = &'a Delivery>,
) -> Option<Duration> {
    let last = deliveries.map(|delivery| delivery.first_delivered_at).max()?;
    (status == Status::Delivered).then(|| last.since(id.time()))
}

/// The most urgent of those that a partner owes or has sent.
fn ack_of<'a>(state: &'a State, partner: &str) -> Option<(&'a Ack, &'a Delivery)> {
    let acks = state.deliveries.iter().filter_map(|it| Some((it.ack.as_deref()?, it)));
    let theirs = acks.filter(|(ack, _)| ack.status.is_some() && ack.partner == partner);
    theirs.max_by_key(|(ack, _)| ack.urgency())
}

/// An answer that nobody waited for counts from the delivery too, and one that overtook it as zero.
fn time_to_ack(ack: &Ack, delivery: &Delivery) -> Option<Duration> {
    let is_answered = matches!(ack.status?, AckStatus::Accepted | AckStatus::Rejected);
    let delivered_at = Some(delivery.first_delivered_at).filter(|&at| at != Time::default());
    let since = ack.waiting_since.or(delivered_at)?;
    Some(ack.answered_at.filter(|_| is_answered)?.since(since))
}

impl<'a> ReportRow<'a> {
    fn encode(&self, bytes: &mut Vec<u8>) {
        let millis = |time: Option<Duration>| time.map_or(NO_TIME, |it| it.as_millis() as u64);
        let times = [self.time_to_delivery, self.time_to_ack].map(millis);
        for number in [self.created_at.0, self.size].into_iter().chain(times) {
            bytes.extend(number.to_le_bytes());
        }
        // No configured name is that long.
        let name = &self.partner[..self.partner.floor_char_boundary(u8::MAX.into())];
        let ack = self.ack.map_or(NO_ACK, |ack| ack as u8);
        let needs_attention = self.needs_attention.into();
        bytes.extend([self.flow as u8, self.status as u8, needs_attention, ack, name.len() as u8]);
        bytes.extend(name.as_bytes());
    }

    /// Takes the first row off `bytes`.
    fn decode(bytes: &mut &'a [u8]) -> Option<ReportRow<'a>> {
        let mut number = || Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?));
        let [created_at, size, to_delivery, to_ack] = [number()?, number()?, number()?, number()?];
        let [flow, status, needs_attention, ack, name_length] =
            bytes.split_off(..5)?.try_into().ok()?;
        let duration = |millis| (millis != NO_TIME).then(|| Duration::from_millis(millis));
        Some(ReportRow {
            created_at: Time(created_at),
            flow: *FLOWS.get(usize::from(flow))?,
            partner: str::from_utf8(bytes.split_off(..usize::from(name_length))?).ok()?,
            size,
            status: *Status::ALL.get(usize::from(status))?,
            needs_attention: needs_attention != 0,
            time_to_delivery: duration(to_delivery),
            ack: AckStatus::ALL.get(usize::from(ack)).copied(),
            time_to_ack: duration(to_ack),
        })
    }
}

impl ReportPage {
    pub(crate) fn filtered(
        &self,
        is_wanted: impl Fn(&ReportRow) -> bool,
    ) -> Result<ReportPage, SearchError> {
        let mut bytes = Vec::new();
        for row in self.rows() {
            Some(row?).filter(&is_wanted).inspect(|row| row.encode(&mut bytes));
        }
        Ok(ReportPage { bytes, next: self.next })
    }

    pub fn rows(&self) -> impl Iterator<Item = Result<ReportRow<'_>, SearchError>> {
        let mut rest = &self.bytes[..];
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            Some(ReportRow::decode(&mut rest).ok_or_else(|| {
                rest = &[];
                let text = "the stored figures of a message are damaged; on a single hub, stop it \
                            and delete its catalog, and in a cluster, restore the database";
                SearchError::Failed(text.into())
            }))
        })
    }
}
