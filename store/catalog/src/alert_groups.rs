//! The open alerts, counted by cause and partner.

use std::collections::BTreeMap;

use consign_model::{AlertKind, Time};

use crate::alerts::scope_lists;
use crate::{CatalogError, Reader};
use consign_search::{AlertFilter, AlertGroup, CauseId};

impl Reader<'_> {
    /// Of the open alerts, whatever the filter's `is_open`. It reads only an index.
    pub(crate) fn alert_groups(
        &self,
        filter: &AlertFilter,
    ) -> Result<BTreeMap<(AlertKind, CauseId), AlertGroup>, CatalogError> {
        let mut statement = self.0.prepare_cached(
            "SELECT kind, cause, raised_at, acknowledged_at IS NOT NULL, partner
             FROM alerts INDEXED BY alerts_by_cause WHERE is_open = 1
             AND (?1 IS NULL OR kind = ?1) AND (?2 IS NULL OR cause = ?2)
             AND (?3 IS NULL OR target = ?3) AND (?4 IS NULL OR partner = ?4)
             AND (?5 IS NULL OR (acknowledged_at IS NOT NULL) = ?5)
             AND (?6 IS NULL OR id > ?6 AND id < ?6 || '.')
             AND (?7 IS NULL OR instr(?7, char(10) || partner || char(10)))
             AND (?8 IS NULL OR instr(?8, char(10) || target || char(10)))",
        )?;
        let [partners, targets] = scope_lists(&filter.scope);
        let mut rows = statement.query((
            filter.kind.map(|kind| kind as u8),
            filter.cause.map(|cause| cause.0),
            &filter.target,
            &filter.partner,
            filter.is_acknowledged,
            filter.message.map(|message| message.to_string()),
            partners,
            targets,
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
