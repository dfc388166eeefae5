//! The files that a remote poller holds back, why, and since when.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use consign_connector::polling::{EMPTY_WAIT, needs_alert, tell_history};
use consign_hub::{HELD_FILES_MAX, HeldFile, HeldFileReason, Hub};
use consign_model::{MessageId, SmolStr, Time};

use super::claim_name::{ClaimName, original_name, source_hash};
use super::folder::RemoteFile;

/// Between tries at a file that cannot be read.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

struct Hold {
    file: RemoteFile,
    shown: HeldFile,
    since: Instant,
    tried_at: Instant,
}

pub(super) struct HeldFiles {
    source: SmolStr,
    url: String,
    by_name: BTreeMap<String, Hold>,
    /// The users who have released files, by the files' IDs.
    releases: BTreeMap<String, SmolStr>,
}

impl HeldFiles {
    pub fn new(source: SmolStr, url: String) -> Self {
        Self { source, url, by_name: BTreeMap::new(), releases: BTreeMap::new() }
    }

    /// Ends the holds of the files that have changed or gone, and learns of releases.
    pub fn follow(&mut self, listed: &[RemoteFile], hub: &Hub) {
        let mut before = std::mem::take(&mut self.by_name);
        for file in listed {
            self.by_name.extend(before.remove_entry(&file.name).filter(|(_, it)| it.file == *file));
        }
        self.releases = hub.released_files(&self.source);
    }

    fn get(&self, file: &RemoteFile) -> Option<&Hold> {
        self.by_name.get(&file.name).filter(|hold| hold.file == *file)
    }

    pub fn reason(&self, file: &RemoteFile) -> Option<HeldFileReason> {
        Some(self.get(file)?.shown.reason)
    }

    pub fn released_by(&self, file: &RemoteFile) -> Option<SmolStr> {
        self.releases.get(&self.get(file)?.shown.id).cloned()
    }

    /// Whether the file need not even be read. Empty files and orphans are held here.
    pub fn must_wait(&mut self, file: &RemoteFile, hub: &Hub) -> bool {
        if let Some(hold) = self.get(file) {
            return match hold.shown.reason {
                HeldFileReason::Unreadable => hold.tried_at.elapsed() < RETRY_INTERVAL,
                _ if self.released_by(file).is_some() => false,
                HeldFileReason::Empty => hold.since.elapsed() < EMPTY_WAIT,
                _ => true,
            };
        }
        match ClaimName::parse(&file.name) {
            Some(claim) if claim.source_hash != source_hash(&self.source) => {
                let config = hub.config();
                if !config.sources.keys().any(|name| source_hash(name) == claim.source_hash) {
                    let what = "was being taken by a source that is no longer configured; release \
                                it to have this source finish that, which makes no second copy";
                    self.hold(file, HeldFileReason::Orphaned, self.describe(file, what));
                }
                true
            }
            None if file.size == 0 => {
                let what = "is empty, and waits a minute in case its producer has not begun";
                self.hold(file, HeldFileReason::Empty, self.describe(file, what));
                true
            }
            _ => false,
        }
    }

    pub fn hold_incomplete(&mut self, file: &RemoteFile, tag: &str) {
        let what = format!(
            "lacks its closing {tag} segment, so it may be cut short; have its producer finish or \
             replace it, remove it, or release it to send it as it is"
        );
        self.hold(file, HeldFileReason::Incomplete, self.describe(file, &what));
    }

    pub fn hold_unreadable(&mut self, file: &RemoteFile, cause: String) {
        self.hold(file, HeldFileReason::Unreadable, cause);
    }

    pub async fn hold_changed(&mut self, file: &RemoteFile, message: MessageId, hub: &Hub) {
        let text = format!(
            "{} was written to after it had been taken, so message {message} has only an earlier \
             state of it. It is kept as {}{}; release it to send it as a new message, or remove it. \
             Have its producer write under a name that ends in .tmp, or raise `min_age`",
            original_name(&file.name),
            self.url,
            file.name
        );
        let shown = self.hold(file, HeldFileReason::Changed, text);
        shown.message = Some(message);
        tell_history(hub, shown).await;
    }

    fn describe(&self, file: &RemoteFile, what: &str) -> String {
        format!("{}{} {what}", self.url, file.name)
    }

    fn hold(&mut self, file: &RemoteFile, reason: HeldFileReason, text: String) -> &mut HeldFile {
        let now = Instant::now();
        let earlier = self.get(file).map(|hold| (hold.since, hold.shown.since));
        let (since, shown_since) = earlier.unwrap_or((now, Time::now()));
        // With the reason, so that a release applies only to what the person was told.
        let id = blake3::hash(format!("{}/{file:?}/{reason:?}", self.source).as_bytes());
        let shown = HeldFile {
            id: id.to_hex()[..16].to_owned(),
            source: self.source.clone(),
            name: file.name.clone(),
            path: format!("{}{}", self.url, file.name),
            size: file.size,
            since: shown_since,
            reason,
            text,
            message: None,
            needs_alert: false,
            released_by: None,
        };
        let hold = Hold { file: file.clone(), shown, since, tried_at: now };
        &mut self.by_name.entry(file.name.clone()).insert_entry(hold).into_mut().shown
    }

    pub fn end(&mut self, file: &RemoteFile) {
        self.by_name.remove(&file.name);
        self.by_name.remove(original_name(&file.name));
    }

    /// Why a file cannot be read, if one cannot.
    pub fn trouble(&self) -> Option<String> {
        let mut shown = self.by_name.values().map(|hold| &hold.shown);
        shown.find(|it| it.reason == HeldFileReason::Unreadable).map(|it| it.text.clone())
    }

    /// The changed files come first. Empty ones, of which there can be very many, come last.
    pub fn list(&self) -> Vec<HeldFile> {
        let mut holds: Vec<_> = self.by_name.values().collect();
        holds.sort_by_key(|Hold { shown, .. }| {
            (shown.reason != HeldFileReason::Changed, shown.reason == HeldFileReason::Empty)
        });
        let show = |Hold { shown, since, .. }: &Hold| HeldFile {
            needs_alert: needs_alert(shown.reason, since.elapsed()),
            ..shown.clone()
        };
        holds.into_iter().take(HELD_FILES_MAX).map(show).collect()
    }
}
