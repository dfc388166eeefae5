//! Alerts about messages. One is open while it is in its message's state, and is kept, closed, for
//! as long as the message is.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use consign_model::{Alert, AlertKind, BadId, MessageId, State, Time};

use crate::{CauseId, Scope};

/// It follows from the message, so it survives a rebuild.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AlertId {
    pub message: MessageId,
    pub revision: u32,
    pub kind: AlertKind,
    pub delivery: Option<u16>,
}

impl AlertId {
    pub fn is(&self, alert: &Alert) -> bool {
        (self.revision, self.kind, self.delivery) == (alert.revision, alert.kind, alert.delivery)
    }
}

impl fmt::Display for AlertId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.message, self.revision, self.kind as u8)?;
        self.delivery.map_or(Ok(()), |index| write!(f, "-{index}"))
    }
}

impl FromStr for AlertId {
    type Err = BadId;
    fn from_str(text: &str) -> Result<AlertId, BadId> {
        let mut fields = text.splitn(4, '-');
        let mut parse = || {
            Some(AlertId {
                message: fields.next()?.parse().ok()?,
                revision: fields.next()?.parse().ok()?,
                kind: *AlertKind::ALL.get(fields.next()?.parse::<usize>().ok()?)?,
                delivery: fields.next().map(str::parse).transpose().ok()?,
            })
        };
        parse().ok_or(BadId)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AlertEntry {
    pub id: AlertId,
    pub cause: CauseId,
    pub target: Option<String>,
    /// The one that the delivery is for, or else the other party of the message.
    pub partner: Option<String>,
    pub text: String,
    pub raised_at: Time,
    pub acknowledged: Option<(String, Time)>,
    pub closed_at: Option<Time>,
}

#[derive(Debug, Clone, Default)]
pub struct AlertFilter {
    pub is_open: Option<bool>,
    pub is_acknowledged: Option<bool>,
    pub kind: Option<AlertKind>,
    pub message: Option<MessageId>,
    pub target: Option<String>,
    pub partner: Option<String>,
    pub cause: Option<CauseId>,
    /// It is tested against the alert's own partner or target.
    pub scope: Scope,
}

impl AlertEntry {
    /// They lack a `partner` that only the facts know.
    pub fn all_open(message: MessageId, state: &State) -> impl Iterator<Item = AlertEntry> {
        state.alerts.iter().map(move |alert| {
            let delivery =
                alert.delivery.and_then(|index| state.deliveries.get(usize::from(index)));
            let fault = delivery.map_or(state.intake_fault(), |it| it.last_error.as_deref());
            let text = match alert.kind {
                AlertKind::MessageNotRouted => {
                    "no route matches; add one, then redispatch the message".to_owned()
                }
                AlertKind::DeliveryStalled => format!(
                    "no attempt was made: target {} is not running or cannot keep up",
                    delivery.and_then(|it| it.target()).map_or("", |name| name)
                ),
                AlertKind::MessageFailed | AlertKind::ReceiptUndelivered => fault
                    .map_or("the message could not be taken in; its history says why", |it| {
                        &it.text
                    })
                    .to_owned(),
                AlertKind::AckOverdue | AlertKind::AckRejected => {
                    let ack = delivery.and_then(|it| it.ack.as_ref());
                    ack.map(|ack| ack.alert_text().into()).unwrap_or_default()
                }
            };
            let Alert { revision, kind, delivery: index, raised_at, .. } = *alert;
            AlertEntry {
                id: AlertId { message, revision, kind, delivery: index },
                target: delivery.and_then(|it| it.target()).map(ToString::to_string),
                partner: delivery.and_then(|it| it.partner()).map(ToString::to_string),
                cause: CauseId::of(alert, state),
                text,
                raised_at,
                acknowledged: alert.acknowledged.as_ref().map(|(user, at)| (user.to_string(), *at)),
                closed_at: None,
            }
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AlertGroup {
    pub count: u64,
    pub unacknowledged: u64,
    pub oldest_at: Time,
    pub newest_at: Time,
    /// How many are about each partner.
    pub partners: BTreeMap<String, u64>,
}

impl AlertGroup {
    pub fn new(raised_at: Time) -> AlertGroup {
        AlertGroup {
            count: 0,
            unacknowledged: 0,
            oldest_at: raised_at,
            newest_at: raised_at,
            partners: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, raised_at: Time, is_acknowledged: bool, partner: Option<&str>) {
        self.count += 1;
        self.unacknowledged += u64::from(!is_acknowledged);
        self.oldest_at = self.oldest_at.min(raised_at);
        self.newest_at = self.newest_at.max(raised_at);
        let Some(partner) = partner else { return };
        match self.partners.get_mut(partner) {
            Some(count) => *count += 1,
            None => drop(self.partners.insert(partner.to_owned(), 1)),
        }
    }
}
