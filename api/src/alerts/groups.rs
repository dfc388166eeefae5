//! The open alerts, one item for each cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use consign_catalog::{self as catalog, AlertEntry, Reader};
use consign_log::AlertKind;
use consign_runtime::SystemAlert;
use serde::Serialize;
use utoipa::ToSchema;

use super::Alert;
use super::filter::AlertFilter;
use super::list::{query_beside, save_before_showing};
use super::remedy::{self, Remedy};
use crate::app::{App, Shared};
use crate::arguments::{Arguments, Paging};
use crate::problem::Problem;
use crate::values::{CauseId, MessageId, Time};

const PARTNERS_SHOWN_MAX: usize = 10;

#[derive(Serialize, ToSchema)]
pub(crate) struct AlertGroup {
    /// A filter of `/alerts`, of `/messages` and of the bulk actions.
    cause: CauseId,
    kind: &'static str,
    target: Option<String>,
    /// That of the newest alert.
    text: String,
    /// The newest alert's message. Null for alerts about the hub itself.
    message_id: Option<MessageId>,
    count: u64,
    unacknowledged: u64,
    oldest_at: Time,
    newest_at: Time,
    /// The ten with the most alerts.
    partners: Vec<PartnerCount>,
    /// How many further partners there are.
    more_partners: usize,
    /// The likeliest first.
    remedies: Vec<Remedy>,
}

#[derive(Serialize, ToSchema)]
struct PartnerCount {
    name: String,
    count: u64,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct AlertGroups {
    items: Vec<AlertGroup>,
    /// Null on the last page.
    next_cursor: Option<String>,
    /// This and the next two cover all pages.
    groups: usize,
    unacknowledged: u64,
    newest_at: Option<Time>,
}

enum Origin {
    /// With the newest alert.
    Hub(SystemAlert),
    Messages(AlertKind),
}

struct Counted {
    cause: catalog::CauseId,
    origin: Origin,
    counts: catalog::AlertGroup,
}

impl Counted {
    /// A fault of the hub or of a partner is often the cause of those of messages, so it is first.
    fn rank(&self) -> impl Ord + use<> {
        let urgency = match self.origin {
            Origin::Hub(_) => 0,
            Origin::Messages(AlertKind::MessageFailed | AlertKind::ReceiptUndelivered) => 1,
            Origin::Messages(AlertKind::MessageNotRouted) => 2,
            Origin::Messages(AlertKind::DeliveryStalled) => 3,
        };
        (urgency, self.counts.oldest_at, self.cause)
    }

    fn show(self, newest: Alert, remedies: Vec<Remedy>) -> AlertGroup {
        let catalog::AlertGroup { count, unacknowledged, oldest_at, newest_at, partners } =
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
fn count_system_alerts(alerts: Vec<SystemAlert>) -> impl Iterator<Item = Counted> {
    let mut groups = BTreeMap::<_, Counted>::new();
    for alert in alerts {
        let Alert { cause: CauseId(cause), raised_at, partner, .. } = Alert::from(alert.clone());
        let earlier = groups.remove(&cause).map(|group| group.counts);
        let mut counts = earlier.unwrap_or_else(|| catalog::AlertGroup::new(raised_at.0));
        counts.add(raised_at.0, alert.acknowledged.is_some(), partner.as_deref());
        groups.insert(cause, Counted { cause, origin: Origin::Hub(alert), counts });
    }
    groups.into_values()
}

/// The open alerts by cause, each group with its remedies: those about the hub itself, then errors,
/// what is not routed, and stalls.
#[utoipa::path(get, path = "/alerts/groups", params(AlertFilter, Paging),
    responses((status = 200, description = "One page", body = AlertGroups)))]
pub(crate) async fn list_alert_groups(
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<AlertGroups>, Problem> {
    let filter = arguments.take::<AlertFilter>()?.checked()?;
    let paging: Paging = arguments.finish()?;
    let (start, limit) = (paging.cursor::<usize>()?.unwrap_or(0), paging.limit()?);

    let system = filter.system_alerts(&app.hub, Some(true));
    save_before_showing(&app, &system).await?;
    let filter = filter.for_catalog(Some(true));
    let mut all = Vec::new();
    if let Some(filter) = filter.clone() {
        let groups = query_beside(&app, &system, move |it| it.alert_groups(&filter)).await?;
        let counted =
            |((kind, cause), counts)| Counted { cause, origin: Origin::Messages(kind), counts };
        all.extend(groups.into_iter().map(counted));
    }
    all.extend(count_system_alerts(system));
    all.sort_by_key(Counted::rank);

    let end = start.saturating_add(limit);
    Ok(Json(AlertGroups {
        next_cursor: (all.len() > end).then(|| end.to_string()),
        groups: all.len(),
        unacknowledged: all.iter().map(|group| group.counts.unacknowledged).sum(),
        newest_at: all.iter().map(|group| group.counts.newest_at).max().map(Time),
        items: show(&app, all.into_iter().take(end).skip(start).collect(), filter).await?,
    }))
}

async fn show(
    app: &Arc<App>,
    page: Vec<Counted>,
    filter: Option<catalog::AlertFilter>,
) -> Result<Vec<AlertGroup>, Problem> {
    let of_messages = page.iter().filter(|group| matches!(group.origin, Origin::Messages(_)));
    let causes: Vec<_> = of_messages.map(|group| group.cause).collect();
    let mut newest: BTreeMap<_, AlertEntry> = BTreeMap::new();
    if let Some(filter) = filter.filter(|_| !causes.is_empty()) {
        let ask = move |reader: &Reader| {
            let mut found = BTreeMap::new();
            for &cause in &causes {
                let filter = catalog::AlertFilter { cause: Some(cause), ..filter.clone() };
                found.extend(reader.alerts(&filter, None, 1)?.pop().map(|alert| (cause, alert)));
            }
            Ok(found)
        };
        newest = app.query(ask).await?;
    }
    let (services, mut shown) = (app.hub.services(), Vec::new());
    for group in page {
        let (alert, remedies) = match &group.origin {
            Origin::Hub(alert) => (alert.clone().into(), remedy::of_system_alert(alert)),
            Origin::Messages(_) => {
                // Its alerts have closed since they were counted.
                let Some(alert) = newest.remove(&group.cause) else { continue };
                let Some(message) = app.hub.state_and_facts(alert.id.message).await? else {
                    continue;
                };
                let (text, remedies) =
                    remedy::of_message_alert(&app.hub, &services, &alert, &message);
                (Alert { text, ..alert.into() }, remedies)
            }
        };
        shown.push(group.show(alert, remedies));
    }
    Ok(shown)
}
