//! `consign errors`.

use std::process::ExitCode;

use consign_answers::UnresolvedError;

use crate::client::output::{Column, Output, columns};
use crate::client::{Connection, Paging};

const COLUMNS: &[Column<UnresolvedError>] = columns! {
    "MESSAGE": message_id,
    "FAILED": failed_at,
    "TARGET": target,
    "FROM": message.from,
    "TO": message.to,
    "FILE": message.file_name,
    "CAUSE": cause,
};

/// List the errors that need a person, newest first
///
/// One leaves the list with `consign messages redeliver`, `move`, `discard` or `correct`.
#[derive(clap::Args)]
pub struct Args {
    /// Only this target's
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.client()?;
    let call = client.get(&["reprocessing"]).query("target", args.target);
    args.output.list(&args.paging.fetch(call)?, COLUMNS)?;
    Ok(ExitCode::SUCCESS)
}
