//! The commands that look after a data directory.

pub mod backup;
pub mod reshard;
pub mod restore;
pub mod verify;

use std::cell::RefCell;
use std::io;
use std::path::PathBuf;

use consign_log::DataDir;
use consign_tools::{CheckReport, Progress};
use indicatif::ProgressBar;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::client::output::{print, printable};
use crate::client::progress;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Stopped {
    /// The data directory of a stopped hub
    #[arg(long, value_name = "DIR", env = "CONSIGN_DATA", default_value = "data")]
    data: PathBuf,
}

impl Stopped {
    fn open(&self) -> anyhow::Result<DataDir> {
        Ok(DataDir::open(&self.data)?)
    }
}

/// One bar for each step of a job.
struct Bars(RefCell<ProgressBar>);

/// Runs a job that reads every shard's log.
pub(super) fn with_progress<T>(job: impl FnOnce(&dyn Progress) -> T) -> T {
    // Each shard keeps a few segments open.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    job(&Bars(RefCell::new(ProgressBar::hidden())))
}

impl Progress for Bars {
    fn begin(&self, step: &'static str, total: u64) {
        self.0.borrow().finish_and_clear();
        self.0.replace(progress::count(step, total));
    }

    fn advance(&self) {
        self.0.borrow().inc(1);
    }
}

fn print_report(report: &CheckReport) -> io::Result<()> {
    let faults = report.faults.iter().map(|fault| format!("damage: {fault}"));
    let affected = report.affected.iter().map(|(id, loss)| format!("message {id}: {loss}"));
    let notes = report.notes.iter().map(|note| format!("note: {note}"));
    faults.chain(affected).chain(notes).try_for_each(|line| print(&printable(&line)))
}

/// `1 message`, `2 messages`.
fn counted(count: impl TryInto<u64>, one: &str, many: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {}", if count == 1 { one } else { many })
}

pub(super) fn messages(count: impl TryInto<u64>) -> String {
    counted(count, "message", "messages")
}
