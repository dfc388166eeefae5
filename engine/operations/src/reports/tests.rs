//! The arithmetic against plain counting and sorting, and the steps against a calendar.

use std::time::Duration;

use consign_answers::{Figures, ReportStep, TimeFigures};
use consign_model::{AckStatus, Status, Time};
use consign_search::{Flow, ReportRow};
use fastrand::Rng;
use jiff::tz::TimeZone;

use super::coverage::{Coverage, Others};
use super::series::Series;
use super::tally::{REFUSED_NAMES_MAX, Tallied, Tally};

const DAY: u64 = 86_400_000;

fn row(partner: &str, status: Status) -> ReportRow<'_> {
    ReportRow {
        created_at: Time(0),
        flow: Flow::Inbound,
        partner,
        size: 1,
        status,
        needs_attention: false,
        time_to_delivery: None,
        ack: None,
        time_to_ack: None,
    }
}

fn random_row(random: &mut Rng) -> ReportRow<'static> {
    let mut time = || {
        let longest = 1 << random.u32(..32);
        Some(Duration::from_millis(random.u64(..longest))).filter(|_| random.bool())
    };
    ReportRow {
        time_to_delivery: time(),
        time_to_ack: time(),
        created_at: Time(random.u64(..10 * DAY)),
        flow: random.choice([Flow::Inbound, Flow::Outbound, Flow::Relayed]).unwrap(),
        partner: random.choice(["acme", "zenith", "removed", "hub", ""]).unwrap(),
        size: random.u64(..1 << 33),
        status: *random.choice(Status::ALL).unwrap(),
        needs_attention: random.bool(),
        ack: AckStatus::ALL.get(random.usize(..8)).copied(),
    }
}

fn tally(configured: &[&str], others: Others, rows: &[ReportRow]) -> Tallied {
    let configured = configured.iter().map(|&name| name.into()).collect();
    let coverage = Coverage { configured, stations: ["hub".into()].into(), others };
    let mut tally = Tally::new(coverage, Series::new(Time(0), Time(10 * DAY), TimeZone::UTC));
    rows.iter().for_each(|&row| tally.add(row));
    tally.finish()
}

fn check_times(figures: &Option<TimeFigures>, times: impl Iterator<Item = Duration>) {
    let mut millis: Vec<_> = times.map(|time| time.as_millis() as f64).collect();
    millis.sort_by(f64::total_cmp);
    assert_eq!(figures.is_none(), millis.is_empty());
    let Some(figures) = figures else { return };
    let [mean, median, p95, max] =
        [figures.mean, figures.median, figures.p95, figures.max].map(|it| (it * 1000.0).round());
    assert_eq!(mean, (millis.iter().sum::<f64>() / millis.len() as f64).round());
    assert_eq!(Some(&max), millis.last());
    for (found, percent) in [(median, 50), (p95, 95)] {
        let exact = millis[(millis.len() * percent).div_ceil(100) - 1];
        let highest = if exact <= 255.0 { exact } else { max.min(exact * 1.01) };
        assert!((exact..=highest).contains(&found), "{found} for {exact}, the {percent}th");
    }
}

fn check(figures: &Figures, rows: &[ReportRow], partners: &[&str]) {
    let rows = || rows.iter().filter(|row| partners.contains(&row.partner));
    let Figures { inbound, outbound, relayed, acknowledgements: acks } = figures;
    for (flow, it) in
        [(Flow::Inbound, inbound), (Flow::Outbound, outbound), (Flow::Relayed, relayed)]
    {
        let rows = || rows().filter(|row| row.flow == flow);
        let count = |names: &str| {
            rows().filter(|row| names.split(' ').any(|it| it == row.status.name())).count() as u64
        };
        assert_eq!(it.messages, rows().count() as u64);
        assert_eq!(it.bytes, rows().map(|row| row.size).sum::<u64>());
        assert_eq!(it.needing_attention, rows().filter(|row| row.needs_attention).count() as u64);
        assert_eq!(
            [it.delivered, it.errors, it.refused, it.not_routed, it.failures],
            ["delivered", "error", "refused", "not_routed", "error refused not_routed"].map(count)
        );
        assert_eq!(it.under_way, count("received in_progress retrying awaiting_receipt stalled"));
        check_times(&it.time_to_delivery, rows().filter_map(|row| row.time_to_delivery));
    }
    let count =
        |name| rows().filter(|row| row.ack.map(AckStatus::name) == Some(name)).count() as u64;
    assert_eq!(
        [acks.pending, acks.overdue, acks.accepted, acks.rejected],
        ["pending", "overdue", "accepted", "rejected"].map(count)
    );
    check_times(&acks.time_to_acknowledgement, rows().filter_map(|row| row.time_to_ack));
}

