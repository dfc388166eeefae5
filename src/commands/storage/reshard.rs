//! `consign reshard`.

use std::process::ExitCode;

use super::{Stopped, counted, messages, with_progress};
use crate::client::output::print;

/// Change the number of shards of a stopped data directory
///
/// Every ID, repeat key and place in line stays. It needs room for a second copy of the logs, and an
/// interrupted run changes nothing.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stopped: Stopped,
    /// The new number of shards
    #[arg(long, value_name = "N")]
    shards: usize,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let data = args.stopped.open()?;
    let shards = counted(args.shards, "shard", "shards");
    if data.manifest().shards == args.shards {
        print(&format!("The data is laid out for {shards} already."))?;
    } else {
        let count = with_progress(|progress| consign_tools::reshard(data, args.shards, progress))?;
        print(&format!("Laid out {} for {shards}.", messages(count)))?;
    }
    Ok(ExitCode::SUCCESS)
}
