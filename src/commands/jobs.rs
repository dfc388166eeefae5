//! `consign jobs`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use consign_answers::Job;

use crate::client::output::{Column, Output, align, cell, columns, field_list, fields, printable};
use crate::client::{Answer, Connection, Paging, job};

const COLUMNS: &[Column<Job>] = columns! {
    "ID": id,
    "STARTED": started_at,
    "BY": started_by,
    "ACTION": action,
    "STATE": state,
    "CHANGED": counts.count,
    "SKIPPED": counts.skipped,
    "REMAINING": counts.remaining,
    "REASON": reason,
};

/// List bulk actions and repairs, newest first; follow or cancel one
///
/// A job goes on when its client leaves, and after a restart of the hub.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  consign jobs --state running")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only those in this state
    #[arg(long, global = true, value_parser = ["running", "done", "cancelled", "failed"])]
    state: Option<String>,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List them, as without a command
    List,
    /// Show one job with its progress
    Show { id: String },
    /// Wait until a job ends; fail unless it ran to its end
    Wait { id: String },
    /// End a job; what it has done stays done
    Cancel { id: String },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.client()?;
    let show = |job: &Answer<Job>| args.output.show(&job.json, || describe(job));
    match &args.command {
        None | Some(Command::List) => {
            let call = client.get(&["jobs"]).query("state", args.state.as_ref());
            args.output.list(&args.paging.fetch(call)?, COLUMNS)?;
        }
        Some(Command::Show { id }) => show(&client.get(&["jobs", id]).json()?)?,
        Some(Command::Cancel { id }) => show(&client.post(&["jobs", id, "cancel"]).json()?)?,
        Some(Command::Wait { id }) => {
            let ended = job::follow(&client, client.get(&["jobs", id]).json()?)?;
            show(&ended)?;
            job::expect_done(&ended)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(job: &Job) -> String {
    let own = field_list(fields!(job;
        id, action, state, started_by, started_at, reason, cancelled_by, ended_at, trouble,
    ));
    let parameters =
        align(job.parameters.iter().map(|(name, value)| vec![printable(name), cell(value)]));
    [own, parameters, job::describe(&job.counts, &BTreeMap::new(), "changed")].join("\n")
}
