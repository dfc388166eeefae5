//! `consign partners list`.

use std::process::ExitCode;

use consign_answers::PartnerHealth;

use super::pause::{PAUSES, describe};
use crate::client::output::{Column, Output, cell};
use crate::client::{Client, Paging};

const PARTNERS: &[Column<PartnerHealth>] = &[
    ("PARTNER", |it| cell(&it.name)),
    ("BACKLOG", |it| cell(&it.backlog)),
    ("ERRORS", |it| cell(&(it.inbound_errors + it.outbound_errors))),
    ("DOWN SINCE", |it| cell(&it.down_since)),
    ("PAUSED", |it| describe(it.pause.as_ref())),
];

/// List the partners, with their backlog and who is paused
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  consign partners list\n  consign partners list --paused")]
pub struct Args {
    /// Only the partners that are paused, all on one page
    #[arg(long)]
    paused: bool,
    #[command(flatten)]
    paging: Paging,
}

pub fn run(args: &Args, client: &Client, output: Output) -> anyhow::Result<ExitCode> {
    if args.paused {
        output.list(&client.get(&["partner-pauses"]).json()?, PAUSES)?;
    } else {
        output.list(&args.paging.fetch(client.get(&["partner-health"]))?, PARTNERS)?;
    }
    Ok(ExitCode::SUCCESS)
}
