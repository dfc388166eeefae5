//! A report's messages over time, by the hours, days or months of a time zone.

use std::time::Duration;

use consign_answers::{ReportPoint, ReportStep};
use consign_model::Time;
use consign_search::{Flow, ReportRow};
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};

use super::counters::is_failure;

const HOURLY_PERIOD_MAX: Duration = Duration::from_hours(3 * 24);
const DAILY_PERIOD_MAX: Duration = Duration::from_hours(400 * 24);
/// More than the months since 1970, so only a clock that is far off reaches it.
const POINTS_MAX: usize = 2000;

pub(super) struct Series {
    pub step: ReportStep,
    pub points: Vec<ReportPoint>,
}

/// The start of the step that a time is in.
fn start_of(step: ReportStep, time: &ZonedDateTime) -> Option<ZonedDateTime> {
    match step {
        // By elapsed time, since a clock that is set back shows one hour twice.
        ReportStep::Hour => {
            let within = time.time().duration_since(jiff::civil::time(time.hour(), 0, 0, 0));
            time.checked_sub(within).ok()
        }
        ReportStep::Day => time.start_of_day().ok(),
        ReportStep::Month => time.first_of_month().ok()?.start_of_day().ok(),
    }
}

fn next_start(step: ReportStep, start: &ZonedDateTime) -> Option<ZonedDateTime> {
    match step {
        ReportStep::Hour => start.checked_add(1.hour()).ok(),
        ReportStep::Day => start.tomorrow().ok()?.start_of_day().ok(),
        ReportStep::Month => start_of(step, &start.checked_add(1.month()).ok()?),
    }
}

impl Series {
    /// With a point for each step from `start` until before `end`.
    pub fn new(start: Time, end: Time, zone: TimeZone) -> Series {
        let step = match end.since(start) {
            length if length <= HOURLY_PERIOD_MAX => ReportStep::Hour,
            length if length <= DAILY_PERIOD_MAX => ReportStep::Day,
            _ => ReportStep::Month,
        };
        let first =
            start_of(step, &start.timestamp().to_zoned_datetime(zone)).filter(|_| start < end);
        let starts = std::iter::successors(first, |start| next_start(step, start));
        let starts = starts.map(|start| Time::from(start.timestamp())).take_while(|&at| at < end);
        let point = |at| ReportPoint {
            at: consign_answers::Time(at),
            inbound: 0,
            outbound: 0,
            relayed: 0,
            failures: 0,
        };
        Series { step, points: starts.take(POINTS_MAX).map(point).collect() }
    }

    /// A message that arrives while the report is made counts in the last point.
    pub fn add(&mut self, row: &ReportRow) {
        let begun = self.points.partition_point(|point| point.at.0 <= row.created_at);
        let Some(point) = self.points.get_mut(begun.saturating_sub(1)) else { return };
        match row.flow {
            Flow::Inbound => point.inbound += 1,
            Flow::Outbound => point.outbound += 1,
            Flow::Relayed => point.relayed += 1,
        }
        point.failures += u64::from(row.flow != Flow::Relayed && is_failure(row.status));
    }
}
