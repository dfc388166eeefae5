//! `consign restore`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use consign_config::Config;
use consign_control::{Collection, Control, ControlError, ONLY};
use consign_hub::{Hold, Holds};
use consign_model::Time;
use consign_operations::audit::record_without_hub;
use consign_tools::{PossibleRepeat, Restored};

use super::{counted, messages, print_report, with_progress};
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
    let prepare = |control: &Control, taken_at| record_restore(control, taken_at, hold);
    let mut restored = with_progress(|progress| {
        consign_tools::restore(&args.from, &args.data, &prepare, args.salvage, progress)
    })?;
    let config =
        Config::read(&args.data.join(consign_config::FILE_NAME), &consign_connectors::kinds());
    if let Err(error) = &config {
        let notes = error.problems.iter().map(|it| format!("mend this before you start: {it}"));
        restored.report.notes.extend(notes);
    }
    print_report(&restored.report)?;
    print(&format!(
        "Restored {} into {}, as of {}. What the hub took in later is not among them.",
        messages(restored.report.messages),
        args.data.display(),
        restored.taken_at
    ))?;
    print_possible_repeats(&restored)?;
    if hold {
        print_held(&config.iter().flat_map(Hold::all).collect::<Vec<_>>())?;
    } else {
        print(
            "Nothing is held: targets deliver and pollers take files as soon as the hub starts.",
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn record_restore(control: &Control, taken_at: Time, hold: bool) -> Result<(), ControlError> {
    match hold {
        true => control.put(Collection::Holds, ONLY, &Holds::everything(taken_at))?,
        // The backup may be of a hub that was itself held.
        false => control.remove(Collection::Holds, ONLY)?,
    }
    // The new directory has the keys, and lacks all audit entries since the backup.
    let details = vec![if hold { "held" } else { "not held" }.to_owned()];
    let subject = format!("the backup of {taken_at}");
    record_without_hub(control, "backup_restored", &subject, details);
    Ok(())
}

fn print_possible_repeats(restored: &Restored) -> io::Result<()> {
    if restored.possible_repeats.is_empty() {
        return print("No delivery was unfinished, so none can go twice.");
    }
    let count = counted(restored.possible_repeats.len(), "delivery", "deliveries");
    print(&format!("{count} may go twice; the whole list is in {}:", restored.list.display()))?;
    let shown =
        restored.possible_repeats.iter().take(DELIVERIES_SHOWN_MAX).map(PossibleRepeat::line);
    let lines = std::iter::once(PossibleRepeat::HEADING.to_uppercase()).chain(shown);
    print(&align(lines.map(|line| line.split('\t').map(printable).collect())))
}

fn print_held(held: &[Hold]) -> io::Result<()> {
    let mut targets = Vec::new();
    let mut pollers = Vec::new();
    for one in held {
        match one {
            Hold::Target(name) => targets.push(name.as_str()),
            Hold::Poller(name) => pollers.push(name.as_str()),
            Hold::Receipts | Hold::Notices => {}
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
