//! `consign reconcile`.

use std::process::ExitCode;

use consign_answers::{Reconciliation, ReconciliationFinding};

use crate::client::action::{ActionOptions, Bulk};
use crate::client::output::{Output, cell, field_list, fields};
use crate::client::{Call, Connection, progress};

const KINDS: [&str; 5] = ["ready", "incomplete", "failed_operation", "orphan", "duplicate"];

const MEMBERS_SHOWN_MAX: usize = 3;

/// Report what is stuck and why, or repair it
///
/// The report gives the counts of what waits, and the findings, each with its cause and repair.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    Repair(Repair),
}

/// Apply the repairs that the report names
///
/// Ready messages are dispatched and failed operations redelivered. An orphaned delivery goes to
/// --to-target, or to its renamed partner with --to, and is otherwise discarded. A stray receipt,
/// or a message that a crash cut short, is removed for good. An incomplete message needs --retry
/// or what it lacks, and a duplicate must be named with --message.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign reconcile repair --kind failed_operation --dry-run
  consign reconcile repair FINDING --to-target inbox")]
#[command(group = clap::ArgGroup::new("subject").required(true).multiple(true).arg("selection"))]
struct Repair {
    /// One finding of the report
    #[arg(group = "subject")]
    finding: Option<String>,
    /// All findings of this kind
    #[arg(long, group = "subject", value_parser = KINDS)]
    kind: Option<String>,
    /// Only this message
    #[arg(long, group = "subject", value_name = "ID")]
    message: Option<String>,
    /// Every finding that needs no further choice
    #[arg(long, group = "subject")]
    all: bool,
    /// For an incomplete message: the sender to give it
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// For an incomplete message: the recipient to give it. For orphans: the partner's new name
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// For an incomplete message: the file name to give it
    #[arg(long, value_name = "NAME")]
    file_name: Option<String>,
    /// For an incomplete message or orphans: the target to move them to
    #[arg(long, value_name = "NAME")]
    to_target: Option<String>,
    /// For an incomplete message: try again as it is, since its target has been mended
    #[arg(long)]
    retry: bool,
    #[command(flatten)]
    options: ActionOptions,
    #[command(flatten)]
    bulk: Bulk,
}

impl Repair {
    fn apply<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query("finding", self.finding.as_ref())
            .query("kind", self.kind.as_ref())
            .query("message_id", self.message.as_ref())
            .flag("all", self.all)
            .query("from", self.from.as_ref())
            .query("to", self.to.as_ref())
            .query("file_name", self.file_name.as_ref())
            .query("to_target", self.to_target.as_ref())
            .flag("retry", self.retry)
    }
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    if let Some(Command::Repair(repair)) = command {
        let call = repair.apply(client.post(&["reconciliation", "repair"]));
        repair.bulk.act(call, "repaired", &repair.options, output)?;
        return Ok(ExitCode::SUCCESS);
    }
    let spinner = progress::spinner("reconciling");
    let report = client.get(&["reconciliation"]).json::<Reconciliation>()?;
    drop(spinner);
    output.show(&report.json, || {
        let counts = field_list(fields!(report.counts;
            messages_waiting, receipts_expected, receipts_unmatched, receipts_owed,
            ready, incomplete, failed_operation, orphan, duplicate,
        ));
        report.findings.iter().map(describe).fold(counts, |all, one| all + "\n" + &one)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(finding: &ReconciliationFinding) -> String {
    let members = &finding.message_ids;
    let shown: Vec<_> = members.iter().take(MEMBERS_SHOWN_MAX).map(cell).collect();
    let more = if members.len() > shown.len() { ", ..." } else { "" };
    let messages = ("messages", (shown.join(", ") + more).into());
    let own = fields!(finding; id, kind, target, partner, count, cause, repair);
    field_list(own.into_iter().chain([messages]))
}
