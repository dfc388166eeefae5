//! `consign mailbox fetch`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use consign_answers::{MailboxItem, MailboxItems, SettledLeases};
use http::StatusCode;
use serde_json::json;

use super::folder::Folder;
use crate::client::output::{Output, json_line, print, printable};
use crate::client::{Client, Refusal};

const FOLLOW_WAIT: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const BUFFER_BYTES: usize = 256 << 10;

/// Write a mailbox's deliveries into a folder, and acknowledge each once it is on disk
///
/// No file is overwritten, and none appears before it is whole. If it is killed, run it again with
/// the same folder: no document is lost, and none comes twice. It prints the path of each new file.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign mailbox fetch erp inbox
  consign mailbox fetch erp /srv/edi/in --follow")]
pub struct Args {
    /// The mailbox target
    target: String,
    /// The folder, which is made if it is missing
    folder: PathBuf,
    /// Keep waiting for more, also while the hub is away
    #[arg(long, short)]
    follow: bool,
    /// Without --follow, end once nothing has come for this long
    #[arg(long, value_name = "DURATION", default_value = "500ms", conflicts_with = "follow")]
    wait: humantime::Duration,
    /// The deliveries to claim at once
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    batch: u16,
    /// The time that one batch may take [default: the mailbox's lease]
    #[arg(long, value_name = "DURATION")]
    lease: Option<humantime::Duration>,
}

/// An error that waiting does not mend.
#[derive(Debug)]
struct FolderError(PathBuf);

impl std::fmt::Display for FolderError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot write to {}", self.0.display())
    }
}

struct Fetch<'a> {
    client: &'a Client,
    args: Args,
    output: Output,
    folder: Folder,
    files: u64,
    has_skipped: bool,
}

pub fn run(client: &Client, args: Args, output: Output) -> anyhow::Result<ExitCode> {
    let folder = Folder::open(&args.folder, &args.target);
    let folder = folder.context(FolderError(args.folder.clone()))?;
    let mut fetch = Fetch { client, args, output, folder, files: 0, has_skipped: false };
    let mut last_warning = None;
    while let Err(error) = fetch.drain(&mut last_warning) {
        let is_lasting = Refusal::is_lasting(&error) || error.is::<FolderError>();
        if is_lasting || error.is::<std::io::Error>() || !fetch.args.follow {
            // If this fails too, the next run does it, or the leases expire.
            let _ = fetch.settle(false);
            return Err(error);
        }
        let warning = format!("{error:#}");
        if last_warning.as_ref() != Some(&warning) {
            eprintln!("warning: {warning}; trying again");
        }
        last_warning = Some(warning);
        std::thread::sleep(RECONNECT_PAUSE);
    }
    eprintln!("Files written: {}. The mailbox has no more to claim now.", fetch.files);
    Ok(if fetch.has_skipped { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Fetch<'_> {
    fn folder_error(&self) -> FolderError {
        FolderError(self.args.folder.clone())
    }

    fn save(&mut self) -> anyhow::Result<()> {
        self.folder.save().context(self.folder_error())
    }

    /// First finishes what an earlier run or round has left.
    fn drain(&mut self, last_warning: &mut Option<String>) -> anyhow::Result<()> {
        self.finish_batch()?;
        loop {
            let items = self.claim()?;
            *last_warning = None;
            if !items.is_empty() {
                self.stage_batch(&items)?;
                self.finish_batch()?;
            } else if !self.args.follow {
                return Ok(());
            }
        }
    }

    fn claim(&self) -> anyhow::Result<Vec<MailboxItem>> {
        let Args { target, follow, wait, batch, lease, .. } = &self.args;
        let wait = if *follow { FOLLOW_WAIT.into() } else { *wait };
        let call = self.client.post(&["mailboxes", target, "claim"]).query("limit", Some(batch));
        let call = call.query("wait", Some(wait)).query("lease", *lease);
        Ok(call.json::<MailboxItems>()?.value.items)
    }

    fn stage_batch(&mut self, items: &[MailboxItem]) -> anyhow::Result<()> {
        let mut wanted = Vec::new();
        for item in items {
            if !self.folder.note_claim(item)? {
                wanted.push(item);
            }
        }
        // With the leases on record, a run after a kill need not wait until they expire.
        self.save()?;
        for item in wanted {
            match self.stage(item) {
                Ok(()) => self.folder.note_staged(item),
                Err(error) if error.is::<FolderError>() || !self.is_hub_there() => {
                    return Err(error);
                }
                // A release would bring it back at once. Expiries use up its attempts, so that a
                // person hears of it.
                Err(error) => {
                    eprintln!(
                        "warning: message {} is left for later: {error:#}",
                        item.message.id.0
                    );
                    self.folder.entries.remove(&item.idempotency_key);
                    self.has_skipped = true;
                }
            }
        }
        Ok(())
    }

    fn is_hub_there(&self) -> bool {
        self.client.get(&["about"]).send().is_ok()
    }

    fn stage(&self, item: &MailboxItem) -> anyhow::Result<()> {
        for (part, link) in item.payload_urls.iter().enumerate() {
            let body = self.client.get_link(link)?.open()?.into_body();
            let file = self.folder.stage(item, part).context(self.folder_error())?;
            self.copy(body.into_reader(), file)?;
        }
        Ok(())
    }

    /// Unlike `io::copy`, this tells a fault of the folder from one of the download.
    fn copy(&self, mut download: impl Read, mut file: File) -> anyhow::Result<()> {
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            match download.read(&mut buffer) {
                Ok(0) => return file.sync_all().context(self.folder_error()),
                Ok(len) => file.write_all(&buffer[..len]).context(self.folder_error())?,
                Err(error) => anyhow::bail!("the download is incomplete: {error}"),
            }
        }
    }

    fn finish_batch(&mut self) -> anyhow::Result<()> {
        self.save()?;
        let published = self.folder.publish().context(self.folder_error())?;
        self.files += published.len() as u64;
        for (message, path) in published {
            let path = path.to_string_lossy();
            print(&match self.output.json {
                true => json_line(&json!({ "message_id": message, "path": path })),
                false => printable(&path),
            })?;
        }
        self.settle(true)?;
        self.settle(false)?;
        self.save()
    }

    /// Acknowledges the deliveries that are written, or else releases those that are not.
    fn settle(&mut self, is_written: bool) -> anyhow::Result<()> {
        let entries = self.folder.entries.values().filter(|it| it.is_written() == is_written);
        let leases: Vec<_> = entries.filter_map(|entry| entry.lease.clone()).collect();
        if leases.is_empty() {
            return Ok(());
        }
        let verb = if is_written { "acknowledge" } else { "release" };
        let call = self.client.post(&["mailboxes", &self.args.target, verb]);
        let settled = match call.json_body::<SettledLeases>(&json!({ "leases": leases })) {
            Ok(answer) => answer.value.settled,
            Err(error) if Refusal::has_status(&error, StatusCode::CONFLICT) => {
                if is_written {
                    eprintln!(
                        "warning: {error}. If this happens often, raise --lease or lower --batch"
                    );
                }
                error.downcast::<Refusal>()?.settled
            }
            Err(error) => return Err(error),
        };
        // One that is written and refused stays on record, to be acknowledged when it comes again.
        self.folder.entries.retain(|_, entry| {
            let lease = entry.lease.take_if(|lease| leases.contains(lease));
            lease.is_none_or(|lease| !settled.contains(&lease))
        });
        Ok(())
    }
}
