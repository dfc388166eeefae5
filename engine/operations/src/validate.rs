//! Checks of request values that several operations share.

use std::time::Duration;

use consign_config::Config;
use consign_model as model;
use consign_model::Direction;

use crate::error::Error;

/// A time less far in the past than this can mean "now" in some time zone.
const PAST_MAX: Duration = Duration::from_hours(24);
const TEXT_BYTES_MAX: usize = 1024;

pub(crate) fn refuse_if_past(key: &str, time: model::Time) -> Result<(), Error> {
    if time < consign_model::Time::now() - PAST_MAX {
        return Err(Error::in_field(key, "is in the past; check the year and the day"));
    }
    Ok(())
}

pub(crate) fn check_period(
    since: Option<model::Time>,
    until: Option<model::Time>,
) -> Result<(), Error> {
    if since.zip(until).is_some_and(|(since, until)| until < since) {
        return Err(Error::in_field("until", "is before the start of the range; swap the two"));
    }
    Ok(())
}

/// For values that go on into headers, file names and the history.
pub(crate) fn check_text(name: &str, text: Option<&str>) -> Result<(), Error> {
    match text.is_some_and(|text| text.len() > TEXT_BYTES_MAX || text.contains(char::is_control)) {
        true => Err(Error::invalid(format_args!(
            "`{name}` must be one line of at most {TEXT_BYTES_MAX} bytes"
        ))),
        false => Ok(()),
    }
}

pub(crate) fn direction_between(config: &Config, from: &str, to: &str) -> Result<Direction, Error> {
    let direction = direction_from(config, from)?;
    check_party(config, "to", to)?;
    Ok(direction)
}

pub(crate) fn direction_from(config: &Config, from: &str) -> Result<Direction, Error> {
    check_party(config, "from", from)?;
    Ok(if config.stations.contains_key(from) { Direction::Outbound } else { Direction::Inbound })
}

pub(crate) fn check_party(config: &Config, side: &str, name: &str) -> Result<(), Error> {
    if config.stations.contains_key(name) || config.partners.contains_key(name) {
        return Ok(());
    }
    Err(Error::no_party(side, name, config.stations.keys().chain(config.partners.keys())))
}
