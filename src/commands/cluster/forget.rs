//! `consign cluster forget`.

use std::process::ExitCode;

use super::status;
use crate::client::Connection;
use crate::client::output::Output;

/// Take a node that is lost or stopped off the list, and show the rest
///
/// This closes its alert. If the node starts again, it joins again.
#[derive(clap::Args)]
pub struct Args {
    /// The node's name
    name: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(Args { name, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    client.delete(&["cluster", "nodes", &name]).send()?;
    status::show(&client, output)?;
    Ok(ExitCode::SUCCESS)
}
