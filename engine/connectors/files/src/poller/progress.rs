//! Which interchanges of a claimed file are still to be admitted. All of this blocks.
//!
//! Their keys alone keep a second try from making second messages, but only for `repeat_window`. A
//! file can wait for a full queue longer than that, so a try that leaves some over writes them down.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use consign_hub::split::SurveyedFile;
use serde::{Deserialize, Serialize};

use super::inspect;
use crate::folder::{FileError, sync_directory};

/// No claimed file's name starts with a dot.
const PREFIX: &str = ".progress-";
const RECORD_BYTES_MAX: u64 = 1 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Of the file. The record says nothing about other content.
    pub digest: [u8; 16],
    pub first_message: Option<String>,
    /// A message of an earlier try has other bytes than the file has now.
    pub has_changed: bool,
    /// Positions among the file's pieces.
    pub pending: BTreeSet<usize>,
}

pub(super) fn is_record(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

/// The file's own name may be as long as a name can be.
fn path_beside(file: &Path) -> PathBuf {
    let hash = blake3::hash(file.file_name().unwrap_or_default().as_encoded_bytes());
    file.with_file_name(format!("{PREFIX}{}", &hash.to_hex()[..32]))
}

impl Progress {
    /// With the first pieces `done`.
    pub fn new(file: &SurveyedFile, done: usize, first_message: Option<String>) -> Progress {
        let pending = (done..file.pieces.len()).collect();
        Progress { digest: file.digest, first_message, has_changed: false, pending }
    }

    /// A damaged record counts as none.
    pub fn read(file: &Path) -> Result<Option<Progress>, FileError> {
        let (path, mut bytes) = (path_beside(file), Vec::new());
        match inspect::open(&path).and_then(|it| it.take(RECORD_BYTES_MAX).read_to_end(&mut bytes))
        {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(FileError::of("read", &path)(error))
            }
            _ => Ok(serde_json::from_slice(&bytes).ok()),
        }
    }

    /// It does not use `replace_file`, which would follow a link that someone has put there.
    pub fn write(&self, file: &Path) -> Result<(), FileError> {
        let path = path_beside(file);
        let temporary = path.with_extension("new");
        let _ = fs::remove_file(&temporary);
        let write = || {
            let mut new = fs::File::create_new(&temporary)?;
            new.write_all(&serde_json::to_vec(self)?)?;
            new.sync_all()?;
            fs::rename(&temporary, &path)
        };
        write().map_err(FileError::of("write to", &path))?;
        path.parent().map_or(Ok(()), sync_directory)
    }
}

/// Empties a claim that holds nothing but such records.
pub(super) fn remove_if_unused(claim: &Path) {
    let entries: Vec<_> = fs::read_dir(claim).into_iter().flatten().collect();
    if entries.iter().all(|entry| entry.as_ref().is_ok_and(|it| is_record(&it.file_name()))) {
        for entry in entries.into_iter().flatten() {
            let _ = fs::remove_file(entry.path());
        }
    }
}
