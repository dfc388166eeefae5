//! `consign services`.

mod test;

use std::process::ExitCode;

use consign_answers::{Service, SwitchedService};

use crate::client::Connection;
use crate::client::output::{Column, Output, cell, columns, table};

const COLUMNS: &[Column<Service>] = columns! {
    "NAME": name,
    "ROLE": role,
    "TYPE": r#type,
    "STATE": state,
    "TROUBLE": trouble,
};

/// List, start, stop and test sources and targets
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Where a source and a target share the name: only this one
    #[arg(long, global = true, value_parser = ["source", "target"])]
    role: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List them with their state; the default
    List,
    /// Start one; a target takes up its waiting and stalled deliveries
    Start { name: String },
    /// Stop one until it is started again, also across restarts
    ///
    /// A stopped source takes nothing in. A stopped target's deliveries wait without using up
    /// attempts, and in time are stalled.
    Stop { name: String },
    /// Test the connection of one to its SFTP server or S3 store, without moving a message
    ///
    /// The hub does the connecting. The exit status is 1 if a check fails.
    Test(test::Args),
    /// Let one that waits for a share use its directory without it
    ///
    /// For a share that is gone for good. Files are then read from, or written to, the local disk.
    ForgetMount { name: String },
}

pub fn run(Args { command, role, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    let (name, action) = match command.unwrap_or(Command::List) {
        Command::Start { name } => (name, "start"),
        Command::Stop { name } => (name, "stop"),
        Command::Test(args) => return test::run(&args, role.as_deref(), &client, output),
        Command::ForgetMount { name } => {
            client.post(&["services", &name, "forget-mount"]).query("role", role).send()?;
            println!("{name} no longer waits for its share.");
            return Ok(ExitCode::SUCCESS);
        }
        Command::List => {
            output.list(&client.get(&["services"]).json()?, COLUMNS)?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    let call = client.post(&["services", &name, action]).query("role", role);
    let answer = call.json::<SwitchedService>()?;
    let switched = || [&answer.service].into_iter().chain(&answer.also);
    output.show(&answer.json, || table(COLUMNS, switched()))?;
    if let Some(failed) = switched().find(|service| service.state == "failed") {
        anyhow::bail!("it cannot start: {}", cell(&failed.trouble));
    }
    Ok(ExitCode::SUCCESS)
}
