//! `consign bench`.
//!
//! It often shares its cores with the server it measures. So all packing happens before the clock
//! starts, all signature checks after it stops, and one thread drives every connection.

mod args;
mod client;
mod floor;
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
use args::LoadArgs;
use client::Client;
use floor::Floor;
use messages::Messages;
use report::Report;

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(load) = &args.load else {
        let floor = Floor::measure()?;
        print(&floor, Floor::table, args.json)?;
        return Ok(ExitCode::SUCCESS);
    };
    let report = run_load(load)?;
    print(&report, Report::table, args.json)?;
    Ok(if report.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run_load(args: &LoadArgs) -> anyhow::Result<Report> {
    // The usual 1,024 files are too few for thousands of connections.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    process::usage(&args.pid)?;
    let client = Client::new(args)?;
    let messages = Messages::build(args)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let run = load::run(args, client, messages);
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, run)?;
    Ok(Report::new(args, outcome))
}

fn print<T: serde::Serialize>(
    figures: &T,
    table: fn(&T) -> String,
    json: bool,
) -> anyhow::Result<()> {
    let text = if json { serde_json::to_string_pretty(figures)? } else { table(figures) };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
