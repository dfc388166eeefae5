//! `consign holds`.

use std::process::ExitCode;

use consign_answers::RestoreHold;

use crate::client::Connection;
use crate::client::output::{Column, Output, columns};

const HELD: &[Column<RestoreHold>] = columns! { "HELD": id, "ONCE RELEASED, THE HUB": effect };
const RELEASED: &[Column<RestoreHold>] = columns! { "RELEASED": id };

/// List and release what a restore holds back
///
/// A restored hub holds its targets, pollers, owed receipts and notices, so that a drill cannot act
/// on what belongs to the hub that still runs.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  consign holds release poller:outbox\n  consign holds release all"
)]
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
    /// Let it go; a service that is stopped or disabled stays so
    Release {
        /// target:NAME, poller:NAME, receipts, notices or all
        id: String,
    },
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    match command {
        None => output.list(&client.get(&["holds"]).json()?, HELD)?,
        Some(Command::Release { id }) => {
            output.list(&client.post(&["holds", &id, "release"]).json()?, RELEASED)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
