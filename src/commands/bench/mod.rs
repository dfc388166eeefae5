//! `consign bench`.
//!
//! It often shares its cores with the server it measures. So all packing happens before the clock
//! starts, all signature checks after it stops, and one thread drives every connection.

mod args;
mod client;
mod load;
mod messages;
mod order;
mod process;
mod receipts;
mod report;

use std::io::Write;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use args::Args;
use client::Client;
use messages::Messages;
use report::Report;

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The usual 1,024 files are too few for thousands of connections.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    process::usage(&args.pid)?;
    let client = Client::new(&args.url, args.ca.as_deref())?;
    let messages = Messages::build(&args)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let run = load::run(&args, client, messages);
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, run)?;

    let report = Report::new(&args, outcome);
    let text = if args.json { serde_json::to_string_pretty(&report)? } else { report.table() };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(if report.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
