//! `consign alerts`.

use std::process::ExitCode;

use crate::client::output::{Column, Output};
use crate::client::{Connection, Paging};

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("RAISED", "raised_at"),
    ("CLOSED", "closed_at"),
    ("KIND", "kind"),
    ("SEEN BY", "acknowledged_by"),
    ("TEXT", "text"),
];

/// List alerts, newest first, or acknowledge one
///
/// An alert is open for as long as its cause lasts.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  consign alerts --unacknowledged --kind message_failed")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[arg(long, default_value = "open", value_parser = ["open", "closed", "all"])]
    state: String,
    /// Such as message_failed or certificate_expiring
    #[arg(long)]
    kind: Option<String>,
    /// Only this target's
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Only those that nobody has acknowledged
    #[arg(long)]
    unacknowledged: bool,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Note that you have seen an alert; it stays open until its cause is gone
    Acknowledge { id: String },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.client()?;
    if let Some(Command::Acknowledge { id }) = &args.command {
        args.output.item(&client.post(&["alerts", id, "acknowledge"]).json()?, COLUMNS)?;
        return Ok(ExitCode::SUCCESS);
    }
    let call = (client.get(&["alerts"]))
        .query("state", Some(args.state))
        .query("kind", args.kind)
        .query("target", args.target)
        .query("acknowledged", args.unacknowledged.then_some(false));
    args.output.list(&args.paging.fetch(call)?, COLUMNS)?;
    Ok(ExitCode::SUCCESS)
}
