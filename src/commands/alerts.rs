//! `consign alerts`.

use std::process::ExitCode;

use consign_answers::{Acknowledged, Alert, AlertGroup};

use crate::client::output::{Column, Output, columns};
use crate::client::{Call, Connection, Paging};

const COLUMNS: &[Column<Alert>] = columns! {
    "ID": id,
    "RAISED": raised_at,
    "CLOSED": closed_at,
    "KIND": kind,
    "SEEN BY": acknowledged_by,
    "TEXT": text,
};
const GROUPS: &[Column<AlertGroup>] = columns! {
    "CAUSE": cause,
    "KIND": kind,
    "COUNT": count,
    "UNSEEN": unacknowledged,
    "SINCE": oldest_at,
    "TARGET": target,
    "TEXT": text,
};

/// List alerts, newest first or by cause, or acknowledge them
///
/// An alert is open for as long as its cause lasts.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign alerts groups
  consign alerts --unacknowledged --kind message_failed
  consign alerts acknowledge --kind delivery_stalled")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[arg(long, default_value = "open", value_parser = ["open", "closed", "all"])]
    state: String,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args, Default, PartialEq)]
struct Filter {
    /// Such as message_failed or certificate_expiring
    #[arg(long, global = true)]
    kind: Option<String>,
    /// Only those of one group
    #[arg(long, global = true, value_name = "ID")]
    cause: Option<String>,
    /// Only this target's
    #[arg(long, global = true, value_name = "NAME")]
    target: Option<String>,
    /// Only this partner's
    #[arg(long, global = true, value_name = "NAME")]
    partner: Option<String>,
    /// Only those that nobody has acknowledged
    #[arg(long, global = true)]
    unacknowledged: bool,
}

impl Filter {
    fn apply<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query("kind", self.kind.as_ref())
            .query("cause", self.cause.as_ref())
            .query("target", self.target.as_ref())
            .query("partner", self.partner.as_ref())
            .query("acknowledged", self.unacknowledged.then_some(false))
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the open alerts by cause
    Groups {
        #[command(flatten)]
        paging: Paging,
    },
    /// Note that you have seen one alert, or all that the options select
    ///
    /// An alert stays open until its cause is gone.
    Acknowledge {
        id: Option<String>,
        /// Every open alert
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
}

pub fn run(
    Args { command, state, filter, paging, output, connection }: Args,
) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    let has_filter = filter != Filter::default();
    match command {
        None => {
            let call = filter.apply(client.get(&["alerts"])).query("state", Some(state));
            output.list(&paging.fetch(call)?, COLUMNS)?;
        }
        Some(Command::Groups { paging }) => {
            output.list(&paging.fetch(filter.apply(client.get(&["alerts", "groups"])))?, GROUPS)?;
        }
        Some(Command::Acknowledge { id: Some(id), .. }) => {
            anyhow::ensure!(!has_filter, "give an ID or a filter, not both");
            output.item(&client.post(&["alerts", &id, "acknowledge"]).json()?, COLUMNS)?;
        }
        Some(Command::Acknowledge { id: None, all }) => {
            anyhow::ensure!(all || has_filter, "give an ID, a filter such as --kind, or --all");
            let answer = filter
                .apply(client.post(&["alerts", "acknowledge"]))
                .flag("all", all)
                .json::<Acknowledged>()?;
            output.show(&answer.json, || format!("{} acknowledged\n", answer.count))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
