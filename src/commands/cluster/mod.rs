//! `consign cluster`.

mod forget;
mod import;
mod status;

use std::process::ExitCode;

/// Look after a cluster of nodes
#[derive(clap::Subcommand)]
pub enum Args {
    Status(Box<status::Args>),
    Forget(Box<forget::Args>),
    Import(Box<import::Args>),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args {
        Args::Status(args) => status::run(*args),
        Args::Forget(args) => forget::run(*args),
        Args::Import(args) => import::run(*args),
    }
}
