//! The table of alerts about messages.

use consign_model::{AlertKind, Direction, Facts, MessageId, State, Time};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};

use crate::{CatalogError, Reader};
use consign_search::{AlertEntry, AlertFilter, AlertId, CauseId, Names, Scope};

fn alert_in(row: &Row) -> rusqlite::Result<AlertEntry> {
    let time = |column: &str| {
        row.get::<_, Option<i64>>(column).map(|millis| millis.map(|it| Time(it.cast_unsigned())))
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

pub(crate) fn millis(time: Time) -> i64 {
    i64::try_from(time.0).unwrap_or(i64::MAX)
}

/// The scope's partners and its targets, as lists for `instr`: each name is between two line breaks.
pub(crate) fn scope_lists(scope: &Scope) -> [Option<String>; 2] {
    let list = |names: &Names| names.iter().fold("\n".to_owned(), |list, name| list + name + "\n");
    [scope.partners().map(list), scope.targets().map(list)]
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
    pub(crate) fn alerts(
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
             AND (?10 IS NULL OR instr(?10, char(10) || partner || char(10)))
             AND (?11 IS NULL OR instr(?11, char(10) || target || char(10)))
             ORDER BY raised_at DESC, id DESC"
        ))?;
        let (time, id) = before.map_or((i64::MAX, ""), |(time, id)| (millis(time), id));
        let message = filter.message.map(|message| message.to_string());
        let [partners, targets] = scope_lists(&filter.scope);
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
                    &partners,
                    &targets,
                );
                for alert in statement.query_map(parameters, alert_in)?.take(limit) {
                    alerts.push(alert?);
                }
            }
        }
        alerts
            .sort_by_cached_key(|alert| std::cmp::Reverse((alert.raised_at, alert.id.to_string())));
        alerts.truncate(limit);
        Ok(alerts)
    }

    pub(crate) fn alert(&self, id: AlertId) -> Result<Option<AlertEntry>, CatalogError> {
        let mut statement = self.0.prepare_cached("SELECT * FROM alerts WHERE id = ?")?;
        Ok(statement.query_map([id.to_string()], alert_in)?.next().transpose()?)
    }

    pub(crate) fn open_alerts(&self, kind: AlertKind) -> Result<u64, CatalogError> {
        let mut count =
            self.0.prepare_cached("SELECT count(*) FROM alerts WHERE is_open = 1 AND kind = ?")?;
        Ok(count.query_row([kind as u8], |row| row.get(0)).map(i64::cast_unsigned)?)
    }
}
