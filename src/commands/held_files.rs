//! `consign held-files`.

use std::process::ExitCode;

use consign_answers::HeldFile;

use crate::client::Connection;
use crate::client::output::{Column, Output, columns};

const COLUMNS: &[Column<HeldFile>] = columns! {
    "ID": id,
    "SOURCE": source,
    "SINCE": since,
    "REASON": reason,
    "RELEASED BY": released_by,
    "TEXT": text,
};

/// List the files that pollers hold back, or release one
///
/// A poller holds a file that is open for writing, empty, unreadable or EDI without its closing
/// segment, one that is in no partner's folder, and one that was written to after it had been taken.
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
    /// List them with their reasons; the default
    List,
    /// Send one as it is
    ///
    /// The ID changes when the file does, so only what was listed is sent. A file that changed
    /// after it had been taken becomes a further message.
    Release { id: String },
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    match command.unwrap_or(Command::List) {
        Command::List => output.list(&client.get(&["held-files"]).json()?, COLUMNS)?,
        Command::Release { id } => {
            output.item(&client.post(&["held-files", &id, "release"]).json()?, COLUMNS)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
