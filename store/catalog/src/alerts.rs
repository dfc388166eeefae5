//! Alerts about messages. One is open while it is in its message's state, and is kept, closed, for
//! as long as the message is.

use std::fmt;
use std::str::FromStr;

use consign_log::{Alert, AlertKind, BadId, Direction, Facts, MessageId, State, Time};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};

use crate::{CatalogError, CauseId, Reader};

/// It follows from the log, so it survives a rebuild.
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
}

impl AlertEntry {
    /// They lack a `partner` that only the facts know.
    pub fn all_open(message: MessageId, state: &State) -> impl Iterator<Item = AlertEntry> {
        state.alerts.iter().map(move |alert| {
            let delivery =
                alert.delivery.and_then(|index| state.deliveries.get(usize::from(index)));
            let fault = delivery.and_then(|delivery| delivery.last_error.as_ref());
            let text = match alert.kind {
                AlertKind::MessageNotRouted => {
                    "no route matches; add one, then redispatch the message".to_owned()
                }
                AlertKind::DeliveryStalled => format!(
                    "no attempt was made: target {} is not running or cannot keep up",
                    delivery.map_or("", |it| &it.target)
                ),
                AlertKind::MessageFailed | AlertKind::ReceiptUndelivered => fault
                    .map_or("the message could not be taken in; its history says why", |it| {
                        &it.text
                    })
                    .to_owned(),
            };
            let Alert { revision, kind, delivery: index, raised_at, .. } = *alert;
            AlertEntry {
                id: AlertId { message, revision, kind, delivery: index },
                target: delivery
                    .filter(|it| !it.is_receipt())
                    .map(|delivery| delivery.target.to_string()),
                partner: delivery.map(|it| it.partner.to_string()).filter(|it| !it.is_empty()),
                cause: CauseId::of(alert, state),
                text,
                raised_at,
                acknowledged: alert.acknowledged.as_ref().map(|(user, at)| (user.to_string(), *at)),
                closed_at: None,
            }
        })
    }

    fn from_row(row: &Row) -> rusqlite::Result<AlertEntry> {
        let time = |column: &str| {
            row.get::<_, Option<i64>>(column)
                .map(|millis| millis.map(|it| Time(it.cast_unsigned())))
        };
        Ok(AlertEntry {
            id: row.get::<_, String>("id")?.parse().map_err(FromSqlError::other)?,
            cause: CauseId(row.get("cause")?),
            target: row.get("target")?,
            partner: row.get("partner")?,
            text: row.get("text")?,
            raised_at: time("raised_at")?.unwrap_or_default(),
            acknowledged: row
                .get::<_, Option<String>>("acknowledged_by")?
                .zip(time("acknowledged_at")?),
            closed_at: time("closed_at")?,
        })
    }
}

fn millis(time: Time) -> i64 {
    i64::try_from(time.0).unwrap_or(i64::MAX)
}

/// Makes a message's rows agree with its state and with the alerts that closed on the way to it.
pub(crate) fn follow(
    connection: &Connection,
    message: MessageId,
    facts: &Facts,
    state: &State,
    close_others_at: Option<Time>,
    closed: Vec<AlertEntry>,
) -> rusqlite::Result<()> {
    if let Some(at) = close_others_at {
        let close = "UPDATE alerts SET is_open = 0, closed_at = ?2
                     WHERE id > ?1 AND id < ?1 || '.' AND +is_open";
        let parameters = params![message.to_string(), millis(at)];
        connection.prepare_cached(close)?.execute(parameters)?;
    }
    let other_party = if facts.direction == Direction::Inbound { &facts.from } else { &facts.to };
    let mut put = connection
        .prepare_cached("REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for alert in closed.into_iter().chain(AlertEntry::all_open(message, state)) {
        let (user, at) = alert.acknowledged.unzip();
        put.execute(params![
            alert.id.to_string(),
            alert.closed_at.is_none(),
            alert.id.kind as u8,
            millis(alert.raised_at),
            alert.closed_at.map(millis),
            user,
            at.map(millis),
            alert.cause.0,
            alert.target,
            alert.partner.as_deref().unwrap_or(other_party),
            alert.text,
        ])?;
    }
    Ok(())
}

pub(crate) fn remove(connection: &Connection, message: MessageId) -> rusqlite::Result<()> {
    let remove = "DELETE FROM alerts WHERE id > ?1 AND id < ?1 || '.'";
    connection.prepare_cached(remove)?.execute([message.to_string()]).map(drop)
}

impl Reader<'_> {
    /// The first `limit` that sort before the time and ID given, by falling time and then ID.
    pub fn alerts(
        &self,
        filter: &AlertFilter,
        before: Option<(Time, &str)>,
        limit: usize,
    ) -> Result<Vec<AlertEntry>, CatalogError> {
        let way_in = match (filter.message, filter.cause) {
            (Some(_), _) => "WHERE id > ?7 AND id < ?7 || '.' AND +is_open = ?1",
            (None, Some(_)) => "INDEXED BY alerts_by_cause WHERE is_open = ?1 AND cause = ?9",
            (None, None) => "INDEXED BY alerts_by_time WHERE is_open = ?1",
        };
        let mut statement = self.0.prepare_cached(&format!(
            "SELECT * FROM alerts {way_in} AND kind = ?2 AND (raised_at, id) < (?3, ?4)
             AND (?5 IS NULL OR target = ?5) AND (?6 IS NULL OR (acknowledged_at IS NOT NULL) = ?6)
             AND (?8 IS NULL OR partner = ?8) AND (?9 IS NULL OR cause = ?9)
             ORDER BY raised_at DESC, id DESC"
        ))?;
        let (time, id) = before.map_or((i64::MAX, ""), |(time, id)| (millis(time), id));
        let message = filter.message.map(|message| message.to_string());
        let mut alerts = Vec::new();
        for is_open in [true, false].into_iter().filter(|&it| filter.is_open != Some(!it)) {
            for &kind in
                AlertKind::ALL.iter().filter(|&&it| filter.kind.is_none_or(|kind| kind == it))
            {
                let parameters = (
                    is_open,
                    kind as u8,
                    time,
                    id,
                    &filter.target,
                    filter.is_acknowledged,
                    &message,
                    &filter.partner,
                    filter.cause.map(|cause| cause.0),
                );
                for alert in statement.query_map(parameters, AlertEntry::from_row)?.take(limit) {
                    alerts.push(alert?);
                }
            }
        }
        alerts
            .sort_by_cached_key(|alert| std::cmp::Reverse((alert.raised_at, alert.id.to_string())));
        alerts.truncate(limit);
        Ok(alerts)
    }

    pub fn alert(&self, id: AlertId) -> Result<Option<AlertEntry>, CatalogError> {
        let mut statement = self.0.prepare_cached("SELECT * FROM alerts WHERE id = ?")?;
        Ok(statement.query_map([id.to_string()], AlertEntry::from_row)?.next().transpose()?)
    }

    pub fn open_alerts(&self, kind: AlertKind) -> Result<u64, CatalogError> {
        let mut count =
            self.0.prepare_cached("SELECT count(*) FROM alerts WHERE is_open = 1 AND kind = ?")?;
        Ok(count.query_row([kind as u8], |row| row.get(0)).map(i64::cast_unsigned)?)
    }
}
