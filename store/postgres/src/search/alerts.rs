//! Lists and groups the alerts about messages.

use std::collections::BTreeMap;

use consign_model::{AlertKind, Time};
use consign_search::{AlertEntry, AlertFilter, AlertGroup, CauseId, Names};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::PostgresSearch;
use crate::error::DatabaseError;
use crate::id::{Id, millis, text, time};

/// The conditions of a filter that no index serves, in the parameters of [`Conditions`].
macro_rules! conditions {
    () => {
        "($1::text IS NULL OR target = $1) AND ($2::text IS NULL OR partner = $2)
         AND ($3::bigint IS NULL OR cause = $3) AND ($4::boolean IS NULL OR (acknowledged_at IS NOT NULL) = $4)
         AND ($5::uuid IS NULL OR message = $5)
         AND ($6::text[] IS NULL OR partner = ANY ($6)) AND ($7::text[] IS NULL OR target = ANY ($7))"
    };
}

const BY_TIME: &str = concat!(
    "SELECT found.* FROM unnest($8::smallint[]) k, unnest($9::boolean[]) o, LATERAL (
        SELECT * FROM alerts WHERE is_open = o AND kind = k AND (raised_at, id) < ($10, $11) AND ",
    conditions!(),
    " ORDER BY raised_at DESC, id DESC LIMIT $12) found ORDER BY raised_at DESC, id DESC LIMIT $12"
);
const OF_MESSAGE: &str = concat!(
    "SELECT * FROM (SELECT * FROM alerts WHERE message = $5::uuid OFFSET 0) own
     WHERE kind = ANY ($8) AND is_open = ANY ($9) AND (raised_at, id) < ($10, $11) AND ",
    conditions!(),
    " ORDER BY raised_at DESC, id DESC LIMIT $12"
);
const GROUPS: &str = concat!(
    "SELECT kind, cause, partner, count(*), count(*) - count(acknowledged_at), min(raised_at), max(raised_at)
     FROM alerts WHERE is_open AND kind = ANY ($8) AND ",
    conditions!(),
    " GROUP BY kind, cause, partner"
);

struct Conditions {
    target: Option<String>,
    partner: Option<String>,
    cause: Option<i64>,
    is_acknowledged: Option<bool>,
    message: Option<Id>,
    partners_in_scope: Option<Vec<String>>,
    targets_in_scope: Option<Vec<String>>,
    kinds: Vec<i16>,
}

impl Conditions {
    fn of(filter: &AlertFilter) -> Conditions {
        let kinds = AlertKind::ALL.iter().filter(|&&it| filter.kind.is_none_or(|kind| kind == it));
        let list = |names: &Names| names.iter().map(|name| text(name)).collect();
        Conditions {
            target: filter.target.as_deref().map(text),
            partner: filter.partner.as_deref().map(text),
            cause: filter.cause.map(|cause| cause.0),
            is_acknowledged: filter.is_acknowledged,
            message: filter.message.map(Id),
            partners_in_scope: filter.scope.partners().map(list),
            targets_in_scope: filter.scope.targets().map(list),
            kinds: kinds.map(|&kind| kind as i16).collect(),
        }
    }

    fn parameters(&self) -> [&(dyn ToSql + Sync); 8] {
        [
            &self.target,
            &self.partner,
            &self.cause,
            &self.is_acknowledged,
            &self.message,
            &self.partners_in_scope,
            &self.targets_in_scope,
            &self.kinds,
        ]
    }
}

fn damaged() -> DatabaseError {
    DatabaseError::Damaged("an alert".into())
}

pub(super) fn read(row: &Row) -> Result<AlertEntry, DatabaseError> {
    let time_in = |column: &str| row.try_get::<_, Option<i64>>(column).map(|it| it.map(time));
    let acknowledged_by: Option<String> = row.try_get("acknowledged_by")?;
    Ok(AlertEntry {
        id: row.try_get::<_, &str>("id")?.parse().map_err(|_| damaged())?,
        cause: CauseId(row.try_get("cause")?),
        target: row.try_get("target")?,
        partner: row.try_get("partner")?,
        text: row.try_get("text")?,
        raised_at: time(row.try_get("raised_at")?),
        acknowledged: acknowledged_by.zip(time_in("acknowledged_at")?),
        closed_at: time_in("closed_at")?,
    })
}

impl PostgresSearch<'_> {
    pub(super) fn alert_page(
        &self,
        filter: &AlertFilter,
        before: Option<(Time, &str)>,
        limit: usize,
    ) -> Result<Vec<AlertEntry>, DatabaseError> {
        let conditions = Conditions::of(filter);
        let states = filter.is_open.map_or(vec![true, false], |is_open| vec![is_open]);
        let (at, id) = before.map_or((i64::MAX, String::new()), |(at, id)| (millis(at), text(id)));
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let parameters = [&conditions.parameters()[..], &[&states, &at, &id, &limit]].concat();
        self.query(if filter.message.is_some() { OF_MESSAGE } else { BY_TIME }, &parameters, read)
    }

    pub(super) fn groups(
        &self,
        filter: &AlertFilter,
    ) -> Result<BTreeMap<(AlertKind, CauseId), AlertGroup>, DatabaseError> {
        let of_partner = |row: &Row| {
            let kind =
                AlertKind::ALL.get(row.try_get::<_, i16>(0)? as usize).ok_or_else(damaged)?;
            let count = row.try_get::<_, i64>(3)?.cast_unsigned();
            let partner: Option<String> = row.try_get(2)?;
            let group = AlertGroup {
                count,
                unacknowledged: row.try_get::<_, i64>(4)?.cast_unsigned(),
                oldest_at: time(row.try_get(5)?),
                newest_at: time(row.try_get(6)?),
                partners: partner.map(|partner| (partner, count)).into_iter().collect(),
            };
            Ok(((*kind, CauseId(row.try_get(1)?)), group))
        };
        let mut groups = BTreeMap::new();
        for (key, part) in self.query(GROUPS, &Conditions::of(filter).parameters(), of_partner)? {
            let group = groups.entry(key).or_insert_with(|| AlertGroup::new(part.oldest_at));
            group.count += part.count;
            group.unacknowledged += part.unacknowledged;
            group.oldest_at = group.oldest_at.min(part.oldest_at);
            group.newest_at = group.newest_at.max(part.newest_at);
            group.partners.extend(part.partners);
        }
        Ok(groups)
    }
}
