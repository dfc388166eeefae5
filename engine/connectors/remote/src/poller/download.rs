//! Reads a file from the server into the hub's storage.

use consign_config::EDI_RECEIVER;
use consign_connector::SpoolPurpose;
use consign_connector::polling::polled_submission;
use consign_hub::split::{FileSurvey, SurveyedFile};
use consign_hub::{Describer, SpoolError, Submission};
use consign_reactor::cpu::{self, Work};

use super::Poller;
use super::claim::Taking;
use super::folder::RemoteFolder;
use super::take::Declined;

/// Admit or abandon its submission, which has the content and no history yet.
pub(super) struct Download {
    pub submission: Submission,
    /// Present if the file is to be split.
    pub pieces: Option<SurveyedFile>,
}

impl<F: RemoteFolder> Poller<F> {
    pub(super) fn new_submission(&self, key: String) -> Submission {
        let id = self.hub().new_id(Some(&key));
        let mut submission = polled_submission(&self.name, &self.settings, &self.to, id);
        submission.facts.repeat_key = Some(key);
        submission
    }

    pub(super) async fn download(
        &self,
        taking: &Taking,
        mut submission: Submission,
    ) -> Result<Download, Declined> {
        let file = &taking.file;
        if !self.hub().has_space_for(0) {
            return Err(SpoolError::LowSpace.into());
        } else if !self.hub().has_space_for(file.size) {
            return Err(Declined::Unreadable(format!(
                "{}{} has {} bytes, for which the hub's disk has no room; free some space there",
                self.server.url, file.name, file.size
            )));
        }
        let mut spool = self.shard.spool(submission.id, SpoolPurpose::Intake);
        let mut describer = Describer::default();
        let mut survey = (self.to == EDI_RECEIVER).then(FileSurvey::default);
        let mut reading = self.server.read(file);
        while let Some(chunk) = self.server.next_chunk(&mut reading).await? {
            if spool.size() + chunk.len() as u64 > file.size {
                return Err(self.explain_other_size(taking).await);
            }
            let scan = || {
                describer.push(&chunk);
                if let Some(survey) = &mut survey {
                    survey.push(&chunk);
                }
            };
            cpu::compute(Work::New, scan).await;
            spool.write(&chunk).await?;
        }
        if spool.size() != file.size {
            return Err(self.explain_other_size(taking).await);
        }
        if file.tag.is_none() && self.server.stat(&file.name).await?.as_ref() != Some(file) {
            return Err(Declined::Changed);
        }
        if let Some(tag) = describer.missing_trailer().filter(|_| taking.released_by.is_none()) {
            return Err(Declined::Incomplete(tag));
        }
        let (name, content_type) = (taking.original_name(), self.settings.content_type());
        let (content, facts) = (spool.finish().await?, &mut submission.facts);
        let part = describer.finish(
            Some(name.into()),
            content_type.into(),
            content,
            &mut facts.identifiers,
        );
        facts.parts.push(part);
        Ok(Download { submission, pieces: survey.map(FileSurvey::finish) })
    }

    async fn explain_other_size(&self, Taking { file, .. }: &Taking) -> Declined {
        match self.server.stat(&file.name).await {
            Ok(Some(found)) if found == *file => Declined::Unreadable(format!(
                "the server lists {}{} with {} bytes, and sends another number; have it send files \
                 unchanged, without converting line ends or decompressing",
                self.server.url, file.name, file.size
            )),
            Ok(_) => Declined::Changed,
            Err(why) => why,
        }
    }
}
