//! `consign restore`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use consign_runtime::Held;
use consign_tools::{Doubtful, Restored};

use super::{counted, messages, print_findings, with_progress};
use crate::client::output::{align, print, printable};

const DELIVERIES_SHOWN_MAX: usize = 50;

/// Make a new data directory from a backup
///
/// Checks every byte, and lists the deliveries that were unfinished at the backup: the hub may have
/// made them since, so they may go twice.
///
/// The restored hub holds its targets, pollers, owed receipts and notices until someone releases
/// them, so it can be started beside the hub that still runs. See `consign holds`.
#[derive(clap::Args)]
pub struct Args {
    /// A directory that `consign backup` wrote
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// A new or empty directory
    #[arg(long, value_name = "DIR", env = "CONSIGN_DATA", default_value = "data")]
    data: PathBuf,
    /// Hold targets, pollers, owed receipts and notices until someone releases them [default]
    #[arg(long, conflicts_with = "no_hold")]
    hold: bool,
    /// Let everything go as soon as the hub starts; the old hub must never run again
    #[arg(long)]
    no_hold: bool,
    /// Restore what is readable of a damaged backup
    #[arg(long)]
    salvage: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let hold = !args.no_hold;
    let restored = with_progress(|progress| {
        consign_tools::restore(&args.from, &args.data, hold, args.salvage, progress)
    })?;
    consign_api::audit_restore(&args.data, restored.taken_at, hold);
    print_findings(&restored.findings)?;
    print(&format!(
        "Restored {} into {}, as of {}. What the hub took in later is not among them.",
        messages(restored.findings.messages),
        args.data.display(),
        restored.taken_at
    ))?;
    print_doubtful(&restored)?;
    if hold {
        print_held(&restored.held)?;
    } else {
        print(
            "Nothing is held: targets deliver and pollers take files as soon as the hub starts.",
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_doubtful(restored: &Restored) -> io::Result<()> {
    if restored.doubtful.is_empty() {
        return print("No delivery was unfinished, so none can go twice.");
    }
    let count = counted(restored.doubtful.len(), "delivery", "deliveries");
    print(&format!("{count} may go twice; the whole list is in {}:", restored.list.display()))?;
    let shown = restored.doubtful.iter().take(DELIVERIES_SHOWN_MAX).map(Doubtful::line);
    let lines = std::iter::once(Doubtful::HEADING.to_uppercase()).chain(shown);
    print(&align(lines.map(|line| line.split('\t').map(printable).collect())))
}

fn print_held(held: &[Held]) -> io::Result<()> {
    let (mut targets, mut pollers) = (Vec::new(), Vec::new());
    for one in held {
        match one {
            Held::Target(name) => targets.push(name.as_str()),
            Held::Poller(name) => pollers.push(name.as_str()),
            Held::Receipts | Held::Notices => {}
        }
    }
    for (what, names) in [("targets", targets), ("pollers", pollers)] {
        if !names.is_empty() {
            print(&format!("These {what} are held: {}.", printable(&names.join(", "))))?;
        }
    }
    print(
        "All targets, pollers, owed receipts and notices are held. Start the hub and discard the \
         deliveries that were made. Once the old hub no longer runs, release them with \
         `consign holds release all`, or one by one.",
    )
}
