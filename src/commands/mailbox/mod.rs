//! `consign mailbox`.

mod fetch;
mod folder;

use std::process::ExitCode;

use crate::client::Connection;
use crate::client::output::Output;

/// Take deliveries out of a mailbox target
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    Fetch(fetch::Args),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Command::Fetch(fetch) = args.command;
    fetch::run(&args.connection.client()?, fetch, args.output)
}
