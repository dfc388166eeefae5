//! `consign verify`.

use std::process::ExitCode;

use consign_tools::{CheckReport, Salvage};

use super::{Stopped, counted, messages, print_report, with_progress};
use crate::client::output::print;

/// Check every byte of a stopped data directory
///
/// Changes nothing, and exits with 0 only if the directory is whole. Otherwise it names each damaged
/// file and offset, and the messages that are affected.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stopped: Stopped,
    /// Rewrite the logs with all that is readable, and keep the damaged files aside
    #[arg(long)]
    salvage: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let data = args.stopped.open()?;
    let Salvage { report, kept_in } = with_progress(|progress| match args.salvage {
        true => consign_tools::salvage(data, progress),
        false => {
            consign_tools::verify(&data, progress).map(|report| Salvage { report, kept_in: None })
        }
    })?;
    print_report(&report)?;
    let CheckReport { messages: count, blobs, affected, .. } = &report;
    let all = messages(*count);
    let affected = affected.len();
    print(&match &kept_in {
        Some(place) => format!(
            "Salvaged {all}, {affected} of them with losses. The damaged files and this report are \
             in {}. Start the hub, and see to the messages in Error.",
            place.display()
        ),
        None if report.is_whole() => {
            format!("Whole: {all} and {}.", counted(*blobs, "blob", "blobs"))
        }
        None => format!(
            "Damaged, with losses in {affected} of the {all} found. Restore a backup, or keep what \
             is readable with `consign verify --salvage`."
        ),
    })?;
    Ok(if report.is_whole() || kept_in.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
