//! `consign partners pause` and `resume`.

use std::process::ExitCode;

use consign_answers::PartnerPause;
use jiff::Timestamp;

use crate::client::output::{Column, Output, cell};
use crate::client::{Client, time};

pub const PAUSES: &[Column<PartnerPause>] = &[
    ("PARTNER", |it| cell(&it.partner) + if it.is_configured { "" } else { " (removed)" }),
    ("PAUSED", |it| describe(it.pause.as_ref())),
    ("SINCE", |it| cell(&it.pause.as_ref().map(|pause| pause.since))),
];

/// The cell under PAUSED.
pub fn describe(pause: Option<&consign_answers::Pause>) -> String {
    let Some(pause) = pause else { return "no".into() };
    let end = pause.until.map_or("resumed".into(), |until| cell(&until));
    format!("by {} until {end}", cell(&pause.user))
}

/// Hold the deliveries to a partner, without using attempts
///
/// What the partner sends is still accepted. Pausing again replaces the end.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign partners pause acme
  consign partners pause acme --until 4h
  consign partners pause acme --until 2027-01-31T06:00:00+01:00")]
pub struct Pause {
    partner: String,
    /// A time, in UTC unless it has an offset, or a duration from now [default: until it is resumed]
    #[arg(long, value_name = "TIME", value_parser = time::future)]
    until: Option<Timestamp>,
}

/// End a partner's pause
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  consign partners resume acme")]
pub struct Resume {
    partner: String,
}

pub fn pause(args: &Pause, client: &Client, output: Output) -> anyhow::Result<ExitCode> {
    let call = client.post(&["partners", &args.partner, "pause"]).query("until", args.until);
    output.item(&call.json()?, PAUSES)?;
    Ok(ExitCode::SUCCESS)
}

pub fn resume(args: &Resume, client: &Client, output: Output) -> anyhow::Result<ExitCode> {
    output.item(&client.post(&["partners", &args.partner, "resume"]).json()?, PAUSES)?;
    Ok(ExitCode::SUCCESS)
}
