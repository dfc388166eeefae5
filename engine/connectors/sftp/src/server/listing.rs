//! Lists a partner's part of a mailbox as files with names of their own.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use consign_as2::safe_file_name;
use consign_hub::HubError;
use consign_model::{Content, DeliveryId, MessageId, SmolStr, Stage, Status, Time};
use consign_search::Filter;
use futures_util::future::try_join_all;
use tokio::task::spawn_blocking;

use super::pickup::{FileId, Mailbox, Progress, progress_of};
use super::refusal::Refusal;

/// The rest show once these have been deleted.
const FILES_MAX: usize = 5000;
const SEARCH_PAGE: usize = 1000;
const SEARCH_WAIT_MAX: Duration = Duration::from_secs(30);
const CONCURRENT_READS: usize = 64;
/// Another of its deliveries can give a message any of these while this one waits.
const UNFINISHED: [Status; 5] =
    [Status::InProgress, Status::Stalled, Status::Retrying, Status::AwaitingReceipt, Status::Error];

#[derive(Clone)]
pub(super) struct ListedFile {
    pub id: FileId,
    pub name: String,
    pub size: u64,
}

impl ListedFile {
    pub fn time(&self) -> Time {
        self.id.delivery.message.time()
    }

    /// The name with an ID before its extension, which no other file can have.
    fn unique_name(&self) -> String {
        let FileId { delivery, document } = self.id;
        let mark =
            if document == 0 { delivery.to_string() } else { format!("{delivery}-{document}") };
        match self.name.rsplit_once('.') {
            _ if self.name.contains(&mark) => self.name.clone(),
            Some((stem, extension)) => format!("{stem}-{mark}.{extension}"),
            None => format!("{}-{mark}", self.name),
        }
    }
}

#[derive(Default)]
pub(super) struct Listing(HashMap<String, ListedFile>);

impl Listing {
    /// Of files with one name the oldest has it, and the others their unique names.
    pub async fn of(mailbox: &Mailbox) -> Result<Listing, Refusal> {
        let (mut files, mut taken) = (HashMap::new(), HashSet::new());
        for mut file in oldest_files(mailbox).await? {
            // Names that differ only in letter case would be one file on a partner's Windows.
            if !taken.insert(file.name.to_lowercase()) {
                file.name = file.unique_name();
            }
            files.entry(file.name.clone()).or_insert(file);
        }
        Ok(Listing(files))
    }

    pub fn files(&self) -> impl Iterator<Item = &ListedFile> {
        self.0.values()
    }

    /// A file still answers to its unique name once it has become the oldest.
    pub fn find(&self, name: &str) -> Option<&ListedFile> {
        self.0.get(name).or_else(|| self.files().find(|file| file.unique_name() == name))
    }

    pub fn remove(&mut self, file: &ListedFile) {
        self.0.remove(&file.name);
    }
}

async fn oldest_files(mailbox: &Mailbox) -> Result<Vec<ListedFile>, Refusal> {
    let owned = mailbox.clone();
    let mut candidates =
        spawn_blocking(move || candidates(&owned)).await.map_err(Refusal::own_fault)??;
    mailbox.hub.wait_for_queues().await?;
    let is_sequential = mailbox.is_sequential();
    let mut files = Vec::new();
    while files.len() < FILES_MAX && !candidates.is_empty() {
        let oldest = candidates.split_off(candidates.len().saturating_sub(CONCURRENT_READS));
        let found = try_join_all(oldest.iter().rev().map(|(id, _)| files_of(mailbox, *id))).await?;
        for ((_, group), found) in oldest.iter().rev().zip(found) {
            // All others of its group wait behind it.
            if is_sequential && !found.is_empty() {
                candidates.retain(|(_, other)| other != group);
            }
            files.extend(found);
        }
    }
    files.truncate(FILES_MAX);
    Ok(files)
}

/// The partner's unfinished messages that have a delivery to the mailbox, each with its group, newest
/// first. It blocks.
fn candidates(mailbox: &Mailbox) -> Result<Vec<(MessageId, SmolStr)>, Refusal> {
    let filter = Filter {
        to: Some(mailbox.login.partner.to_string()),
        target: Some(mailbox.target.to_string()),
        statuses: UNFINISHED.to_vec(),
        ..Filter::default()
    };
    let (mut found, mut after, mut wait) = (Vec::new(), None, Some(SEARCH_WAIT_MAX));
    loop {
        let page =
            mailbox.hub.search(wait.take(), |search| search.list(&filter, after, SEARCH_PAGE));
        let page = page.map_err(Refusal::own_fault)?;
        let unfinished = page.entries.into_iter().filter(|entry| !entry.summary.may_expire);
        found.extend(unfinished.map(|entry| (entry.id, entry.summary.group)));
        after = page.next;
        if after.is_none() {
            return Ok(found);
        }
    }
}

async fn files_of(mailbox: &Mailbox, message: MessageId) -> Result<Vec<ListedFile>, HubError> {
    let mut files = Vec::new();
    let Some((state, facts)) = mailbox.message(message).await? else { return Ok(files) };
    for (index, delivery) in state.target_deliveries() {
        if !mailbox.offers(message, delivery).await? {
            continue;
        }
        for document in 0..facts.document_count(mailbox.stage) {
            let is_deleted = progress_of(delivery, document) == Progress::Deleted;
            let Some(contents) = facts.stage(mailbox.stage, document).filter(|_| !is_deleted)
            else {
                continue;
            };
            let part = facts.parts.get(document).filter(|_| mailbox.stage == Stage::Unpacked);
            let own_name = part.and_then(|part| safe_file_name(part.file_name.as_deref()?));
            files.push(ListedFile {
                id: FileId { delivery: DeliveryId { message, index }, document },
                name: own_name.unwrap_or_else(|| message.to_string()),
                size: contents.iter().map(Content::len).sum(),
            });
        }
    }
    Ok(files)
}
