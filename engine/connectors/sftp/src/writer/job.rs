//! The work of one attempt on one connection.

use std::sync::Arc;

use consign_connector::{Attempt, AttemptError, Document};
use consign_connector_remote::Reservation;
use consign_hub::StorageError;
use consign_model::Fault;

use super::resume::{File, Part, Progress, Remark, Step};
use super::target::Target;
use crate::client::{Connection, SftpError, join};

pub enum Failure {
    Server(SftpError),
    /// Another connection would not help.
    Hub(AttemptError),
}

impl From<SftpError> for Failure {
    fn from(error: SftpError) -> Self {
        Self::Server(error)
    }
}

impl From<AttemptError> for Failure {
    fn from(error: AttemptError) -> Self {
        Self::Hub(error)
    }
}

impl From<StorageError> for Failure {
    fn from(error: StorageError) -> Self {
        Self::Hub(error.into())
    }
}

impl From<Failure> for AttemptError {
    fn from(failure: Failure) -> Self {
        match failure {
            // A full disk or a wrong permission gets mended, and then the backlog should go by itself.
            Failure::Server(error) => AttemptError::temporary(error.into()),
            Failure::Hub(error) => error,
        }
    }
}

/// Its methods take a document's number as `part`.
pub struct Job<'a, 'b> {
    pub attempt: &'a Attempt,
    pub target: &'a Target,
    pub connection: &'a Arc<Connection>,
    pub progress: &'a mut Progress<'b>,
    pub documents: Vec<Document<'a>>,
    /// For each part, the name that has been found free on this connection.
    pub reservations: Vec<Option<Reservation<'a>>>,
    /// The server has just refused a rename.
    pub cannot_rename: bool,
    /// It has also refused to remove the temporary file.
    pub has_left_files: bool,
}

impl<'a, 'b> Job<'a, 'b> {
    pub fn new(
        attempt: &'a Attempt,
        target: &'a Target,
        connection: &'a Arc<Connection>,
        progress: &'a mut Progress<'b>,
    ) -> Result<Self, AttemptError> {
        let documents = attempt.documents(target.settings.stage.into())?;
        progress.parts.resize_with(documents.len(), Part::default);
        progress.server = target.settings.server.name();
        let reservations = documents.iter().map(|_| None).collect();
        Ok(Self {
            attempt,
            target,
            connection,
            progress,
            documents,
            reservations,
            cannot_rename: false,
            has_left_files: false,
        })
    }

    pub async fn run(mut self) -> Result<(), Failure> {
        for part in 0..self.documents.len() {
            self.trace(part).await?;
        }
        if self.progress.parts.iter().any(|part| part.file.is_none()) {
            self.remove_leftovers().await?;
        }
        let written = self.write_all().await;
        if let Err(Failure::Server(error)) = &written {
            self.give_up_untried(error).await?;
        }
        written?;
        self.remove_witnesses().await
    }

    /// No file is renamed before all are on the server.
    async fn write_all(&mut self) -> Result<(), Failure> {
        let parts = 0..self.documents.len();
        if self.target.settings.rename && !self.target.renaming.is_refused() {
            for part in parts.clone() {
                self.stage(part).await?;
            }
        }
        for part in parts.clone() {
            if let Some(Step::Staged(_)) = self.step(part) {
                self.choose_name(part, None).await?;
            }
        }
        for part in parts {
            self.publish(part).await?;
            self.write_directly(part).await?;
        }
        Ok(())
    }

    pub fn step(&self, part: usize) -> Option<Step> {
        self.progress.parts[part].file.as_ref().map(|file| file.step.clone())
    }

    /// For a part that has a [`Job::step`].
    pub fn file(&mut self, part: usize) -> &mut File {
        self.progress.parts[part].file.as_mut().expect("the part has a step")
    }

    pub fn mark_written(&mut self, part: usize, remark: Option<Remark>) {
        self.progress.parts[part].is_untried = false;
        let file = self.file(part);
        file.step = Step::Written;
        file.remarks.extend(remark);
    }

    /// Where the template puts the document.
    pub fn wanted_path(&self, part: usize) -> String {
        let settings = &self.target.settings;
        let relative = self.attempt.file_path(&settings.file_name, &self.documents[part]);
        join(&settings.server.url.folder, &relative.to_string_lossy())
    }

    /// Fails the delivery, unless a person has agreed that the file is written again.
    pub async fn ask_a_person(&mut self, part: usize, cause: &str) -> Result<(), Failure> {
        if self.progress.parts[part].may_repeat {
            return self.give_up(part).await.map(drop);
        }
        self.progress.parts[part].is_untried = false;
        self.file(part).step = Step::Untraceable;
        self.progress.save("the file cannot be traced").await?;
        self.remove_witness(part).await?;
        let text = format!(
            "cannot tell whether {} reached {}: {cause}; ask its operator, and then redeliver, which \
             writes it again, or discard",
            self.file(part).path.clone(),
            self.progress.server
        );
        Err(AttemptError::permanent(Fault::new("file_outcome_unknown", text)).into())
    }
}

/// `None` if the server has refused the request. Any other error is passed on.
pub fn unless_refused<T>(result: Result<T, SftpError>) -> Result<Option<T>, SftpError> {
    match result {
        Err(error) if error.is_answer() => Ok(None),
        result => result.map(Some),
    }
}
