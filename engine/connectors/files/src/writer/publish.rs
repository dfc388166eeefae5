//! The writer's second blocking step, for a batch of deliveries: the renames, and the judgement of
//! whether a rename has happened.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::resume::{StagedFile, Whereabouts};
use consign_connector::name_candidates;
use consign_model::MessageId;

use super::directories::{Directories, split};
use crate::folder::{Directory, FileError, Folder};

pub struct Publication {
    pub message: MessageId,
    /// Each with whether this attempt has staged it, so that no rename can have been tried yet.
    pub files: Vec<(StagedFile, bool)>,
}

/// What has become of one staged file.
#[derive(Debug)]
pub enum FileOutcome {
    Renamed(PathBuf),
    /// An interrupted attempt has renamed it.
    RenamedEarlier,
    /// Someone removed it before any rename.
    Removed,
    /// It is not in the directory, which is not the one in which it was written. That one may
    /// come back.
    InOtherDirectory,
    /// A file server said that it was gone, which it also says to a rename that it gets twice.
    Untraceable,
    /// It still has its temporary name.
    Refused(FileError),
    /// It may have been renamed. The next attempt finds out.
    Failed(FileError),
}

/// Gives the files their names, durably, without replacing any.
pub fn publish(folder: &Folder, batch: Vec<Publication>) -> Vec<Vec<FileOutcome>> {
    let mut directories = Directories::new(folder);
    let mut rename_all = |Publication { message, files }: &Publication| -> Vec<_> {
        files
            .iter()
            .map(|(file, is_new)| {
                let has_rival = !is_new && folder.is_in_cluster();
                match rename(&mut directories, file, *is_new, has_rival, *message) {
                    // The rival may yet rename it, so it must stay in the log.
                    (FileOutcome::Refused(error), at) if has_rival => {
                        (FileOutcome::Failed(error), at)
                    }
                    renamed => renamed,
                }
            })
            .collect()
    };
    let renamed: Vec<_> = batch.iter().map(&mut rename_all).collect();
    let mut sync = |(outcome, directory): (FileOutcome, Option<Rc<Directory>>)| {
        let has_name = matches!(outcome, FileOutcome::Renamed(_) | FileOutcome::RenamedEarlier);
        match directory.filter(|_| has_name).map(|it| directories.sync(&it)) {
            Some(Err(error)) => FileOutcome::Failed(error),
            _ => outcome,
        }
    };
    renamed.into_iter().map(|files| files.into_iter().map(&mut sync).collect()).collect()
}

/// With `has_rival`, an earlier attempt on another node may rename the file at any moment.
fn rename(
    directories: &mut Directories<'_>,
    file: &StagedFile,
    is_new: bool,
    has_rival: bool,
    message: MessageId,
) -> (FileOutcome, Option<Rc<Directory>>) {
    let (parent, temporary) = split(Path::new(&file.temporary));
    let destination = split(Path::new(&file.destination)).1;
    match file.whereabouts {
        Whereabouts::Removed => return (FileOutcome::Removed, None),
        Whereabouts::Untraceable => return (FileOutcome::Untraceable, None),
        _ => {}
    }
    let unreachable = |error| match is_new {
        true => FileOutcome::Refused(error),
        false => FileOutcome::Failed(error),
    };
    let directory = match directories.get(parent, Folder::open) {
        Ok(directory) => directory,
        Err(error) if error.kind != ErrorKind::NotFound => return (unreachable(error), None),
        Err(_) if is_new => return (FileOutcome::Removed, None),
        Err(_) => return (FileOutcome::InOtherDirectory, None),
    };
    let outcome = match directory.inode_of(temporary) {
        Err(error) => unreachable(error),
        Ok(Some(inode)) => {
            give_name(&directory, (temporary, inode), destination, has_rival, message)
        }
        Ok(None) if is_new => FileOutcome::Removed,
        Ok(None) => {
            let is_same_directory = match &file.whereabouts {
                Whereabouts::Directory(identity) => *identity == directory.identity,
                // Format 1 stored no identity, so only the file itself can vouch for the directory.
                _ => matches!(directory.inode_of(destination), Ok(Some(_))),
            };
            if is_same_directory {
                FileOutcome::RenamedEarlier
            } else {
                FileOutcome::InOtherDirectory
            }
        }
    };
    (outcome, Some(directory))
}

fn give_name(
    directory: &Directory,
    (temporary, inode): (&Path, u64),
    destination: &Path,
    has_rival: bool,
    message: MessageId,
) -> FileOutcome {
    let failure = |error| FileError::of("name", &directory.path.join(destination))(error);
    for name in name_candidates(destination, message) {
        let renamed = || FileOutcome::Renamed(directory.path.join(&name));
        let Err(error) = directory.rename_new(temporary, &name) else { return renamed() };
        // A file server may have done what it reports as failed, so look.
        return match (directory.inode_of(temporary), error.kind()) {
            (Err(_), _) => FileOutcome::Failed(failure(error)),
            (Ok(Some(_)), ErrorKind::AlreadyExists) => continue,
            (Ok(Some(_)), kind) if is_refusal(kind) => FileOutcome::Refused(failure(error)),
            // After a time-out, the server may yet carry the rename out.
            (Ok(Some(_)), _) => FileOutcome::Failed(failure(error)),
            (Ok(None), ErrorKind::NotFound) => match directory.inode_of(&name) {
                Ok(found) if found == Some(inode) => renamed(),
                // Had it vanished a moment sooner, that would have proved the same.
                _ if has_rival => FileOutcome::RenamedEarlier,
                _ if directory.is_remote => FileOutcome::Untraceable,
                _ => FileOutcome::Removed,
            },
            (Ok(None), _) => renamed(),
        };
    }
    FileOutcome::Refused(failure(ErrorKind::AlreadyExists.into()))
}

fn is_refusal(kind: ErrorKind) -> bool {
    use ErrorKind::*;
    matches!(
        kind,
        PermissionDenied
            | ReadOnlyFilesystem
            | StorageFull
            | QuotaExceeded
            | InvalidFilename
            | InvalidInput
    )
}
