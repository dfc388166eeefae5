//! `consign partners`.

mod diagnose;
mod import;
mod list;
mod pause;

use std::process::ExitCode;

use crate::client::Connection;
use crate::client::output::Output;

/// List, import, pause and diagnose partners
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
    List(list::Args),
    Import(import::Args),
    Pause(pause::Pause),
    Resume(pause::Resume),
    Diagnose(diagnose::Args),
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    match command {
        Command::List(args) => list::run(&args, &connection.client()?, output),
        Command::Import(args) => import::run(&args, &connection, output),
        Command::Pause(args) => pause::pause(&args, &connection.client()?, output),
        Command::Resume(args) => pause::resume(&args, &connection.client()?, output),
        Command::Diagnose(args) => diagnose::run(&args, &connection.client()?, output),
    }
}
