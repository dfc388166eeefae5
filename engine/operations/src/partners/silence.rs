//! Whether a partner has been quiet for longer than it usually is.

use std::time::Duration;

use consign_model::Time;

/// A partner may be this late.
const GRACE: Duration = Duration::from_hours(1);
const WEEK: Duration = Duration::from_hours(7 * 24);
const WEEKS_COMPARED: u32 = 3;

/// Silence is unusual if the partner sent something during the same hours of each of the last weeks,
/// which allows for nights and weekends. `has_sent` answers for a span of time.
pub(crate) fn is_unusual<E>(
    last: Time,
    now: Time,
    has_sent: impl Fn(Time, Time) -> Result<bool, E>,
) -> Result<bool, E> {
    // What came a little after the last message's time of day is part of the same routine.
    let (since, until) = (last + GRACE, now - GRACE);
    for back in (1..=WEEKS_COMPARED).map(|weeks| WEEK * weeks) {
        if since >= until || !has_sent(since - back, until - back)? {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Day 0 is a Monday.
    fn at(day: u64, hour: u64) -> Time {
        Time(0) + Duration::from_hours((700 + day) * 24 + hour)
    }

    /// For a partner that has sent at 9 on each weekday of these days.
    fn is_silent(days: std::ops::RangeInclusive<u64>, now: Time) -> bool {
        let sent: Vec<_> = days.filter(|day| day % 7 < 5).map(|day| at(day, 9)).collect();
        let has_sent =
            |since, until| Ok::<_, ()>(sent.iter().any(|it| (since..until).contains(it)));
        is_unusual(*sent.last().unwrap(), now, has_sent).unwrap()
    }

    #[test]
    fn a_missed_day_is_unusual_and_a_night_or_weekend_is_not() {
        assert!(!is_silent(0..=28, at(29, 8)), "Tuesday before its time");
        assert!(!is_silent(0..=28, at(29, 10)), "an hour late");
        assert!(is_silent(0..=28, at(29, 11)), "two hours late");
        assert!(!is_silent(0..=32, at(35, 8)), "the weekend");
        assert!(is_silent(0..=32, at(35, 11)), "Monday");
        assert!(is_silent(0..=28, at(90, 0)), "gone for months");
        assert!(!is_silent(21..=28, at(29, 11)), "too new to tell");
    }
}
