//! Turns what became of a delivery's files into the end of its attempt.

use std::path::{Path, PathBuf};

use super::resume::{StagedFile, Whereabouts};
use consign_connector::{Attempt, AttemptError, AttemptReport};

use super::publish::FileOutcome;
use super::{FileWriterTarget, resume, stage};
use crate::folder::FileError;

impl FileWriterTarget {
    pub(super) async fn conclude(
        &self,
        attempt: &Attempt,
        files: Vec<(StagedFile, bool)>,
        outcomes: Vec<FileOutcome>,
    ) -> Result<AttemptReport, AttemptError> {
        let files: Vec<_> = files.into_iter().map(|(file, _)| file).collect();
        let written: Result<Vec<_>, _> = files.iter().zip(&outcomes).map(describe).collect();
        let error = match written {
            Ok(names) => {
                self.folder.clear_failed_writes();
                return Ok(AttemptReport::delivered(format!("wrote {}", names.join(", "))));
            }
            Err(error) => error,
        };
        let is_untouched =
            |it: &FileOutcome| matches!(it, FileOutcome::Removed | FileOutcome::Refused(_));
        let may_have_arrived = !outcomes.iter().all(is_untouched);
        // Left in the log as it is, a temporary file that someone removes would count as delivered.
        if may_have_arrived {
            let marked: Vec<_> = files.iter().zip(&outcomes).map(mark).collect();
            if marked != files {
                resume::save(attempt, &marked).await?;
            }
        } else {
            resume::save(attempt, &[]).await?;
            self.remove(files.into_iter().map(|file| PathBuf::from(file.temporary)).collect())
                .await;
        }
        Err(self.failed(error).may_have_arrived(may_have_arrived))
    }
}

fn describe((file, outcome): (&StagedFile, &FileOutcome)) -> Result<String, FileError> {
    let destination = &file.destination;
    let unknown = |cause: &str| {
        FileError::new(
            "file_outcome_unknown",
            format!(
                "cannot tell whether {destination} was written: {cause} ask the directory's consumer, \
             and then redeliver, which writes it again, or discard"
            ),
        )
    };
    match outcome {
        FileOutcome::Renamed(path) => Ok(path.display().to_string()),
        FileOutcome::RenamedEarlier => Ok(format!(
            "{destination} (in an interrupted attempt; with the ID added if that name was taken)"
        )),
        FileOutcome::Removed => Err(stage::removed(Path::new(&file.temporary))),
        FileOutcome::InOtherDirectory => Err(unknown(
            "an attempt was interrupted, and its directory has been replaced since; put that one \
             back, or",
        )),
        FileOutcome::Untraceable => Err(unknown("its temporary file vanished during the rename;")),
        FileOutcome::Refused(error) | FileOutcome::Failed(error) => Err(error.clone()),
    }
}

fn mark((file, outcome): (&StagedFile, &FileOutcome)) -> StagedFile {
    let whereabouts = match outcome {
        FileOutcome::Removed => Whereabouts::Removed,
        FileOutcome::Untraceable => Whereabouts::Untraceable,
        _ => file.whereabouts.clone(),
    };
    StagedFile { whereabouts, ..file.clone() }
}
