//! Reads a period page by page, and answers with the report.

use std::sync::Arc;

use consign_answers::{PartnerReport, Time};
use consign_model as model;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::Deserialize;
use utoipa::IntoParams;

use super::coverage::Coverage;
use super::series::Series;
use super::tally::Tally;
use crate::error::Error;
use crate::{Operations, validate};

/// At one time. Either engine has three connections for searches, so one stays free for lists.
pub(crate) const REPORTS_MAX: usize = 2;
/// Each page is a read of its own, so that a long period holds up no writer and takes no more
/// memory than a short one. A message is in one page only, however it changes meanwhile.
const PAGE_MESSAGES: usize = 50_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReportFilter {
    /// Messages created at or after this time. By default, from the oldest that is stored.
    pub since: Option<Time>,
    /// Messages created before this time.
    pub until: Option<Time>,
    /// Only the partner with this name, or with `tag:NAME` those that have this tag.
    pub partner: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChartOptions {
    /// Where the days of `points` begin: a name such as `Europe/Berlin`, or an offset such as
    /// `+01:00`. By default, UTC.
    pub time_zone: Option<String>,
}

fn time_zone(text: &str) -> Result<TimeZone, Error> {
    // The `+` of an offset becomes a space when it is not escaped in a query.
    DateTimeParser::new().parse_time_zone(text.replace(' ', "+")).map_err(|_| {
        let text = format_args!(
            "`{text:.100}` is not a time zone that the hub's system knows; give a name such as \
             Europe/Berlin, or an offset such as +01:00"
        );
        Error::in_field("time_zone", text)
    })
}

pub async fn get_partner_report(
    ops: &Arc<Operations>,
    filter: ReportFilter,
    chart: ChartOptions,
) -> Result<PartnerReport, Error> {
    let [since, until] = [filter.since, filter.until].map(|time| time.map(|it| it.0));
    validate::check_period(since, until)?;
    let zone = chart.time_zone.as_deref().map_or(Ok(TimeZone::UTC), time_zone)?;
    let config = ops.hub.config();
    let coverage = Coverage::new(&config, &ops.scope, filter.partner.as_deref())?;

    let _permit = ops.reports.acquire().await;
    let read =
        |after| ops.search.query(move |it| it.report_page(since, until, after, PAGE_MESSAGES));
    let mut page = read(None).await?;
    let now = model::Time::now();
    let oldest = page.rows().next().transpose()?.map(|row| row.created_at);
    let end = until.unwrap_or(model::Time(u64::MAX)).min(model::Time(now.0 + 1));
    let mut tally = Tally::new(coverage, Series::new(since.or(oldest).unwrap_or(end), end, zone));
    loop {
        let next = page.next;
        let add =
            move || page.rows().try_for_each(|row| row.map(|it| tally.add(it))).map(|()| tally);
        tally = tokio::task::spawn_blocking(add).await??;
        if next.is_none() {
            break;
        }
        page = read(next).await?;
    }

    let tallied = tokio::task::spawn_blocking(|| tally.finish()).await?;
    if let Some(name) = filter.partner.filter(|_| tallied.items.is_empty()) {
        return Err(Coverage::no_partner(&config, &ops.scope, &name));
    }
    let retained_since = now - config.settings.retention;
    Ok(PartnerReport {
        since: filter.since,
        until: filter.until,
        retained_since: Time(retained_since),
        reaches_past_retention: since.unwrap_or_default() < retained_since,
        items: tallied.items,
        other: tallied.other,
        total: tallied.total,
        step: tallied.series.step,
        points: tallied.series.points,
    })
}
