//! `consign queues`.

use std::process::ExitCode;

use consign_answers::{Queue, QueueEntry};

use crate::client::output::{Column, Output, columns};
use crate::client::{Connection, Paging};

const QUEUES: &[Column<Queue>] = columns! {
    "TARGET": target,
    "PARTNER": partner,
    "DEPTH": depth,
    "DELIVERING": delivering,
    "RETRYING": retrying,
    "AWAITING": awaiting_receipt,
    "FAILED": failed,
    "OLDEST": oldest_at,
    "WAITS FOR": wait.waiting_for,
};
const SNAPSHOT: &[Column<QueueEntry>] = columns! {
    "SEQUENCE": sequence,
    "MESSAGE": message_id,
    "FILE": file_name,
    "PARTNER": partner,
    "GROUP": group,
    "PRODUCED": produced_at,
    "CONSUMING": consuming,
    "CLAIMED BY": holder.claimed_by,
    "STATE": transmission_state,
    "WAITS FOR": wait.waiting_for,
};

/// Show the queues' depths, or what is in one
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  consign queues\n  consign queues partners --partner acme"
)]
pub struct Args {
    /// List this target's deliveries, in the order in which they go
    target: Option<String>,
    /// Only this partner's queue of an AS2 sender
    #[arg(long, value_name = "NAME", requires = "target")]
    partner: Option<String>,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.client()?;
    match &args.target {
        None => args.output.list(&client.get(&["queues"]).json()?, QUEUES)?,
        Some(target) => {
            let call = client.get(&["queues", target]).query("partner", args.partner);
            args.output.list(&args.paging.fetch(call)?, SNAPSHOT)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