#[test]
fn every_figure_is_what_counting_and_sorting_give() {
    let mut random = Rng::with_seed(1);
    for count in [30, 100, 1000, 5000] {
        let rows: Vec<_> = (0..count).map(|_| random_row(&mut random)).collect();
        let all = tally(&["zenith", "idle", "acme"], Others::All, &rows);
        let names = all.items.iter().map(|it| (it.partner.as_str(), it.is_configured));
        assert!(names.eq([("acme", true), ("idle", true), ("removed", false), ("zenith", true)]));
        all.items.iter().for_each(|it| check(&it.figures, &rows, &[&it.partner]));
        check(&all.other.unwrap(), &rows, &["hub", ""]);
        check(&all.total, &rows, &["acme", "zenith", "removed", "hub", ""]);
        assert_eq!(all.series.points.len(), 10);
        for (day, point) in (0..).zip(&all.series.points) {
            let that_day = rows.iter().filter(|row| row.created_at.0 / DAY == day);
            let day = tally(&[], Others::All, &Vec::from_iter(that_day.copied())).total;
            assert_eq!(
                [point.inbound, point.outbound, point.relayed],
                [&day.inbound, &day.outbound, &day.relayed].map(|it| it.messages)
            );
            assert_eq!(point.failures, day.inbound.failures + day.outbound.failures);
        }

        for (name, one) in [
            ("acme", tally(&["acme"], Others::None, &rows)),
            ("removed", tally(&[], Others::Named("removed".into()), &rows)),
        ] {
            assert!(one.items.len() == 1 && one.other.is_none());
            check(&one.total, &rows, &[name]);
            let charted = one.series.points.iter().map(|point| point.inbound).sum::<u64>();
            assert_eq!(charted, one.total.inbound.messages);
        }
    }
}

#[test]
fn names_that_were_only_refused_get_no_row_and_crowd_out_no_partner() {
    let names: Vec<_> = (0..REFUSED_NAMES_MAX + 5).map(|number| format!("S{number}")).collect();
    let mut rows = vec![row("removed", Status::Refused)];
    rows.extend(names.iter().map(|name| row(name, Status::Refused)));
    rows.extend(["removed", "late"].map(|name| row(name, Status::Delivered)));
    rows.push(row("acme", Status::Refused));
    let tallied = tally(&["acme"], Others::All, &rows);
    let items = tallied.items.iter().map(|it| (it.partner.as_str(), it.figures.inbound.messages));
    assert_eq!(Vec::from_iter(items), [("acme", 1), ("late", 1), ("removed", 2)]);
    assert_eq!(tallied.other.unwrap().inbound.refused, names.len() as u64);
}

#[test]
fn steps_follow_the_calendar_of_the_time_zone() {
    use ReportStep::{Day, Hour, Month};
    const BERLIN: &str = "CET-1CEST,M3.5.0,M10.5.0/3";
    // Its summer time begins at midnight, so that day has no 00:00.
    const HAVANA: &str = "CST5CDT,M3.2.0/0,M11.1.0/1";
    let time = |text: &str| Time::from(format!("{text}:00Z").parse::<jiff::Timestamp>().unwrap());
    for (zone, period, step, count, first) in [
        (
            BERLIN,
            "2026-03-28T12:00 2026-04-01T22:00",
            Day,
            5,
            "03-27T23:00 03-28T23:00 03-29T22:00",
        ),
        (
            HAVANA,
            "2026-03-07T12:00 2026-03-11T04:01",
            Day,
            5,
            "03-07T05:00 03-08T05:00 03-09T04:00",
        ),
        (BERLIN, "2026-10-25T00:30 2026-10-25T03:00", Hour, 3, "10-25T00:00 10-25T01:00"),
        (BERLIN, "2026-10-25T01:30 2026-10-25T03:00", Hour, 2, "10-25T01:00 10-25T02:00"),
        ("IST-5:30", "2026-01-01T00:00 2026-01-04T00:00", Hour, 73, "12-31T23:30 01-01T00:30"),
        (BERLIN, "2025-02-28T23:30 2026-06-01T00:00", Month, 16, "02-28T23:00 03-31T22:00"),
        (BERLIN, "1970-01-01T00:00 2027-01-01T00:00", Month, 685, "01-01T00:00 01-31T23:00"),
        (BERLIN, "2026-01-01T00:30 2026-01-01T00:30", Hour, 0, ""),
        (BERLIN, "2026-01-02T00:00 2026-01-01T00:00", Hour, 0, ""),
    ] {
        let (start, end) = period.split_once(' ').unwrap();
        let series = Series::new(time(start), time(end), TimeZone::posix(zone).unwrap());
        assert_eq!((series.step, series.points.len()), (step, count), "{period}");
        let starts = series.points.iter().map(|point| point.at.0.to_string()[5..16].to_owned());
        let starts = Vec::from_iter(starts).join(" ");
        assert!(starts.starts_with(first), "{period}: {starts:.60}");
    }
}
