//! Each partner's latest traffic, errors and backlog.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{LatestMessage, List, MessageId, PartnerHealth, Status, Time};
use consign_hub::{ActiveConfig, QueueReport, SystemAlertKind};
use consign_model as model;
use consign_model::Direction;
use consign_search::{Filter, Search, SearchError};

use super::pause::show_pause;
use super::silence::is_unusual;
use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;

const REFUSED_WITHIN: Duration = Duration::from_hours(24);
const COUNTED_MAX: usize = 100;

fn traffic(
    index: &dyn Search,
    partner: &str,
    direction: Direction,
) -> Result<(Option<LatestMessage>, usize), SearchError> {
    let all = match direction {
        Direction::Inbound => Filter { from: Some(partner.into()), ..Filter::default() },
        Direction::Outbound => Filter { to: Some(partner.into()), ..Filter::default() },
    };
    let latest = index.list(&all, None, 1)?.entries.pop().map(|entry| LatestMessage {
        id: MessageId(entry.id),
        at: Time(entry.id.time()),
        status: Status(entry.summary.status),
        needs_attention: entry.summary.needs_attention,
    });
    Ok((latest, count(index, &Filter { needs_attention: Some(true), ..all })?))
}

fn count(index: &dyn Search, filter: &Filter) -> Result<usize, SearchError> {
    Ok(index.list(filter, None, COUNTED_MAX)?.entries.len())
}

pub(crate) fn is_silent(index: &dyn Search, name: &str) -> Result<bool, SearchError> {
    let theirs = Filter { from: Some(name.into()), ..Filter::default() };
    let has_sent = |since, until| {
        let filter = Filter { since: Some(since), until: Some(until), ..theirs.clone() };
        index.list(&filter, None, 1).map(|page| !page.entries.is_empty())
    };
    match index.list(&theirs, None, 1)?.entries.pop() {
        Some(last) => is_unusual(last.id.time(), consign_model::Time::now(), has_sent),
        None => Ok(false),
    }
}

fn health(
    index: &dyn Search,
    rules: &ActiveConfig,
    queues: &[QueueReport],
    refused_partners: &[String],
    name: &str,
) -> Result<PartnerHealth, SearchError> {
    let (last_inbound, inbound_errors) = traffic(index, name, Direction::Inbound)?;
    let (last_outbound, outbound_errors) = traffic(index, name, Direction::Outbound)?;
    let refused_since = consign_model::Time::now() - REFUSED_WITHIN;
    let refused = Filter {
        from: Some(name.into()),
        statuses: vec![model::Status::Refused],
        since: Some(refused_since),
        ..Filter::default()
    };
    let theirs = || {
        queues
            .iter()
            .filter(|it| it.queue.target().and(it.queue.partner()).is_some_and(|it| it == name))
    };
    Ok(PartnerHealth {
        name: name.into(),
        last_inbound,
        last_outbound,
        unusually_silent: is_silent(index, name)?,
        inbound_errors,
        outbound_errors,
        refused: count(index, &refused)?,
        refused_since: Time(refused_since),
        is_refused: refused_partners.iter().any(|partner| partner == name),
        backlog: theirs().map(|queue| queue.depth).sum(),
        retrying: theirs().map(|queue| queue.retrying).sum(),
        oldest_at: theirs().filter_map(|queue| queue.oldest).min().map(Time),
        down_since: theirs().filter_map(|queue| queue.down_since).min().map(Time),
        pause: rules.paused_partners().get(name).map(show_pause),
    })
}

/// The health of each partner, by name.
pub async fn list_partner_health(
    ops: &Arc<Operations>,
    silent: Option<bool>,
    paging: Paging,
) -> Result<List<PartnerHealth>, Error> {
    let refused = ops.hub.open_alert_subjects(SystemAlertKind::PartnerRefused);
    let after = paging.cursor::<String>()?.unwrap_or_default();
    let limit = paging.limit()?;
    let rules = ops.hub.rules();
    let queues = ops.hub.queues().await?;
    let names = ops.scope.partners(&rules.config).map(|partner| partner.name.clone());
    let names = Vec::from_iter(names.filter(|name| name.as_str() > after.as_str()));
    ops.search
        .query(move |index| {
            let mut names = names.iter();
            let mut items = Vec::new();
            while items.len() < limit
                && let Some(name) = names.next()
            {
                if silent.is_none() || silent == Some(is_silent(index, name)?) {
                    items.push(health(index, &rules, &queues, &refused, name)?);
                }
            }
            let next_cursor = names.next().and(items.last()).map(|last| last.name.clone());
            Ok(List { items, next_cursor })
        })
        .await
}
