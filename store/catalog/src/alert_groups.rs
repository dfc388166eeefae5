//! The open alerts, counted by cause and partner.

use std::collections::BTreeMap;

use consign_log::{AlertKind, Time};

use crate::{AlertFilter, CatalogError, CauseId, Reader};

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

impl Reader<'_> {
    /// Of the open alerts, whatever the filter's `is_open`. It reads only an index.
    pub fn alert_groups(
        &self,
        filter: &AlertFilter,
    ) -> Result<BTreeMap<(AlertKind, CauseId), AlertGroup>, CatalogError> {
        let mut statement = self.0.prepare_cached(
            "SELECT kind, cause, raised_at, acknowledged_at IS NOT NULL, partner
             FROM alerts INDEXED BY alerts_by_cause WHERE is_open = 1
             AND (?1 IS NULL OR kind = ?1) AND (?2 IS NULL OR cause = ?2)
             AND (?3 IS NULL OR target = ?3) AND (?4 IS NULL OR partner = ?4)
             AND (?5 IS NULL OR (acknowledged_at IS NOT NULL) = ?5)
             AND (?6 IS NULL OR id > ?6 AND id < ?6 || '.')",
        )?;
        let mut rows = statement.query((
            filter.kind.map(|kind| kind as u8),
            filter.cause.map(|cause| cause.0),
            &filter.target,
            &filter.partner,
            filter.is_acknowledged,
            filter.message.map(|message| message.to_string()),
        ))?;
        let mut groups = BTreeMap::new();
        while let Some(row) = rows.next()? {
            let Some(&kind) = AlertKind::ALL.get(usize::from(row.get::<_, u8>(0)?)) else {
                continue;
            };
            let raised_at = Time(row.get::<_, i64>(2)?.cast_unsigned());
            let partner = row.get_ref(4)?.as_str().ok();
            let group = groups.entry((kind, CauseId(row.get(1)?)));
            group.or_insert_with(|| AlertGroup::new(raised_at)).add(
                raised_at,
                row.get(3)?,
                partner,
            );
        }
        Ok(groups)
    }
}
