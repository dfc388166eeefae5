//! `consign backup`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context;
use bytesize::ByteSize;
use consign_answers::BegunBackup;
use consign_tools::{BackupListing, Remote, ToolError};
use http::StatusCode;
use serde_json::json;

use super::with_progress;
use crate::client::output::Output;
use crate::client::{Client, Connection, Refusal};

/// Well within the time after which the hub gives up on a silent client.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(20);

/// Back up a running hub: messages, users, configuration and keys
///
/// The backup has every message that was acknowledged before it began. Repeated into the same
/// directory, it fetches only what is new, and the earlier backup stays restorable until the new one
/// is complete. It needs an admin's token, and the directory will hold private keys.
#[derive(clap::Args)]
pub struct Args {
    /// A new or empty directory, or an earlier backup of the same hub
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let hub = &RemoteHub { client: args.connection.client()?, id: Mutex::default() };
    let backup = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        // Checking the copy makes no requests, and can take long.
        scope.spawn(move || {
            while ended.recv_timeout(RENEWAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                hub.tell("renew");
            }
        });
        with_progress(|progress| consign_tools::back_up(hub, &args.to, progress))
    });
    hub.tell("end");
    let backup = backup?;
    let summary = json!({
        "taken_at": backup.taken_at.to_string(),
        "bytes": backup.bytes_total,
        "bytes_fetched": backup.bytes_fetched,
    });
    args.output.show(&summary, || {
        let total = ByteSize(backup.bytes_total);
        let fetched = ByteSize(backup.bytes_fetched);
        let to = args.to.display();
        let taken_at = backup.taken_at;
        format!("{to} holds the hub as of {taken_at}: {total}, of which {fetched} were new.")
    })?;
    Ok(ExitCode::SUCCESS)
}

struct RemoteHub {
    client: Client,
    /// Of the backup under way.
    id: Mutex<Option<String>>,
}

fn remote(error: anyhow::Error) -> ToolError {
    ToolError::Remote(format!("{error:#}"))
}

impl RemoteHub {
    fn id(&self) -> MutexGuard<'_, Option<String>> {
        self.id.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If the hub misses it, the next read fails or the backup expires.
    fn tell(&self, verb: &str) {
        let id = self.id().clone();
        if let Some(id) = id {
            let _ = self.client.post(&["backups", &id, verb]).send();
        }
    }
}

impl Remote for RemoteHub {
    fn begin(&self) -> Result<BackupListing, ToolError> {
        self.tell("end");
        let begun: BegunBackup = self.client.post(&["backups"]).json().map_err(remote)?.value;
        *self.id() = Some(begun.id);
        serde_json::from_value(begun.offer)
            .ok()
            .context("the hub's answer is not understood; use the hub's release of consign")
            .map_err(remote)
    }

    fn read(&self, name: &str, offset: u64, len: u64) -> Result<Option<Vec<u8>>, ToolError> {
        let id = self.id().clone().unwrap_or_default();
        let call = self.client.get(&["backups", &id, "files", name]);
        let answer = match call.query("offset", Some(offset)).query("length", Some(len)).open() {
            Err(error) if Refusal::has_status(&error, StatusCode::NOT_FOUND) => return Ok(None),
            answer => answer.map_err(remote)?,
        };
        let bytes = answer.into_body().into_with_config().limit(len + 1).read_to_vec();
        bytes
            .map(Some)
            .context("the transfer from the hub broke off; back up again")
            .map_err(remote)
    }
}
