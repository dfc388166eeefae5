//! The open alerts, one item for each cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use consign_answers::{Alert, AlertGroup, AlertGroups, CauseId, PartnerCount, Remedy, Time};
use consign_hub::SystemAlert;
use consign_model::AlertKind;
use consign_search::{self as search, AlertEntry, Search};

use super::filter::AlertFilter;
use super::list::{query_unless_storage_fails, save_before_showing};
use super::remedy::{remedies_for_message_alert, remedies_for_system_alert};
use super::view::{show_message_alert, show_system_alert};
use crate::Operations;
use crate::cluster::share_alerts;
use crate::error::Error;
use crate::paging::Paging;

const PARTNERS_SHOWN_MAX: usize = 10;

enum Origin {
    /// With the newest alert.
    Hub(SystemAlert),
    Messages(AlertKind),
}

struct CountedGroup {
    cause: search::CauseId,
    origin: Origin,
    counts: search::AlertGroup,
}

impl CountedGroup {
    /// A fault of the hub or of a partner is often the cause of those of messages, so it is first.
    fn rank(&self) -> impl Ord + use<> {
        let urgency = match self.origin {
            Origin::Hub(_) => 0,
            Origin::Messages(AlertKind::MessageFailed | AlertKind::ReceiptUndelivered) => 1,
            Origin::Messages(AlertKind::MessageNotRouted) => 2,
            Origin::Messages(AlertKind::DeliveryStalled) => 3,
            Origin::Messages(AlertKind::AckRejected) => 4,
            Origin::Messages(AlertKind::AckOverdue) => 5,
        };
        (urgency, self.counts.oldest_at, self.cause)
    }

    fn show(self, newest: Alert, remedies: Vec<Remedy>) -> AlertGroup {
        let search::AlertGroup { count, unacknowledged, oldest_at, newest_at, partners } =
            self.counts;
        let mut partners: Vec<_> =
            partners.into_iter().map(|(name, count)| PartnerCount { name, count }).collect();
        partners.sort_by_key(|partner| Reverse(partner.count));
        let more_partners = partners.len().saturating_sub(PARTNERS_SHOWN_MAX);
        partners.truncate(PARTNERS_SHOWN_MAX);
        AlertGroup {
            cause: CauseId(self.cause),
            kind: newest.kind,
            target: newest.target,
            text: newest.text,
            message_id: newest.message_id,
            count,
            unacknowledged,
            oldest_at: Time(oldest_at),
            newest_at: Time(newest_at),
            partners,
            more_partners,
            remedies,
        }
    }
}

/// `alerts` are oldest first.
fn count_system_alerts(alerts: Vec<SystemAlert>) -> impl Iterator<Item = CountedGroup> {
    let mut groups = BTreeMap::<_, CountedGroup>::new();
    for alert in alerts {
        let Alert { cause: CauseId(cause), raised_at, partner, .. } =
            show_system_alert(alert.clone());
        let earlier = groups.remove(&cause).map(|group| group.counts);
        let mut counts = earlier.unwrap_or_else(|| search::AlertGroup::new(raised_at.0));
        counts.add(raised_at.0, alert.acknowledged.is_some(), partner.as_deref());
        groups.insert(cause, CountedGroup { cause, origin: Origin::Hub(alert), counts });
    }
    groups.into_values()
}

/// The open alerts by cause, each group with its remedies: those about the hub itself, then errors,
/// what is not routed, stalls, and acknowledgements.
pub async fn list_alert_groups(
    ops: &Arc<Operations>,
    filter: AlertFilter,
    paging: Paging,
) -> Result<AlertGroups, Error> {
    let filter = filter.checked()?;
    let start = paging.cursor::<usize>()?.unwrap_or(0);
    let limit = paging.limit()?;

    share_alerts(ops).await;
    let system = filter.system_alerts(ops, Some(true));
    save_before_showing(ops, &system).await?;
    let filter = filter.for_search(Some(true));
    let mut all = Vec::new();
    if let Some(filter) = filter.clone() {
        let groups =
            query_unless_storage_fails(ops, &system, move |it| it.alert_groups(&filter)).await?;
        let counted = |((kind, cause), counts)| CountedGroup {
            cause,
            origin: Origin::Messages(kind),
            counts,
        };
        all.extend(groups.into_iter().map(counted));
    }
    all.extend(count_system_alerts(system));
    all.sort_by_key(CountedGroup::rank);

    let end = start.saturating_add(limit);
    Ok(AlertGroups {
        next_cursor: (all.len() > end).then(|| end.to_string()),
        groups: all.len(),
        unacknowledged: all.iter().map(|group| group.counts.unacknowledged).sum(),
        newest_at: all.iter().map(|group| group.counts.newest_at).max().map(Time),
        items: show(ops, all.into_iter().take(end).skip(start).collect(), filter).await?,
    })
}

async fn show(
    ops: &Arc<Operations>,
    page: Vec<CountedGroup>,
    filter: Option<search::AlertFilter>,
) -> Result<Vec<AlertGroup>, Error> {
    let of_messages = page.iter().filter(|group| matches!(group.origin, Origin::Messages(_)));
    let causes: Vec<_> = of_messages.map(|group| group.cause).collect();
    let mut newest: BTreeMap<_, AlertEntry> = BTreeMap::new();
    if let Some(filter) = filter.filter(|_| !causes.is_empty()) {
        let ask = move |index: &dyn Search| {
            let mut found = BTreeMap::new();
            for &cause in &causes {
                let filter = search::AlertFilter { cause: Some(cause), ..filter.clone() };
                found.extend(index.alerts(&filter, None, 1)?.pop().map(|alert| (cause, alert)));
            }
            Ok(found)
        };
        newest = ops.search.query(ask).await?;
    }
    let services = ops.hub.services();
    let mut shown = Vec::new();
    for group in page {
        let (alert, remedies) = match &group.origin {
            Origin::Hub(alert) => (
                show_system_alert(alert.clone()),
                remedies_for_system_alert(&ops.hub.config(), alert),
            ),
            Origin::Messages(_) => {
                // Its alerts have closed since they were counted.
                let Some(alert) = newest.remove(&group.cause) else { continue };
                let Some(message) = ops.hub.state_and_facts(alert.id.message).await? else {
                    continue;
                };
                let (text, remedies) =
                    remedies_for_message_alert(&ops.hub, &services, &alert, &message);
                (Alert { text, ..show_message_alert(alert) }, remedies)
            }
        };
        shown.push(group.show(alert, remedies));
    }
    Ok(shown)
}
