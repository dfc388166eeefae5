//! `consign restore`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use consign_tools::{Doubtful, Restored};

use super::{counted, messages, print_findings, with_progress};
use crate::client::output::{align, print, printable};

const DELIVERIES_SHOWN_MAX: usize = 50;

/// Make a new data directory from a backup
///
/// Checks every byte, and lists the deliveries that were unfinished at the backup: the hub may have
/// made them since, so they may go twice. On a terminal it asks whether to hold them.
#[derive(clap::Args)]
pub struct Args {
    /// A directory that `consign backup` wrote
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// A new or empty directory
    #[arg(long, value_name = "DIR", env = "CONSIGN_DATA", default_value = "data")]
    data: PathBuf,
    /// Stop every target until someone starts it
    #[arg(long, conflicts_with = "no_hold")]
    hold: bool,
    /// Let deliveries go as soon as the hub starts [default without a terminal]
    #[arg(long)]
    no_hold: bool,
    /// Restore what is readable of a damaged backup
    #[arg(long)]
    salvage: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let asks =
        !args.hold && !args.no_hold && io::stdin().is_terminal() && io::stderr().is_terminal();
    // Held while the question is open, so that leaving it unanswered is safe.
    let hold = args.hold || asks;
    let mut restored = with_progress(|progress| {
        consign_tools::restore(&args.from, &args.data, hold, args.salvage, progress)
    })?;
    print_findings(&restored.findings)?;
    print(&format!(
        "Restored {} into {}, as of {}. What the hub took in later is not among them.",
        messages(restored.findings.messages),
        args.data.display(),
        restored.taken_at
    ))?;
    print_doubtful(&restored)?;
    if asks && (restored.doubtful.is_empty() || !wants_hold()?) {
        restored.release()?;
    }
    if !restored.held.is_empty() {
        print(&format!(
            "These targets are held: {}. Start the hub, discard the deliveries that were made, and \
             then start each target with `consign services start NAME` or in the console.",
            printable(&restored.held.join(", "))
        ))?;
    } else if !restored.doubtful.is_empty() {
        print(
            "Nothing is held: they go as soon as the hub starts. To look first, restore with --hold.",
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

fn wants_hold() -> io::Result<bool> {
    write!(io::stderr(), "Hold all targets until someone has seen to these? [Y/n] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(!matches!(answer.trim().to_lowercase().as_str(), "n" | "no"))
}
