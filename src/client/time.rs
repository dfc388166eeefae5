//! Times as people give them on a command line.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// A duration means so long ago.
pub fn past(text: &str) -> Result<Timestamp, String> {
    parse(text, |length| Timestamp::now().checked_sub(length).ok())
}

/// A duration means so long from now.
pub fn future(text: &str) -> Result<Timestamp, String> {
    parse(text, |length| Timestamp::now().checked_add(length).ok())
}

fn parse(text: &str, from_now: fn(Duration) -> Option<Timestamp>) -> Result<Timestamp, String> {
    let text = text.trim();
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
    let relative = || match text.eq_ignore_ascii_case("now") {
        true => Some(Timestamp::now()),
        false => from_now(humantime::parse_duration(text).ok()?),
    };
    let time = text.parse().ok().or_else(in_utc).or_else(relative);
    time.ok_or_else(|| "write it as now, 90m, 2026-01-31 or 2026-01-31T08:00:00+01:00".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_without_an_offset_is_in_utc() {
        for (given, expected) in [
            ("2026-01-31", "2026-01-31T00:00:00Z"),
            (" 2026-01-31 08:30 ", "2026-01-31T08:30:00Z"),
            ("2026-01-31T08:00:00+01:00", "2026-01-31T07:00:00Z"),
        ] {
            assert_eq!(past(given).unwrap().to_string(), expected);
        }
        assert!(
            past("2h").unwrap() < past("now").unwrap()
                && past("now").unwrap() < future("2h").unwrap()
        );
        assert!(past("yesterday").is_err() && future("99999999years").is_err());
    }
}
