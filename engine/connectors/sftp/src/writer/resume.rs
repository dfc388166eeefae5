//! How far each file of a delivery has come. It is stored between attempts, as JSON.

use consign_connector::{Attempt, AttemptError};
use consign_model::Fault;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// The name that it has or is about to get.
    pub path: String,
    pub step: Step,
    /// An empty temporary file that is older than the real one, and is never renamed. Whatever clears
    /// temporary files away takes it too. So if it alone is left, the real one was renamed.
    pub witness: Option<String>,
    /// For the history: which promises this server did not let us keep.
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// It is whole under this temporary name, or has been renamed from it.
    Staged(String),
    /// It is written without a temporary name. It may exist, and has no content yet.
    Named,
    /// It is written without a temporary name, and may have all its content.
    Created,
    /// It is gone, and nothing can tell whether the partner has it.
    Untraceable,
    Written,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remark {
    Found,
    Inferred,
    NotSynced,
    NotRenamed,
    NameNotChecked,
    TemporaryFileLeft,
}

impl Remark {
    fn text(self) -> &'static str {
        match self {
            Remark::Found => "the server's answer was lost, and the file was then found there",
            Remark::Inferred => {
                "the server's answer was lost, and the file is no longer there; it counts as renamed \
                 and collected, because its temporary file is gone while an older one of ours is not"
            }
            Remark::NotSynced => "the server has not synced it, so a power cut there could lose it",
            Remark::NotRenamed => {
                "it was written under its final name without a rename, so it could be seen before it \
                 was whole"
            }
            Remark::NameNotChecked => {
                "the server does not show its files, so only the server kept it from replacing one"
            }
            Remark::TemporaryFileLeft => "a temporary file could not be removed",
        }
    }
}

#[derive(Default)]
pub struct Part {
    pub file: Option<File>,
    /// This attempt has staged it, and no rename of it can have succeeded or be under way.
    pub is_untried: bool,
    /// A person has agreed to a second copy of what an earlier attempt may have written.
    pub may_repeat: bool,
}

pub struct Progress<'a> {
    attempt: &'a Attempt,
    /// One for each document.
    pub parts: Vec<Part>,
    saved: Vec<Option<File>>,
    /// As the history names the server. It is empty until there is a connection.
    pub server: String,
    /// In this attempt, on any of its connections.
    pub has_made_temporary_files: bool,
}

impl<'a> Progress<'a> {
    pub fn load(attempt: &'a Attempt) -> Result<Self, AttemptError> {
        let loaded = attempt.resume_state().map_or(Ok(Vec::new()), serde_json::from_slice);
        let saved: Vec<Option<File>> = loaded.map_err(|error| {
            let text = format!("the record of its files is damaged ({error}); move or discard it");
            AttemptError::permanent(Fault::new("storage_damaged", text))
        })?;
        let part = |file: &Option<File>| Part {
            file: file.clone(),
            is_untried: false,
            may_repeat: file.is_some() && attempt.delivery.starts_afresh(),
        };
        Ok(Self {
            attempt,
            parts: saved.iter().map(part).collect(),
            saved,
            server: String::new(),
            has_made_temporary_files: false,
        })
    }

    /// Stores what has changed. `what` is for the history.
    pub async fn save(&mut self, what: &str) -> Result<(), AttemptError> {
        if self.to_save() == self.saved { Ok(()) } else { self.note(what).await }
    }

    /// As [`Progress::save`], with a line in the history even if nothing has changed.
    pub async fn note(&mut self, what: &str) -> Result<(), AttemptError> {
        let files = self.to_save();
        let bytes =
            (!files.is_empty()).then(|| serde_json::to_vec(&files).expect("it is valid JSON"));
        self.attempt.save_resume_state(bytes, what).await?;
        self.saved = files;
        Ok(())
    }

    fn to_save(&self) -> Vec<Option<File>> {
        match self.files().next() {
            Some(_) => self.parts.iter().map(|part| part.file.clone()).collect(),
            None => Vec::new(),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.parts.iter().filter_map(|part| part.file.as_ref())
    }

    /// The files that the log names, which may differ from those in memory.
    pub fn saved_files(&self) -> impl Iterator<Item = &File> {
        self.saved.iter().flatten()
    }

    pub fn may_have_arrived(&self) -> bool {
        self.saved_files().next().is_some()
    }

    /// The line for the history, once every file is written.
    pub fn describe_written(&self) -> Option<String> {
        let written: Vec<_> = self.files().filter(|file| file.step == Step::Written).collect();
        if written.is_empty() || written.len() < self.parts.len() {
            return None;
        }
        let paths: Vec<_> = written.iter().map(|file| file.path.as_str()).collect();
        let mut remarks: Vec<_> = written.iter().flat_map(|file| file.remarks.clone()).collect();
        if written.iter().any(|file| file.witness.is_some()) {
            remarks.push(Remark::TemporaryFileLeft);
        }
        remarks.sort();
        remarks.dedup();
        let remarks: String = remarks.iter().flat_map(|remark| ["; ", remark.text()]).collect();
        let on = if self.server.is_empty() { "" } else { " on " };
        Some(format!("wrote {}{on}{}{remarks}", paths.join(", "), self.server))
    }
}
