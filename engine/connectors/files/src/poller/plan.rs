//! Turns what a look has found into batches and held files.

use std::path::Path;

use consign_config::EDI_RECEIVER;

use super::Poller;
use super::backlog::{Batch, Origin};
use super::inspect::Obstacle;
use super::outbox::{FolderContents, Looked, OldClaim};

/// So many files share the syncs of one claim.
const CLAIM_FILES_MAX: usize = 128;

impl Poller {
    pub(super) fn plan(&mut self, Looked { folders, unlisted, faults }: Looked) {
        let present =
            folders.iter().flat_map(|FolderContents { folder, files, claims, .. }| {
                let claimed =
                    claims.iter().map(|it| (folder.join(&it.name.directory), &it.files[..]));
                claimed.chain([(folder.clone(), &files[..])])
            });
        self.holds.keep_only(present, &unlisted);
        self.holds.releases = self.shard.hub().released_files(&self.name);
        if unlisted.is_empty() && folders.iter().all(|contents| contents.claims.is_empty()) {
            self.deferred.clear();
        }

        let mut new_files = Vec::new();
        for contents in folders {
            let FolderContents { folder, to: Some(to), mut settled, claims, .. } = contents else {
                self.hold_for_want_of_partner(&contents);
                continue;
            };
            let batch = Batch { folder, to, origin: Origin::Folder, files: Vec::new() };
            claims.into_iter().for_each(|claim| self.plan_old_claim(&batch, claim));
            settled.retain(|file| !self.holds.must_wait(&batch.folder, file));
            let chunks = settled.chunks(CLAIM_FILES_MAX);
            new_files.extend(chunks.map(|files| Batch { files: files.to_vec(), ..batch.clone() }));
        }
        self.plan_released_changes(|folder| !unlisted.contains(folder));
        new_files.into_iter().for_each(|batch| self.backlog.push(batch));

        // A fault in taking a folder's files stands until they have been tried again.
        let busy = self.backlog.folders();
        self.faults.retain(|folder, _| busy.contains(folder));
        self.faults.extend(faults);
    }

    fn hold_for_want_of_partner(&mut self, contents: &FolderContents) {
        let FolderContents { folder, settled, claims, .. } = contents;
        let claimed = claims.iter().map(|it| (folder.join(&it.name.directory), &it.files));
        for (directory, files) in claimed.chain([(folder.clone(), settled)]) {
            for file in files {
                self.holds.hold(&directory, file, Obstacle::NoPartner(folder.clone()));
            }
        }
    }

    fn plan_old_claim(
        &mut self,
        of_folder: &Batch,
        OldClaim { name, mut files, is_split }: OldClaim,
    ) {
        let directory = of_folder.folder.join(&name.directory);
        let (is_ours, is_empty) = (name.source == self.name, files.is_empty());
        // An orphan may have been meant for another partner, so only a person may send it.
        files.retain(|file| {
            let is_orphan = !is_ours && self.holds.released_by(&directory, file).is_none();
            if is_orphan {
                self.holds.hold(&directory, file, Obstacle::Orphaned(name.source.clone()));
            }
            let waits_for_queues = self.deferred.get(&name.key(file)).is_some_and(|partners| {
                partners.iter().all(|partner| self.full_queues.must_wait(partner))
            });
            !is_orphan && !waits_for_queues && !self.holds.must_wait(&directory, file)
        });
        if !files.is_empty() || (is_ours && is_empty) {
            let to = if is_split { EDI_RECEIVER.into() } else { of_folder.to.clone() };
            let folder = of_folder.folder.clone();
            self.backlog.push(Batch { folder, to, origin: Origin::OldClaim(name), files });
        }
    }

    fn plan_released_changes(&mut self, is_free: impl Fn(&Path) -> bool) {
        for changed in self.outbox.kept.changed() {
            let folder = changed.folder();
            if self.holds.released_by(&changed.directory, &changed.file).is_some()
                && is_free(folder)
                && let Some(to) = self
                    .settings
                    .polling
                    .to
                    .clone()
                    .or(self.outbox.partner_folders.partner_of(folder))
            {
                let origin = Origin::Kept(changed.directory.clone(), changed.sent.clone());
                let files = vec![changed.file.clone()];
                self.backlog.push(Batch { folder: folder.to_owned(), to, origin, files });
            }
        }
    }
}
